"""`lungscreen serve`, its supervisor, and Triton."""

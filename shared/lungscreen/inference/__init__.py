"""The back ends that run networks, in process or on Triton, and the model repository."""

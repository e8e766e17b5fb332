"""The tables, their migrations, and connections."""

"""The stages, and running them."""

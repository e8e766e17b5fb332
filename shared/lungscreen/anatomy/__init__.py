"""The lungs, their sides and their lobes."""

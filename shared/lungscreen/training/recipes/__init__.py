"""One module a model: its network, its samples and its loss."""

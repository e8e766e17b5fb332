"""Whole chests to learn from: the scans, their model-labelled anatomy, and disease that is pasted into them."""

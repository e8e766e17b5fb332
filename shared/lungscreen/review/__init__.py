"""A reader's edits, and their export as training data."""

"""Renders the draft, and makes it the study's result."""

"""Sorts an upload into studies, and ranks each one's series."""

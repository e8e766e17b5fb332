"""A module for each stage's Celery task."""

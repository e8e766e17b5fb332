"""The stages' Celery tasks."""

"""Fetches the studies that are named, and their priors."""

from lungscreen_services.workers.fetch.stage import handle

__all__ = ["handle"]

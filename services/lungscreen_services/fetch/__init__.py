"""Fetches the studies that are named, and their priors."""

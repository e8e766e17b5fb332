"""Finds, outlines and measures nodules, and matches them with the prior's."""

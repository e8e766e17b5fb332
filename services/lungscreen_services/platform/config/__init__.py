"""The settings, and the site's file."""

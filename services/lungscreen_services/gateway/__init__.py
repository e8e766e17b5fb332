"""The REST API and the reading room's pages."""

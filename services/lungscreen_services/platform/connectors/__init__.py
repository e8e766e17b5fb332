"""Clients for the hospital's systems. Their errors name the system and the fault, and never quote a request."""

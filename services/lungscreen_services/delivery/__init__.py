"""Empties the outbox."""

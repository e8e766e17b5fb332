"""The `lungscreen` command."""

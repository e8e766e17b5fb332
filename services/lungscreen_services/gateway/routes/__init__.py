"""The handlers. Each checks, calls the workflow, and answers."""

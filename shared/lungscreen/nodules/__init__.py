"""Finding, outlining, measuring and typing nodules."""

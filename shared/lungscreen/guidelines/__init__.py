"""From nodules to a category and a next step."""

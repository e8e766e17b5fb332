"""What should make a reader doubt a category or an action. `table` lists the checks."""

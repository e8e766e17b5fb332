"""A file for each command: its summary as the docstring, `add_arguments`, and `handler`.

`handler` imports what does the work, so that `--help` is instant.
"""

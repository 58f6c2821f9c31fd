"""What the sandbox runs before a script, so that the script gives CPython's result or fails."""

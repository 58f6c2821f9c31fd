"""A script, rewritten so that the sandbox gives CPython's result or fails. The host never runs any of it."""

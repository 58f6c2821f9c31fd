"""Turns checked arguments into an `httpx.Request`, without I/O."""

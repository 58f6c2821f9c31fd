"""Turns a response into an `Outcome`, without I/O. `reading.py` is the whole way, from top to bottom."""

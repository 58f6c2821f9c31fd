"""Measurements against the goals and the peers: `make bench`."""

"""Keeps what was parsed and built in the cache, so that a restart repeats the work only for a service that changed."""

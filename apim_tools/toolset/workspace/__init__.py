"""Keeps what is too big to pass through a model, and stands handles in for it."""

"""Repairs and checks a model's arguments, without I/O."""

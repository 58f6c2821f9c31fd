"""Converts the arguments that a model gave in a provider's dialect to the plain ones."""

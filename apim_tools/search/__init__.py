"""Ranks a catalog's functions for a task, with no model and no network."""

from apim_tools.search.index import Index

__all__ = ["Index"]

"""A clothing store on loopback, and an agent that shops in it."""

from apim_tools.demo.store import Store

__all__ = ["Store"]

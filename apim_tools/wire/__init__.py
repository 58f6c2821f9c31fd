"""From a model's arguments to an `httpx.Request`, without I/O."""

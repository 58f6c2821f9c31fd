"""`Function` and `Catalog`: what a generator makes, and what a router or a toolset calls."""

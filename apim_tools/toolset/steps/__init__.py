"""The steps round a tool's call. `order.py` lists them, and each has a file of its own."""

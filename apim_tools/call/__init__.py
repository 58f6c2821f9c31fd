"""Routes, credentials, sending and paging. `Router` is the way in, and `sender.py` carries out one request."""

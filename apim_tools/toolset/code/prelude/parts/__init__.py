"""Code that runs inside the sandbox. The host only reads these files as text.

Each may import only the sandbox's own modules, and offers the names in its `__all__`. Where one can't give CPython's
result, it raises a `NotImplementedError` whose text begins with "The sandbox", which no script can catch.
"""

"""Finds masked, shaped or cut values in a write. `steps/write_back.py` says how the parts fit together."""

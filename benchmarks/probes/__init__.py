"""Measurements that each run in a fresh process: `python -m benchmarks.probes MODULE.FUNCTION ARGUMENT...`.

A probe returns a dict of figures. It imports a library only when it runs, since peers have environments of their own.
"""

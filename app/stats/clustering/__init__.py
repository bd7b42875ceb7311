"""Cluster analysis. `fit.cluster` is the way in.

`space`, `cuts`, `assign` and `plan` need only NumPy, so the server process may import them.
"""

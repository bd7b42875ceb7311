"""Cluster analysis. `fit.cluster` is the way in.

`plan`, `space`, `recoding`, `cuts` and `memberships` need only NumPy, so the server process may
import them.
"""

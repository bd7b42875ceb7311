"""Clustering jobs, and what can be done with their results."""

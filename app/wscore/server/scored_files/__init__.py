"""Scoring files and datasets, and their stored rows."""

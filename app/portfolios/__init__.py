"""Scoring a whole file as one decision."""

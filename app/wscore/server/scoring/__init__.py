"""Scoring and recording single applicants and batches."""

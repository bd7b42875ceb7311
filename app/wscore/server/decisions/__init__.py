"""Scoring single applicants, batches and files, and the record of every decision."""

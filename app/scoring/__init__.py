"""Scoring one applicant or a batch."""

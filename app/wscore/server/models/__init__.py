"""Stored models: training, aliases, exports and reports."""

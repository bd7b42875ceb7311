"""From a table and options to a model and its analysis."""

"""A model: its document and analysis, how it reads applicants, and its scorer."""

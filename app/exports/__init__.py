"""Models that leave as JSON, PMML or SQL, and models that arrive as JSON."""

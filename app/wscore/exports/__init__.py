"""Models that leave as PMML or SQL."""

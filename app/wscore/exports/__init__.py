"""Exporting models as PMML or SQL."""

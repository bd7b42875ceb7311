"""Lending decisions on top of a two-class model."""

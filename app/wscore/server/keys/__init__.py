"""Scoped API keys."""

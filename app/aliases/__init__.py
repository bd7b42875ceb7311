"""Names that point to models."""

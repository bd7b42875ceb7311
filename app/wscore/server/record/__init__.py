"""How decisions are stored, found and shown."""

"""Files and rows to typed tables, and tables back to files."""

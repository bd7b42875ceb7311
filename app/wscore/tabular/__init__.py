"""Files and rows to typed columns, and columns to a design matrix."""

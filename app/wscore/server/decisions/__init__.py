"""Reading, exporting, replaying and reviewing recorded decisions."""

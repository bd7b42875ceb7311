"""What became of applicants."""

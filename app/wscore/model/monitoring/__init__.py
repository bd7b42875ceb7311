"""How a live model is doing, measured on the applicants that it was sent."""

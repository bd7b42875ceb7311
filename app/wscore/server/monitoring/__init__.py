"""How a live model is doing, measured from the decision log."""

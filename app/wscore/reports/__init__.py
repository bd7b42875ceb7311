"""Charts as SVG, and reports as one printable page."""

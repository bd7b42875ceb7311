"""The page at `/`: a client of the public API, and the example for front-end developers."""

"""Example models and data, for `wscore serve --demo`."""

"""Timings beside peers. Run them all with `make bench`."""

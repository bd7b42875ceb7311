"""The REST service around the library."""

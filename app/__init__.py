"""wscore: discriminant analysis, credit scoring and clustering as a REST service."""

__version__ = "0.1.0"

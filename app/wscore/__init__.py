"""Discriminant analysis, credit scoring and clustering: a library, and a REST service around it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wscore.errors import Problem
from wscore.version import __version__

if TYPE_CHECKING:
    from wscore.library import Clustering, Model, Table, cluster, load, read_table, train

__all__ = [
    "Clustering",
    "Model",
    "Problem",
    "Table",
    "__version__",
    "cluster",
    "load",
    "read_table",
    "train",
]


def __getattr__(name: str) -> Any:
    # On first use, so that the server process never loads polars and SciPy.
    if name in __all__:
        return getattr(import_module("wscore.library"), name)
    raise AttributeError(f"module 'wscore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

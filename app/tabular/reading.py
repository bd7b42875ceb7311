"""The one reader: a file, or JSON rows, to a `Table`."""

import dataclasses
from pathlib import Path

import polars as pl

from app.tabular.options import ReadOptions
from app.tabular.rows import table_from_rows
from app.tabular.table import Table

__all__ = ["read_table", "table_from_rows"]


def read_table(path: Path, filename: str, options: ReadOptions, scratch: Path) -> Table:
    """Read a comma-separated file."""
    frame = pl.read_csv(path, infer_schema_length=None, null_values=["NA", "?"])
    return dataclasses.replace(table_from_rows(frame.to_dicts()), notes=[f"Read {filename}."])

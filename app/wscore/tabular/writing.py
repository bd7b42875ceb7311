"""The one writer: chunks of a table to CSV, .xlsx, Parquet or Arrow."""

import codecs
import uuid
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import orjson
import polars as pl
from polars.io.plugins import register_io_source

from wscore.errors import TooLarge
from wscore.tabular.numbers import PLAIN_NUMBER
from wscore.tabular.options import ExportFormat
from wscore.tabular.source import MAX_CELLS_IN_MEMORY, chunk_rows, fits_in_a_cell, positions

_TEXT = (pl.String, pl.Categorical, pl.Enum)
_SHEET_ROWS = 1_048_576
# A spreadsheet runs text that starts like this, unless it is just a signed number.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[-+][0-9 .,]*([eE][-+]?[0-9]+)?%?$"


def write_table(chunks: Iterable[pl.DataFrame], format: ExportFormat, path: Path) -> None:
    """Write one or more chunks of the same columns, holding few of them in memory at a time."""
    rest = iter(chunks)
    first = next(rest)
    chunks = chain([first], rest)
    if format == "csv":
        _write_csv(chunks, first.columns, path)
    elif format == "xlsx":
        _write_workbook(chunks, first.columns, path)
    else:
        _write_columnar(chunks, first.schema, format, path)


def check_fits(format: ExportFormat, rows: int, columns: int) -> None:
    if format == "xlsx" and (rows >= _SHEET_ROWS or rows * columns > MAX_CELLS_IN_MEMORY):
        raise TooLarge(
            f"A workbook holds at most {_SHEET_ROWS - 1:,} rows and {MAX_CELLS_IN_MEMORY:,} cells. "
            "Ask for `format` csv, parquet or arrow."
        )


def _write_columnar(
    chunks: Iterator[pl.DataFrame], schema: pl.Schema, format: ExportFormat, path: Path
) -> None:
    failures: list[BaseException] = []

    # polars would wrap an error of the chunks' maker, such as a cancellation, in one of its own.
    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chunks
        except BaseException as failure:
            failures.append(failure)

    table = register_io_source(source, schema=schema)
    if format == "parquet":
        table.sink_parquet(path, compression="snappy", row_group_size=chunk_rows(len(schema)))
    else:
        table.sink_ipc(path, compat_level=pl.CompatLevel.oldest())
    if failures:
        raise failures[0]


def _write_csv(chunks: Iterator[pl.DataFrame], names: list[str], path: Path) -> None:
    header = pl.DataFrame([names], schema=positions(len(names)), orient="row")
    with path.open("wb") as file:
        # Without the mark Excel misreads all but ASCII, and with it R garbles the first name.
        first = next(chunks)
        if not (header.write_csv() + first.head(1000).select(pl.col(*_TEXT)).write_csv()).isascii():
            file.write(codecs.BOM_UTF8)
        for chunk in chain([header, first], chunks):
            cells = pl.DataFrame([_for_csv(cells) for cells in _flat(chunk)])
            cells.write_csv(file, include_header=False, datetime_format="%Y-%m-%d %H:%M:%S%.f")


def _for_csv(cells: pl.Series) -> pl.Series:
    if isinstance(cells.dtype, pl.Enum) and not cells.dtype.categories.str.contains(_FORMULA).any():
        return cells
    if cells.dtype in _TEXT:
        cells = cells.cast(pl.String)
        risky = cells.str.contains(_FORMULA)
        if risky.any():
            return (
                ("'" + cells)
                .zip_with(risky & ~cells.str.contains(_SIGNED_NUMBER), cells)
                .alias(cells.name)
            )
    elif cells.dtype == pl.Float64:
        # One fraction is enough to spare a look at the rest.
        if not any(cell % 1 for cell in cells.head(8).to_list() if cell) and _are_whole(cells):
            return cells.cast(pl.Int64)
    elif cells.dtype == pl.Datetime and (cells.dt.truncate("1d") == cells).all():
        return cells.dt.date()
    return cells


def _are_whole(cells: pl.Series) -> bool:
    numbers = cells.drop_nulls().to_numpy() if cells.has_nulls() else cells.to_numpy()
    return bool((np.floor(numbers) == numbers).all() and np.abs(numbers).max(initial=0) < 1e15)


def _flat(chunk: pl.DataFrame) -> Iterator[pl.Series]:
    """The columns, named by position, with text for whatever a spreadsheet has no cell for."""
    for name, cells in zip(positions(chunk.width), chunk, strict=True):
        if not fits_in_a_cell(cells.dtype):
            yield pl.Series(name, list(map(_as_text, cells.to_list())), pl.String)
        else:
            yield cells.alias(name)


def _as_text(cell: object) -> str | None:
    if isinstance(cell, bytes):
        # Many writers save a UUID as 16 plain bytes.
        return str(uuid.UUID(bytes=cell)) if len(cell) == 16 else cell.hex()
    if isinstance(cell, list | dict):
        return orjson.dumps(cell, default=_as_text).decode()
    return None if cell is None else str(cell)


def _write_workbook(chunks: Iterator[pl.DataFrame], names: list[str], path: Path) -> None:
    import xlsxwriter

    settings = {
        "constant_memory": True,
        "tmpdir": path.parent,
        "nan_inf_to_errors": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd",
        "use_zip64": True,
    }
    with xlsxwriter.Workbook(path, settings) as book:
        sheet = book.add_worksheet()
        # Left to itself, XlsxWriter makes formulas and links of some strings, and ends a row at
        # one that it had to cut to a cell's length.
        sheet.add_write_handler(str, lambda _, *cell: max(sheet.write_string(*cell), 0))
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(names) - 1, 14)
        sheet.write_row(0, 0, names, book.add_format({"bold": True}))
        done = 0
        for chunk in chunks:
            check_fits("xlsx", done + chunk.height, len(names))
            for row in zip(*map(_for_workbook, _flat(chunk)), strict=True):
                done += 1
                sheet.write_row(done, 0, row)


def _for_workbook(cells: pl.Series) -> list[object]:
    """A cell is a number where that loses nothing, and text where it would."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    if cells.dtype in _TEXT or cells.dtype.is_integer():
        text = cells.cast(pl.String)
        plain = text.str.contains(PLAIN_NUMBER)
        # Beside 62.10 or 00123, which must stay text, 62.1 and 12345 are codes too.
        if (~plain & text.str.contains(r"^\+?[0-9]+(\.[0-9]+)?$")).any():
            return text.to_list()
        return [
            float(cell) if is_plain else cell for cell, is_plain in zip(text, plain, strict=True)
        ]
    return cells.to_list()

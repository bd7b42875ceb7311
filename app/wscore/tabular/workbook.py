"""Excel workbooks."""

import re
import zipfile
from functools import cache
from pathlib import Path

import fastexcel
import polars as pl

from wscore.errors import Invalid, TooLarge, listing
from wscore.tabular.compression import check_expansion
from wscore.tabular.header import HEAD_ROWS, find_header
from wscore.tabular.labels import match_key
from wscore.tabular.numbers import AMBIGUOUS, PLAIN_NUMBER
from wscore.tabular.options import Layout, ReadOptions
from wscore.tabular.source import (
    LINE,
    MAX_CELLS_IN_MEMORY,
    Source,
    check_fits_in_memory,
    column_names,
    damaged,
    positions,
    sliced,
)

_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_MAX_UNPACKED_BYTES = 60 * MAX_CELLS_IN_MEMORY


def open_workbook(path: Path, options: ReadOptions) -> Source:
    _check_size(path)
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet, cells = _choose_sheet(book, options.sheet)
    except fastexcel.FastExcelError:
        raise damaged() from None
    head = cells.head(HEAD_ROWS).rows()
    header_row = find_header(head, options.header_row)
    header = head[header_row - 1] if header_row else (None,) * cells.width
    exact = _load(book, sheet, "float").slice(header_row)
    is_number = cache(lambda: _load(book, sheet, "boolean").slice(header_row))
    kept = []
    for position, (name, text) in enumerate(zip(header, cells.slice(header_row), strict=True)):
        marked = text.str.contains("[.,]")
        # 10.400 is a number if Excel holds it as one, but typed as text it may be 10400.
        if marked.any() and text.filter(marked).str.contains(AMBIGUOUS).all():
            typed = text.str.contains(".", literal=True) & is_number().to_series(position).is_null()
            if typed.any():
                _require_decimal(options, text, typed.arg_true()[0], header_row)
                kept.append((name, text))
                continue
        if (name or "").strip() or text.count():
            kept.append((name, _column(text, exact.to_series(position))))
    frame = pl.DataFrame(dict(zip(positions(len(kept)), (cells for _, cells in kept), strict=True)))
    frame = frame.with_row_index(LINE, header_row + 1)
    notes = []
    if options.sheet is None and (others := [name for name in book.sheet_names if name != sheet]):
        notes.append(f"Read sheet {listing([sheet])}. Set `read.sheet` for {listing(others)}.")
    layout = Layout(format="xlsx", sheet=sheet, header_row=header_row)
    return Source(column_names([name for name, _ in kept]), lambda: sliced(frame), layout, notes)


def _check_size(path: Path) -> None:
    """A sheet is loaded whole, as a grid up to its last cell, so measure it first."""
    with zipfile.ZipFile(path) as archive:
        if not any(name.endswith("workbook.xml") for name in archive.namelist()):
            raise Invalid(
                "The file is a zip archive but not an .xlsx workbook. Send the data file itself.",
                code="unreadable_file",
            )
        unpacked = sum(part.file_size for part in archive.infolist())
        check_expansion(path.stat().st_size, unpacked)
        if unpacked > _MAX_UNPACKED_BYTES:
            raise TooLarge("The workbook is too large to load. Save it as CSV or Parquet.")
        for part in archive.infolist():
            with archive.open(part) as content:
                if last := _LAST_CELL.search(content.read(4096)):
                    letters = reversed(last[1])
                    columns = sum((code - 64) * 26**place for place, code in enumerate(letters))
                    check_fits_in_memory(int(last[2]), columns)
                # Reading to the end proves the declared size by its checksum.
                while content.read(1 << 20):
                    pass


def _choose_sheet(
    book: fastexcel.ExcelReader, wanted: str | int | None
) -> tuple[str, pl.DataFrame]:
    """The wanted sheet, or else the first that holds a table, with its cells as text."""
    names = book.sheet_names
    if wanted is None:
        for name in names:
            cells = _load(book, name, "string")
            if cells.height > 1 and sum(column.count() > 1 for column in cells) > 1:
                return name, cells
        wanted = 1
    by_position = dict(enumerate(names, 1)).get(wanted) if isinstance(wanted, int) else None
    found = by_position or next((n for n in names if match_key(n) == match_key(wanted)), None)
    if found is None:
        raise Invalid.at(
            "read.sheet",
            f"`read.sheet` names {listing([wanted])}. Choose from {listing(names)}.",
            code="unknown_sheet",
        )
    return found, _load(book, found, "string")


def _load(book: fastexcel.ExcelReader, sheet: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _require_decimal(options: ReadOptions, text: pl.Series, row: int, header_row: int) -> None:
    if options.decimal is None:
        raise Invalid.at(
            "read.decimal",
            f"Line {header_row + row + 1} holds the text {listing([text[row]])}, where the point "
            "may be decimal or may separate thousands. Set `read.decimal` to '.' or ','.",
        )


def _column(text: pl.Series, exact: pl.Series) -> pl.Series:
    """Numbers or dates where every cell is one, else text.

    fastexcel rounds a number to 9 decimals when it makes text of it, hence the second reading.
    """
    if text.str.contains(PLAIN_NUMBER).all():
        return exact
    dates = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False, time_unit="us")
    if dates.count() == text.count():
        return dates
    rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return exact.cast(pl.String).zip_with(rounded, text)

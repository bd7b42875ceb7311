"""Workbooks: .xlsx, .xlsb, .xls and .ods."""

import io
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import fastexcel
import polars as pl

from wscore.errors import Invalid, TooLarge, listing
from wscore.tabular.compression import check_expansion
from wscore.tabular.header import HEAD_ROWS, Row, find_header, index_width
from wscore.tabular.labels import match_key
from wscore.tabular.numbers import AMBIGUOUS, PLAIN_NUMBER, rescaled
from wscore.tabular.options import Layout, ReadOptions
from wscore.tabular.sheet_markup import Markup, ods_markup, xls_markup
from wscore.tabular.source import (
    LINE,
    MAX_CELLS_IN_MEMORY,
    Declared,
    Source,
    check_fits_in_memory,
    column_names,
    damaged,
    sliced,
)
from wscore.tabular.xlsb_markup import xlsb_markup
from wscore.tabular.xlsx_markup import XlsxParts

Format = Literal["xlsx", "xlsb", "xls", "ods"]

_MAX_UNPACKED_BYTES = 60 * MAX_CELLS_IN_MEMORY
_MARKS: dict[str, Format] = {"workbook.xml": "xlsx", "workbook.bin": "xlsb", "content.xml": "ods"}
# A cover, or a list of the columns' meanings, has at most this many rows.
_MOST_COVER_ROWS = 200


class _Sheet:
    def __init__(self, book: fastexcel.ExcelReader, name: str, markup: Markup) -> None:
        self._book, self.name, self.markup = book, name, markup
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        check_fits_in_memory(sheet.height, sheet.width)
        self.is_visible = sheet.visible == "visible"
        # fastexcel starts at the first column that holds anything.
        self.first_column = sheet.selected_columns[0].absolute_index if sheet.width else 0
        self.text = self.filled(sheet.to_polars(), across_from=None)

    def load(self, dtype: fastexcel.DType, header_row: int) -> pl.DataFrame:
        """The rows below the header."""
        sheet = self._book.load_sheet(self.name, header_row=None, skip_rows=0, dtypes=dtype)
        return self.filled(sheet.to_polars(), header_row).slice(header_row)

    def filled(self, cells: pl.DataFrame, across_from: int | None) -> pl.DataFrame:
        """With a merged cell's value in each row that it covers.

        From the row `across_from` it also fills each named column, unless it is alone in its row
        as a title or note is.
        """
        copies: dict[tuple[int, int], dict[int, int]] = {}
        uncovered = cells.height * cells.width
        for top, left, bottom, right in self.markup.merged:
            left, right = left - self.first_column, min(right - self.first_column, cells.width - 1)
            if not (0 <= left < cells.width and 0 <= top < cells.height):
                continue
            rows = dict.fromkeys(range(top, min(bottom + 1, cells.height)), top)
            if (uncovered := uncovered - len(rows) * (right + 1 - left)) < 0:
                raise damaged()  # The ranges overlap.
            for column in range(left, right + 1):
                if column == left or self._fills_across(top, column, across_from):
                    copies.setdefault((left, column), {}).update(rows)
        columns = cells.get_columns()
        for (source, target), rows in copies.items():
            values = cells.to_series(source).gather(list(rows.values()))
            columns[target] = columns[target].clone().scatter(list(rows), values)
        return pl.DataFrame(columns)

    def _fills_across(self, row: int, column: int, header_row: int | None) -> bool:
        if not header_row or row < header_row or self.text[header_row - 1, column] is None:
            return False
        return sum(cell is not None for cell in self.text.row(row)) > 1

    @property
    def size(self) -> int:
        return sum(column.count() for column in self.text)

    @property
    def is_table(self) -> bool:
        return self.is_visible and sum(column.count() > 1 for column in self.text) > 1

    @property
    def may_be_cover(self) -> bool:
        """Short, and with only two columns or no column of numbers."""
        columns = [column.drop_nulls() for column in self.text if column.count() > 1]
        numeric = (2 * c.cast(pl.Float64, strict=False).count() > len(c) for c in columns)
        return self.text.height <= _MOST_COVER_ROWS and (len(columns) <= 2 or not any(numeric))


def open_workbook(path: Path, options: ReadOptions) -> Source:
    with _checked():
        format, names, sheet = _open(path, options.sheet)
        head = sheet.text.head(HEAD_ROWS).rows()
        header_row = find_header(head, options.header_row)
        header = head[header_row - 1] if header_row else (None,) * sheet.text.width
        _check_calculated(sheet, header, header_row)
        kept = list(_columns(sheet, header, header_row, options))
    titles = [title for title, _, _ in kept]
    levels = index_width(titles)
    frame = pl.DataFrame({str(at): cells for at, (_, cells, _) in enumerate(kept)})
    declared = {
        str(at): Declared(is_percent, is_index=at < levels)
        for at, (_, _, is_percent) in enumerate(kept)
    }
    frame = frame.with_row_index(LINE, header_row + 1)
    notes = []
    if options.sheet is None and (others := [name for name in names if name != sheet.name]):
        notes.append(f"Read sheet {listing([sheet.name])}. Set `read.sheet` for {listing(others)}.")
    layout = Layout(format=format, sheet=sheet.name, header_row=header_row)
    return Source(column_names(titles), lambda: sliced(frame), layout, notes, declared, names)


@contextmanager
def _checked() -> Iterator[None]:
    try:
        yield
    # All but the first come from reading the markup.
    except (
        fastexcel.FastExcelError,
        ElementTree.ParseError,
        struct.error,
        ValueError,
        LookupError,
        NotImplementedError,
    ):
        raise damaged() from None
    except BaseException as error:
        # fastexcel does not export the class of its panics.
        if type(error).__name__ == "PanicException":
            raise damaged() from None
        raise


def _open(path: Path, wanted: str | int | None) -> tuple[Format, list[str], _Sheet]:
    content = path.read_bytes()
    if not content.startswith(b"PK"):
        try:
            book = fastexcel.read_excel(content)
        except fastexcel.FastExcelError:
            message = "The file has a password, is damaged or is no workbook. Save it again."
            raise Invalid(message, code="unreadable_file") from None
        sheet = _choose(book, wanted, lambda name: (xls_markup(content, name), None))
        return "xls", book.sheet_names, sheet
    archive = zipfile.ZipFile(io.BytesIO(content))
    format = _format_of(archive, len(content))
    # fastexcel loads every sheet of an .ods as it opens it, so they are measured first.
    markups = ods_markup(archive) if format == "ods" else {}

    def inspect(name: str) -> tuple[Markup, bytes | None]:
        if format == "xlsx":
            return XlsxParts(archive).inspect(name)
        return xlsb_markup(archive, name) if format == "xlsb" else markups[name], None

    book = fastexcel.read_excel(content)
    return format, book.sheet_names, _choose(book, wanted, inspect)


def _format_of(archive: zipfile.ZipFile, size: int) -> Format:
    names = {name.rpartition("/")[2] for name in archive.namelist()}
    format = next((format for mark, format in _MARKS.items() if mark in names), None)
    if format is None or (format == "ods" and "content.xml" not in archive.NameToInfo):
        raise Invalid(
            "The file is a zip archive but not a workbook. Send the data file itself.",
            code="unreadable_file",
        )
    unpacked = sum(part.file_size for part in archive.infolist())
    check_expansion(size, unpacked)
    if unpacked > _MAX_UNPACKED_BYTES:
        raise TooLarge("The workbook is too large to load. Save it as CSV or Parquet.")
    for part in archive.infolist():
        if part.flag_bits & 1:
            raise damaged()
        # Reading to the end proves the declared size by its checksum.
        with archive.open(part) as content:
            while content.read(1 << 20):
                pass
    return format


def _choose(
    book: fastexcel.ExcelReader,
    wanted: str | int | None,
    inspect: Callable[[str], tuple[Markup, bytes | None]],
) -> _Sheet:
    """The wanted sheet, or else the first visible table that is no cover for a larger one."""

    def load(name: str) -> _Sheet:
        markup, repaired = inspect(name)
        return _Sheet(fastexcel.read_excel(repaired) if repaired else book, name, markup)

    names = book.sheet_names
    if wanted is None and names:
        best = load(names[0])
        for name in names[1:]:
            if best.is_table and not best.may_be_cover:
                break
            best = max(best, load(name), key=lambda s: (s.is_visible, s.is_table, s.size))
        return best
    by_position = dict(enumerate(names, 1)).get(wanted) if isinstance(wanted, int) else None
    key = match_key(wanted or 1)
    if (found := by_position or next((n for n in names if match_key(n) == key), None)) is None:
        raise Invalid.at(
            "read.sheet",
            f"`read.sheet` names {listing([wanted])}. Choose from {listing(names)}.",
            code="unknown_sheet",
        )
    return load(found)


def _check_calculated(sheet: _Sheet, header: Row, header_row: int) -> None:
    names = dict(enumerate(header, sheet.first_column))
    for column, row in sheet.markup.not_calculated.items():
        if row >= header_row and (name := names.get(column)):
            raise Invalid.at(
                name,
                f"{listing([name])} holds formulas with no stored value, from line {row + 1}. Open "
                "the workbook in a spreadsheet program and save it, or write the values.",
                code="unreadable_file",
            )


def _columns(
    sheet: _Sheet, header: Row, header_row: int, options: ReadOptions
) -> Iterator[tuple[str | None, pl.Series, bool]]:
    """The name and cells of each column that has either, and whether it is shown in percent."""
    texts, exact = sheet.filled(sheet.text, header_row), sheet.load("float", header_row)
    is_number = cache(lambda: sheet.load("boolean", header_row))
    for position, (name, text) in enumerate(zip(header, texts.slice(header_row), strict=True)):
        marked = text.str.contains("[.,]")
        # 10.400 is a number if Excel holds it as one, but typed as text it may be 10400.
        if marked.any() and text.filter(marked).str.contains(AMBIGUOUS).all():
            typed = text.str.contains(".", literal=True) & is_number().to_series(position).is_null()
            if typed.any():
                _require_decimal(options, text, typed.arg_true()[0], header_row)
                yield name, text, False
                continue
        numbers = exact.to_series(position)
        shown = sheet.markup.percent_cells[sheet.first_column + position]
        if is_percent := 2 * shown >= max(numbers.count(), 1):
            text, numbers = _typed_percentages_as_fractions(text, numbers)
        if (name or "").strip() or text.count():
            yield name, _column(text, numbers), is_percent


def _typed_percentages_as_fractions(text: pl.Series, numbers: pl.Series) -> tuple[pl.Series, ...]:
    """The text 12.5% among cells that hold 0.125."""
    points = text.str.extract(r"^ *(-?[0-9]+([.,][0-9]+)?) *% *$").str.replace(",", ".")
    fractions = rescaled(points.cast(pl.Float64), "points", "fraction")
    return fractions.cast(pl.String).fill_null(text), fractions.fill_null(numbers)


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

"""Workbooks: .xlsx, .xlsb, .xls and .ods."""

import io
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import fastexcel
import polars as pl

from wscore.errors import Invalid, TooLarge, listing
from wscore.tabular.compression import check_expansion
from wscore.tabular.footers import left_out_note
from wscore.tabular.header import HEAD_ROWS, Row, find_header, index_width
from wscore.tabular.numbers import AMBIGUOUS, PLAIN_NUMBER, rescaled
from wscore.tabular.options import Layout, ReadOptions
from wscore.tabular.sheet_markup import Markup, ods_markup, xls_markup
from wscore.tabular.sheets import Sheet, choose_sheet
from wscore.tabular.source import (
    LINE,
    MAX_CELLS_IN_MEMORY,
    Declared,
    Source,
    column_names,
    damaged,
    sliced,
)
from wscore.tabular.xlsb_markup import xlsb_markup
from wscore.tabular.xlsx_markup import XlsxParts

Format = Literal["xlsx", "xlsb", "xls", "ods"]

_MAX_UNPACKED_BYTES = 60 * MAX_CELLS_IN_MEMORY
_MARKS: dict[str, Format] = {"workbook.xml": "xlsx", "workbook.bin": "xlsb", "content.xml": "ods"}


def open_workbook(path: Path, options: ReadOptions) -> Source:
    with _checked():
        format, names, sheet = _open(path, options.sheet)
        head = sheet.text.head(HEAD_ROWS).rows()
        header_row = find_header(head, options.header_row)
        header = head[header_row - 1] if header_row else (None,) * sheet.text.width
        end = sheet.end_of_data(header_row)
        _check_calculated(sheet, header, range(header_row, end))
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
    if options.footer_rows is None and end < sheet.text.height:
        frame = frame.head(end - header_row)
        notes.append(left_out_note(range(end + 1, sheet.text.height + 1)))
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


def _open(path: Path, wanted: str | int | None) -> tuple[Format, list[str], Sheet]:
    content = path.read_bytes()
    if not content.startswith(b"PK"):
        try:
            book = fastexcel.read_excel(content)
        except fastexcel.FastExcelError:
            message = "The file has a password, is damaged or is no workbook. Save it again."
            raise Invalid(message, code="unreadable_file") from None
        sheet = choose_sheet(book, wanted, lambda name: (xls_markup(content, name), None))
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
    return format, book.sheet_names, choose_sheet(book, wanted, inspect)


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


def _check_calculated(sheet: Sheet, header: Row, rows: range) -> None:
    names = dict(enumerate(header, sheet.first_column))
    for column, row in sheet.markup.not_calculated.items():
        if row in rows and (name := names.get(column)):
            raise Invalid.at(
                name,
                f"{listing([name])} holds formulas with no stored value, from line {row + 1}. Open "
                "the workbook in a spreadsheet program and save it, or write the values.",
                code="unreadable_file",
            )


def _columns(
    sheet: Sheet, header: Row, header_row: int, options: ReadOptions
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

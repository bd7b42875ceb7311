"""What fastexcel does not tell of a sheet: merged cells, percentages and formulas never run.

Rows and columns count from 0. The markup of .xlsx and .xlsb has modules of its own.
"""

import io
import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from xml.etree import ElementTree

from wscore.tabular.source import check_fits_in_memory, damaged


@dataclass(frozen=True)
class Markup:
    # First row, first column, last row, last column.
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)
    # For each column, how many of its cells are shown as percentages.
    percent_cells: Counter[int] = field(default_factory=Counter)
    # For each column, the first row whose formula has no stored value.
    not_calculated: dict[int, int] = field(default_factory=dict)
    # The rows with a formula that sums up its own column, such as SUM or AVERAGE.
    summary_rows: set[int] = field(default_factory=set)


def percent_formats(custom: Mapping[int, str]) -> set[int]:
    """The numbers of Excel's percent formats: two built in, and those among `custom`."""
    # A % in quotes or after a backslash is only a sign: it does not multiply by 100.
    bare = {number: re.sub(r'"[^"]*"|[\\_*].', "", code) for number, code in custom.items()}
    return {9, 10, *(number for number, code in bare.items() if "%" in code)}


def linked_parts(archive: zipfile.ZipFile, part: str) -> dict[str | None, str]:
    """The paths in the archive that a part refers to, by the id of each link."""
    folder, name = posixpath.split(part)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    return {
        link.get("Id"): posixpath.join(folder, link.get("Target", "")).lstrip("/") for link in links
    }


def xls_markup(content: bytes, name: str) -> Markup:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
        )
        if name not in book.sheet_names():  # A chart
            return Markup()
        sheet = book.sheet_by_name(name)
    except Exception:  # xlrd lets any error out of a damaged file.
        raise damaged() from None
    formats = percent_formats({key: each.format_str or "" for key, each in book.format_map.items()})
    percent_cells = Counter(
        column
        for row in sheet.get_rows()
        for column, cell in enumerate(row)
        if cell.ctype == xlrd.XL_CELL_NUMBER and book.xf_list[cell.xf_index].format_key in formats
    )
    merged = [(top, left, below - 1, after - 1) for top, below, left, after in sheet.merged_cells]
    return Markup(merged, percent_cells)


def ods_markup(archive: zipfile.ZipFile) -> dict[str, Markup]:
    """By sheet. A row or cell may stand for a run of like ones."""
    sheets: dict[str, Markup] = {}
    markup, row, width = Markup(), 0, 0
    with archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag.endswith("}table"):
                sheets[_attributes(element).get("name", "")] = markup
                markup, row, width = Markup(), 0, 0
            elif element.tag.endswith("}table-row"):
                rows = int(_attributes(element).get("number-rows-repeated", 1))
                if filled := _note_ods_row(element, row, rows, markup):
                    check_fits_in_memory(row + rows, width := max(width, filled))
                row += rows
                element.clear()
    return sheets


def _note_ods_row(cells: ElementTree.Element, row: int, rows: int, markup: Markup) -> int:
    """Returns how many columns reach to the row's last value."""
    column = filled = 0
    for cell in map(_attributes, cells):
        count = int(cell.get("number-columns-repeated", 1))
        down, across = (int(cell.get(f"number-{way}-spanned", 1)) for way in ("rows", "columns"))
        if down * across > 1:
            markup.merged.append((row, column, row + down - 1, column + across - 1))
        if "value-type" in cell:
            check_fits_in_memory(rows, filled := column + count)
        elif "formula" in cell:
            markup.not_calculated.setdefault(column, row)
        if cell.get("value-type") == "percentage":
            markup.percent_cells.update(dict.fromkeys(range(column, filled), rows))
        column += count
    return filled


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}

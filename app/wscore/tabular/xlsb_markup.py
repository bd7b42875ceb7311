"""The markup of an .xlsb sheet, from its records as Microsoft's MS-XLSB lays them out."""

import struct
import zipfile
from collections.abc import Iterator
from itertools import dropwhile

from wscore.errors import Invalid
from wscore.tabular.sheet_markup import Markup, linked_parts, percent_formats
from wscore.tabular.source import check_fits_in_memory

_ROW, _FORMAT, _STYLE, _SHEET, _MERGED, _CELL_STYLES = 0, 44, 47, 156, 176, 617
_VALUES, _NUMBERS = range(2, 12), (2, 5, 9)
# SheetJS writes these, which the specification leaves out. fastexcel would take them for gaps.
_SHORT_CELLS = range(13, 19)


def xlsb_markup(archive: zipfile.ZipFile, name: str) -> Markup:
    styles, markup = _percent_styles(archive), Markup()
    row = last_row = last_column = 0
    for kind, body in _records(archive.read(_path(archive, name))):
        if kind == _ROW:
            row = int.from_bytes(body[:4], "little")
        elif kind in _VALUES:
            column, style = struct.unpack_from("<II", body)
            last_row, last_column = max(last_row, row), max(last_column, column)
            if kind in _NUMBERS and style & 0xFFFFFF in styles:
                markup.percent_cells[column] += 1
        elif kind in _SHORT_CELLS:
            message = "The workbook holds cells in a form that is not read. Save it as .xlsx."
            raise Invalid(message, code="unreadable_file")
        elif kind == _MERGED:
            top, bottom, left, right = struct.unpack_from("<4I", body)
            markup.merged.append((top, left, bottom, right))
    check_fits_in_memory(last_row + 1, last_column + 1)
    return markup


def _path(archive: zipfile.ZipFile, name: str) -> str:
    links = {}
    for kind, body in _records(archive.read("xl/workbook.bin")):
        if kind == _SHEET:
            link, end = _text(body, 8)
            links[_text(body, end)[0]] = link
    return linked_parts(archive, "xl/workbook.bin")[links[name]]


def _percent_styles(archive: zipfile.ZipFile) -> set[int]:
    has_styles = "xl/styles.bin" in archive.NameToInfo
    records = list(_records(archive.read("xl/styles.bin") if has_styles else b""))
    custom = (body for kind, body in records if kind == _FORMAT)
    formats = percent_formats({_short(body, 0): _text(body, 2)[0] for body in custom})
    of_cells = dropwhile(lambda record: record[0] != _CELL_STYLES, records)
    used = (_short(body, 2) for kind, body in of_cells if kind == _STYLE)
    return {style for style, format in enumerate(used) if format in formats}


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, at = _varying(data, at)
        size, at = _varying(data, at)
        yield kind, data[at : at + size]
        at += size


def _varying(data: bytes, at: int) -> tuple[int, int]:
    """A number in up to four bytes of seven bits each, and the position after it."""
    number = 0
    for shift in (0, 7, 14, 21):
        number |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            break
    return number, at


def _short(body: bytes, at: int) -> int:
    return int.from_bytes(body[at : at + 2], "little")


def _text(body: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + 2 * int.from_bytes(body[at : at + 4], "little")
    return body[at + 4 : end].decode("utf-16-le", "replace"), end

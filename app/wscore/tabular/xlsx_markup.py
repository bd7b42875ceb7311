"""The markup of an .xlsx sheet, from its XML."""

import io
import posixpath
import re
import zipfile
from collections import Counter
from functools import reduce
from typing import NamedTuple
from xml.etree import ElementTree

from wscore.tabular.sheet_markup import Markup, linked_parts, percent_formats
from wscore.tabular.source import check_fits_in_memory

_CELL_TAG = re.compile(rb"<(\w+:)?sheetData")
_REFERENCE = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,9})"')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,9}):([A-Z]{1,3})([0-9]{1,9})"')
# Cells beyond column Z that hold something, unlike <c r="AB9" s="1"/>.
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})[0-9]+"[^>]*(?<!/)>(?!</)')
# fastexcel gives up at the errors that Excel has added since 2007.
_NEW_ERROR = re.compile(
    rb"v>#(?:SPILL!|CALC!|FIELD!|BLOCKED!|CONNECT!|BUSY!|UNKNOWN!|PYTHON!|EXTERNAL!|GETTING_DATA)<"
)
# SUM(B2:B90), which gives its column, or the total of an Excel table: SUBTOTAL(109,[income]).
_SUMMARY = re.compile(
    rb"[A-Z.]+\((?:\d+,)?\$?([A-Z]{1,3})\$?\d+:\$?\1\$?\d+\)|SUBTOTAL\(\d+,\w*\[[^]]*\]\)"
)


class _Formula(NamedTuple):
    row: int
    column: int
    value: bytes | None
    is_summary: bool


class XlsxParts:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        book = next(name for name in archive.namelist() if name.endswith("workbook.xml"))
        folder = posixpath.dirname(book)
        paths = linked_parts(archive, book)
        root = self._tree(book)
        self._paths = {
            sheet.get("name"): paths.get(link, "")
            for sheet in root.iterfind(".//{*}sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id")
        }
        # XlsxWriter stores 0 for every formula, and asks Excel to calculate on opening.
        self._stores_zeros = root.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        self._percent_styles = _percent_styles(self._tree(posixpath.join(folder, "styles.xml")))

    def _read(self, path: str) -> bytes:
        return self._archive.read(path) if path in self._archive.NameToInfo else b""

    def _tree(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._read(path) or b"<none/>")

    def inspect(self, sheet: str) -> tuple[Markup, bytes | None]:
        """The sheet's markup, and a repaired copy of the workbook if fastexcel needs one."""
        xml = self._read(path := self._paths.get(sheet, ""))
        prefix = found[1] or b"" if (found := _CELL_TAG.search(xml)) else b""
        _check_extent(xml, prefix)
        merged = [
            (int(top) - 1, _column(left), int(bottom) - 1, _column(right))
            for left, top, right, bottom in _MERGED.findall(xml, xml.rfind(b"sheetData"))
        ]
        percent_cells: Counter[int] = Counter()
        if self._percent_styles:
            styled = rb'<%bc (?=[^>]*\bs="(?:%b)")[^>]*?\br="([A-Z]{1,3})[^>]*(?<!/)>(?!</)'
            letters = Counter(re.findall(styled % (prefix, b"|".join(self._percent_styles)), xml))
            percent_cells.update({_column(letter): count for letter, count in letters.items()})
        formulas = _formulas(xml, prefix)
        summary_rows = {formula.row for formula in formulas if formula.is_summary}
        markup = Markup(merged, percent_cells, self._not_calculated(formulas), summary_rows)
        repaired, errors = _NEW_ERROR.subn(b"v>#N/A<", xml)
        return markup, self._with(path, repaired) if errors else None

    def _not_calculated(self, formulas: list[_Formula]) -> dict[int, int]:
        empty: dict[int, int] = {}
        zero: dict[int, int] = {}
        calculated = set()
        for row, column, value, _ in formulas:
            if value is None:
                empty.setdefault(column, row)
            elif value == b"0" and self._stores_zeros:
                zero.setdefault(column, row)
            else:
                calculated.add(column)
        return {column: row for column, row in zero.items() if column not in calculated} | empty

    def _with(self, path: str, xml: bytes) -> bytes:
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
            for name in self._archive.NameToInfo:
                archive.writestr(name, xml if name == path else self._read(name))
        return copy.getvalue()


def _formulas(xml: bytes, prefix: bytes) -> list[_Formula]:
    if b"<%bf" % prefix not in xml:
        return []
    pattern = rb"<~c( [^>]*)><~f[^>]*(?:/>|>([^<]*)</~f>)(?:<~v>([^<]*))?"
    formulas = []
    for attributes, text, value in re.findall(pattern.replace(b"~", prefix), xml):
        if place := _REFERENCE.search(attributes):
            stored = value if value or b't="str"' in attributes else None
            summary = _SUMMARY.fullmatch(text)
            is_summary = summary is not None and summary[1] in (place[1], None)
            formulas.append(_Formula(int(place[2]) - 1, _column(place[1]), stored, is_summary))
    return formulas


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0) - 1


def _percent_styles(styles: ElementTree.Element) -> list[bytes]:
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = {int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in custom}
    formats = set(map(str, percent_formats(codes)))
    cells = styles.iterfind("{*}cellXfs/{*}xf")
    return [b"%d" % index for index, style in enumerate(cells) if style.get("numFmtId") in formats]


def _check_extent(xml: bytes, prefix: bytes) -> None:
    """A sheet is loaded as a grid up to its last value. Its `dimension` also counts colours."""
    last_value = max(xml.rfind(b"</%bv>" % prefix), xml.rfind(b"</%bis>" % prefix), 0)
    if place := _REFERENCE.search(xml, max(xml.rfind(b"<%bc " % prefix, 0, last_value), 0)):
        columns = max(map(_column, {place[1], *_FAR_COLUMN.findall(xml)})) + 1
        check_fits_in_memory(int(place[2]), columns)

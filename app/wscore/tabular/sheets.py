"""A workbook's sheet as a grid of cells, and which sheet to read."""

from collections.abc import Callable

import fastexcel
import polars as pl

from wscore.errors import Invalid, listing
from wscore.tabular.footers import MOST_NOTES
from wscore.tabular.labels import match_key
from wscore.tabular.sheet_markup import Markup
from wscore.tabular.source import (
    MAX_CELLS_IN_MEMORY,
    check_fits_in_memory,
    damaged,
)

# A cover, or a list of the columns' meanings, has at most this many rows.
_MOST_COVER_ROWS = 200


class Sheet:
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
        return self._values_in(row) > 1

    def end_of_data(self, header_row: int) -> int:
        """The first of the last rows that sum up their columns. Notes may stand among them."""
        summaries, end = self.markup.summary_rows, MAX_CELLS_IN_MEMORY
        # A row of formulas with no stored values reads as empty, so it may lie past the last row.
        last = max([self.text.height - 1, *summaries])
        for row in range(last, header_row, -1)[:MOST_NOTES]:
            if row in summaries:
                end = row
            elif row < self.text.height and self._values_in(row) > 1:
                break
        return end

    def _values_in(self, row: int) -> int:
        return sum(cell is not None for cell in self.text.row(row))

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


def choose_sheet(
    book: fastexcel.ExcelReader,
    wanted: str | int | None,
    inspect: Callable[[str], tuple[Markup, bytes | None]],
) -> Sheet:
    """The wanted sheet, or else the first visible table that is no cover for a larger one."""

    def load(name: str) -> Sheet:
        markup, repaired = inspect(name)
        return Sheet(fastexcel.read_excel(repaired) if repaired else book, name, markup)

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

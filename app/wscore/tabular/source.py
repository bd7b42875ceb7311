"""What every file format is reduced to: column names, and chunks of cells not yet typed."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from wscore.errors import Invalid, TooLarge, listing
from wscore.limits import MAX_COLUMNS, MAX_NAME_LENGTH
from wscore.tabular.labels import match_key
from wscore.tabular.options import Layout

# A chunk names its columns by position ("0", "1", ...), so that no user's name is ever taken for a
# pattern or clashes with these two, which a chunk may also have.
LINE = "line"  # The row as a spreadsheet numbers it.
FLAW = "flaw"  # Why the row's cells cannot be trusted, or null.

CHUNK_CELLS = 1_000_000
# Workbooks and the files of statistics programs are read whole, so their size is bounded.
MAX_CELLS_IN_MEMORY = 25_000_000


@dataclass(frozen=True)
class Declared:
    """What a file says of a column, besides its cells."""

    # It holds 0.125 and shows it as 12.5%.
    is_percent: bool = False
    # It is the index of a pandas frame, or the row names of an R table.
    is_index: bool = False
    is_weight: bool = False
    # It is a pandas category, whose levels may be numbers.
    is_category: bool = False
    # Codes that mean a gap, and have been made gaps.
    gaps: Sequence[str] = ()


@dataclass(frozen=True)
class Source:
    names: list[str]
    # Each call starts again, and yields chunks with the share of the file read so far.
    chunks: Callable[[], Iterator[tuple[pl.DataFrame, float]]]
    layout: Layout
    notes: list[str] = field(default_factory=list)
    # By the column's position.
    declared: Mapping[str, Declared] = field(default_factory=dict)
    sheets: list[str] | None = None
    # The columns found to hold plain numbers, which later chunks may bring as these types.
    plain_numbers: dict[str, pl.DataType] = field(default_factory=dict)

    def about(self, position: str) -> Declared:
        return self.declared.get(position) or Declared()


def positions(count: int) -> list[str]:
    return [str(position) for position in range(count)]


def chunk_rows(width: int) -> int:
    return min(max(CHUNK_CELLS // max(width, 1), 2_000), 100_000)


def sliced(frame: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, float]]:
    step = chunk_rows(frame.width)
    for start in range(0, frame.height, step):
        yield frame.slice(start, step), min((start + step) / frame.height, 1.0)


def fits_in_a_cell(dtype: pl.DataType) -> bool:
    """False for what Parquet and Arrow can hold but a spreadsheet cannot, such as a list."""
    return not (dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object))


def column_names(cells: Sequence[str | None]) -> list[str]:
    """Header cells without stray spaces. A column with no name is named by its position."""
    if len(cells) > MAX_COLUMNS:
        raise TooLarge(f"The data has {len(cells):,} columns. Send at most {MAX_COLUMNS:,}.")
    names = []
    for position, cell in enumerate(cells, 1):
        printable = "".join(c for c in " ".join((cell or "").split()) if c.isprintable())
        names.append(printable.strip() or f"column_{position}")
    if long := [name for name in names if len(name) > MAX_NAME_LENGTH]:
        raise Invalid(
            f"Shorten the column name {listing(long, 3)} to {MAX_NAME_LENGTH} characters.",
            code="bad_header",
        )
    uses = Counter(map(match_key, names))
    if repeated := dict.fromkeys(name for name in names if uses[match_key(name)] > 1):
        raise Invalid(
            f"More than one column is named {listing(repeated)}. Rename them or, if that row is "
            "not the header, set `read.header_row`.",
            code="bad_header",
        )
    return names


def check_fits_in_memory(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS_IN_MEMORY:
        raise TooLarge(
            f"The file spans {rows:,} rows and {columns:,} columns, and this format is limited to "
            f"{MAX_CELLS_IN_MEMORY:,} cells. Save it as CSV or Parquet."
        )


def damaged() -> Invalid:
    """In place of a library's own message, which may quote the data or a path."""
    return Invalid(
        "The file is damaged or cut short. Save it again and resend it.", code="unreadable_file"
    )


def wrong_encoding(tried: str, file: str = "the file") -> Invalid:
    return Invalid.at(
        "read.encoding",
        f"The text of {file} is not {tried}. Save it as UTF-8, or set `read.encoding`: usually "
        "'windows-1252' (Western Europe and the Americas), 'windows-1250' (Central Europe), "
        "'windows-1251' (Cyrillic), 'gb18030' (Chinese) or 'utf-16-le'.",
        code="unreadable_file",
    )


def open_quote(where: str) -> Invalid:
    return Invalid(
        f"A cell {where} opens a quote that is never closed, or is longer than "
        f"{csv.field_size_limit():,} characters. Correct that cell.",
        code="unreadable_file",
    )

"""CSV and its kin, read in blocks of whole rows."""

import codecs
import csv
import io
import math
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from wscore.errors import Invalid
from wscore.tabular.header import HEAD_ROWS, find_header, index_width
from wscore.tabular.options import Layout, ReadOptions
from wscore.tabular.source import (
    CHUNK_CELLS,
    FLAW,
    LINE,
    Declared,
    Source,
    column_names,
    open_quote,
    positions,
)

BLOCK_BYTES = 6 * CHUNK_CELLS
_MAX_LINE = 1 << 20
# Where several fit equally, the earlier wins: commas also occur inside numbers.
_SEPARATORS = ("\t", ";", "|", ",")


def open_delimited(path: Path, encoding: str, options: ReadOptions, spare: Path) -> Source:
    """`spare` is a path for a copy of the file."""
    path = _as_utf8(path, encoding, spare)
    with _opened(path) as file:
        lines = list(islice(_lines(file), HEAD_ROWS))
    separator = options.separator or _separator(lines[:200])
    head = list(_split(lines, separator))
    if _starts_with_row_names(lines, head, separator) and options.header_row in (None, 1):
        head[0].insert(0, "")
    header_row = find_header(head, options.header_row)
    header = head[header_row - 1] if header_row else [""] * len(next(filter(any, head)))
    kept = [
        position
        for position, name in enumerate(header)
        if name.strip() or any("".join(row[position : position + 1]) for row in head[header_row:])
    ]

    plain_numbers: dict[str, pl.DataType] = {}

    def chunks() -> Iterator[tuple[pl.DataFrame, float]]:
        # Each column of a block has a fixed cost, so a wide file is read in larger blocks.
        size, line = path.stat().st_size, header_row + 1
        with _opened(path) as file:
            list(islice(_split(_lines(file), separator), header_row))
            while block := _whole_lines(file, BLOCK_BYTES * (1 + len(header) // 250)):
                numbers = {str(kept[int(at)]): dtype for at, dtype in plain_numbers.copy().items()}
                frame = _read_regular(block, separator, len(header), kept, numbers)
                if frame is None and numbers:
                    plain_numbers.clear()
                    frame = _read_regular(block, separator, len(header), kept, {})
                if frame is None:
                    frame = _read_irregular(block.decode(), file, separator, kept, line)
                yield frame.with_row_index(LINE, line), file.tell() / size
                line += frame.height

    layout = Layout(format="csv", encoding=encoding, separator=separator, header_row=header_row)
    names = [header[position] for position in kept]
    declared = dict.fromkeys(positions(index_width(names)), Declared(is_index=True))
    return Source(
        column_names(names), chunks, layout, declared=declared, plain_numbers=plain_numbers
    )


def _as_utf8(path: Path, encoding: str, copy: Path) -> Path:
    """The usual file is read as it is. Another encoding, or lines that end in CR, take a copy."""
    with path.open("rb") as file:
        has_bare_returns = re.search(rb"\r[^\n]", file.read(1 << 16))
    if encoding in ("utf-8", "utf-8-sig") and not has_bare_returns:
        return path
    with path.open(encoding=encoding) as text, copy.open("w", encoding="utf-8") as converted:
        shutil.copyfileobj(text, converted, 1 << 20)
    return copy


def _opened(path: Path) -> BinaryIO:
    file = path.open("rb")
    file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
    return file


def _whole_lines(file: BinaryIO, size: int) -> bytes:
    """At least `size` bytes, if as many are left, with every line end as a newline."""
    start = file.tell()
    file.seek(start + size)
    # Finding the end first spares copying the block to add its last line.
    if len(rest := file.readline(_MAX_LINE)) == _MAX_LINE:
        message = f"A line is longer than {_MAX_LINE:,} bytes. Send one row on each line."
        raise Invalid(message, code="unreadable_file")
    file.seek(start)
    block = file.read(size + len(rest))
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _lines(file: BinaryIO) -> Iterator[str]:
    while line := _whole_lines(file, 0):
        yield from io.StringIO(line.decode())


def _split(lines: Iterator[str] | list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(lines: list[str]) -> str:
    def rows_that_agree(separator: str) -> int:
        widths = Counter(len(row) for row in _split(lines, separator))
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=rows_that_agree)
    if rows_that_agree(best):
        return best
    # The header of a table that R wrote is one cell short.
    widths = [len(row) for row in _split(lines, " ")]
    is_spaced = len(set(widths[1:])) == 1 and widths[0] > 1 and widths[1] - widths[0] in (0, 1)
    return " " if is_spaced else ","


def _starts_with_row_names(lines: list[str], head: list[list[str]], separator: str) -> bool:
    """R's `write.table` starts each row with its name, and gives that column none."""
    rows = head[1:]
    if not rows or any(len(row) != len(head[0]) + 1 for row in rows):
        return False
    names = [row[0] for row in rows]
    # A cell with an unquoted comma also makes a row one longer.
    numbered = separator != "," and names == [str(number + 1) for number in range(len(rows))]
    is_named = len(set(names)) == len(rows) and lines[1].startswith('"')
    return (numbered or is_named) and any(row[-1] for row in rows)


def _read_regular(
    data: bytes, separator: str, width: int, kept: list[int], numbers: dict[str, pl.DataType]
) -> pl.DataFrame | None:
    """The fast way, for a block with every cell in place, and `numbers` all finite. Else None."""
    quoted = b'"' in data
    if separator == " " or data.startswith(b"\n") or (quoted and f'{separator} "'.encode() in data):
        return None
    schema = dict.fromkeys(positions(width), pl.String()) | numbers
    try:
        frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema).rechunk()
    except (pl.exceptions.PolarsError, OSError):
        return None
    if not all(math.isfinite(frame[name].sum()) for name in numbers):
        return None
    # polars fills short rows with gaps, so they show only in the count of separators.
    separators = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(separator)))
    if quoted:
        in_cells = frame.select(pl.col(pl.String).str.count_matches(separator, literal=True).sum())
        separators -= sum(cells[0] for cells in in_cells)
    cells = frame[:, kept]
    values_left_out = len(kept) < width and sum(frame.count().row(0)) > sum(cells.count().row(0))
    if separators != frame.height * (width - 1) or values_left_out:
        return None
    cells.columns = positions(len(kept))
    return cells


def _read_irregular(
    block: str, rest: BinaryIO, separator: str, kept: list[int], line: int
) -> pl.DataFrame:
    """Row by row, marking those of the wrong shape. A quoted cell may run on into `rest`."""
    text = io.StringIO(block)
    quote_left_open = False

    def lines() -> Iterator[str]:
        nonlocal quote_left_open
        yield from text
        yield from _lines(rest)
        quote_left_open = True

    rows: list[list[str]] = []
    try:
        for row in _split(lines(), separator):
            if quote_left_open:
                raise csv.Error
            rows.append(row)
            if text.tell() == len(block):
                break
    except csv.Error:
        raise open_quote(f"on line {line + len(rows):,}") from None
    left_out = sorted(set(range(kept[-1])).difference(kept))
    columns = {
        name: [row[position] or None if position < len(row) else None for row in rows]
        for name, position in zip(positions(len(kept)), kept, strict=True)
    }
    columns[FLAW] = [_flaw(row, kept[-1] + 1, left_out) for row in rows]
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def _flaw(row: list[str], width: int, left_out: list[int]) -> str | None:
    if len(row) < width:
        remedy = "Complete the row or remove it"
    elif "".join(row[width:]).strip():
        remedy = "Put quotes around a cell that holds the separator"
    elif any(row[position].strip() for position in left_out):
        return "It has a value in a column with no name. Name the column in the header."
    else:
        return None
    return f"The header has {width} cells and this row has {len(row)}. {remedy}."

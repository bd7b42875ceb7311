"""From a column of cells to references, and from those to the buckets of `references`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl

from wscore.errors import Fault, Invalid, listing
from wscore.limits import MAX_FAULTS, MAX_NAME_LENGTH
from wscore.server.db.bulk import insert_rows
from wscore.server.db.database import Database
from wscore.server.db.pacing import ROW_BYTES, Pace
from wscore.server.record.references import BUCKETS
from wscore.tabular.labels import match_key
from wscore.tabular.source import fits_in_a_cell

# A larger file is indexed in several parts, so that memory does not grow with it.
_ROWS_IN_A_PART = 2_000_000
# A float may have lost the last digits of a longer number.
_LARGEST_WHOLE: dict[Any, int] = {pl.Float32: 2**24, pl.Float64: 2**53}


def position_of(names: Sequence[str], column: str, option: str) -> str:
    """What a file's chunks call the column that `option` names, in any letter case."""
    keys = list(map(match_key, names))
    if match_key(column) not in keys:
        message = (
            f"The file has no column {listing([column])}. Set `{option}` to one of "
            f"{listing(names)}."
        )
        raise Invalid.at(option, message, code="unknown_column")
    return str(keys.index(match_key(column)))


def of_cells(cells: pl.Series, column: str, first_row: int = 1) -> pl.Series:
    """Text without spaces around it, and null where a row has no reference."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        largest = _LARGEST_WHOLE.get(type(cells.dtype), 0)
        _refuse((cells != cells.floor()) | (cells.abs() >= largest), column, first_row)
        cells = cells.cast(pl.Int64)
    elif cells.dtype == pl.Boolean or not fits_in_a_cell(cells.dtype):
        _refuse(cells.is_not_null(), column, first_row)
        cells = pl.repeat(None, len(cells), eager=True)
    texts = cells.cast(pl.String).str.strip_chars().alias("reference")
    unfit = (texts.str.len_chars() > MAX_NAME_LENGTH) | texts.str.contains(r"[\x00-\x1f]")
    _refuse(unfit, column, first_row)
    return texts.replace("", None)


def of_values(values: Sequence[Any], column: str) -> pl.Series:
    """The same for JSON's values, whose types may be mixed."""
    texts = [str(int(value)) if _is_whole(value) else value for value in values]
    _refuse(
        pl.Series([not isinstance(text, str | None) for text in texts], dtype=pl.Boolean), column, 1
    )
    return of_cells(pl.Series(texts, dtype=pl.String), column)


def _is_whole(value: Any) -> bool:
    if type(value) is float:
        return value.is_integer() and abs(value) < _LARGEST_WHOLE[pl.Float64]
    return type(value) is int


def _refuse(unfit: pl.Series, column: str, first_row: int) -> None:
    if unfit.any():
        message = (
            f"A reference in {listing([column])} must be a whole number, or one line of text of up "
            f"to {MAX_NAME_LENGTH} characters. Send a number of over 15 digits as text."
        )
        rows = unfit.arg_true().head(MAX_FAULTS)
        faults = [Fault(message, column, first_row + row) for row in rows]
        raise Invalid(f"Row {faults[0].row}: {message}", errors=faults)


class Index:
    """A decision's references, which wait on disk until all its rows are scored."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._rows = folder, 0
        self._parts: dict[int, list[Path]] = defaultdict(list)

    def add(self, references: pl.Series) -> None:
        """Add the references of the next rows."""
        named = references.to_frame("reference").with_row_index("row", self._rows + 1).drop_nulls()
        # The hash that polars has may change from one of its versions to the next.
        encoded = named["reference"].cast(pl.Binary).to_list()
        hashes = np.fromiter(map(crc32, encoded), np.uint32, len(encoded))
        line = pl.concat_str("reference", "row", separator="\t")
        if encoded:
            path = self._folder / f"references-{self._rows}"
            named.select(bucket=hashes % BUCKETS, line=line).write_ipc(path)
            self._parts[self._rows // _ROWS_IN_A_PART].append(path)
        self._rows += len(references)

    def write(self, db: Database, blob_id: str) -> None:
        """For a blob that no decision has claimed yet."""
        pace, buckets = Pace(db), self._buckets(blob_id)
        for first in buckets:
            step, room = [first], pace.step_bytes
            while (room := room - ROW_BYTES - len(step[-1][-1])) > 0 and (
                more := next(buckets, None)
            ):
                step.append(more)
            with pace.step(), db.read() as connection:
                insert_rows(connection, "reference_buckets (blob_id, part, bucket, entries)", step)

    def _buckets(self, blob_id: str) -> Iterator[tuple[str, int, int, bytes]]:
        entries = pl.col("line").str.join("\n").cast(pl.Binary)
        for number, paths in self._parts.items():
            buckets = pl.concat(map(pl.read_ipc, paths)).group_by("bucket").agg(entries)
            for bucket, lines in buckets.sort("bucket").iter_rows():
                yield blob_id, number, bucket, lines

"""From a column of cells to references, and from those to the buckets of `references`."""

from collections.abc import Iterable, Iterator, Sequence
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
from wscore.server.decisions.references import BUCKETS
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


class Spool:
    """References that wait on disk while their file is scored."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: list[Path] = []

    def add(self, references: pl.Series) -> None:
        self._paths.append(self._folder / f"references-{len(self._paths)}")
        references.to_frame().write_ipc(self._paths[-1])

    def __iter__(self) -> Iterator[pl.Series]:
        return (pl.read_ipc(path).to_series() for path in self._paths)


def write(db: Database, blob_id: str, references: Iterable[pl.Series]) -> None:
    """Index the rows of a blob that no decision has claimed yet. `references` is in row order."""
    pace = Pace(db)
    buckets: Iterator[tuple[Any, ...]] = (
        (blob_id, number, *bucket)
        for number, part in enumerate(_parts(references))
        for bucket in _buckets(part).iter_rows()
    )
    for first in buckets:
        step, room = [first], pace.step_bytes
        while (room := room - ROW_BYTES - len(step[-1][-1])) > 0 and (more := next(buckets, None)):
            step.append(more)
        with pace.step(), db.read() as connection:
            insert_rows(connection, "reference_buckets (blob_id, part, bucket, entries)", step)


def _parts(references: Iterable[pl.Series]) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    done = 0
    for some in references:
        held.append(some.to_frame("reference").with_row_index("row", done + 1).drop_nulls())
        done += len(some)
        if sum(map(len, held)) >= _ROWS_IN_A_PART:
            yield pl.concat(held)
            held = []
    if held:
        yield pl.concat(held)


def _buckets(part: pl.DataFrame) -> pl.DataFrame:
    # The hash that polars has may change from one of its versions to the next.
    encoded = part["reference"].cast(pl.Binary).to_list()
    hashes = np.fromiter(map(crc32, encoded), np.uint32, len(encoded))
    lines = part.select(
        bucket=hashes % BUCKETS, line=pl.concat_str("reference", "row", separator="\t")
    )
    return (
        lines.group_by("bucket").agg(pl.col("line").str.join("\n").cast(pl.Binary)).sort("bucket")
    )

"""A table from JSON rows, where each value already has a type."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import polars as pl

from wscore.errors import Invalid, TooLarge, listing
from wscore.limits import MAX_MAGNITUDE
from wscore.tabular.dates import date_formats, looks_like_dates
from wscore.tabular.inference import cleaned
from wscore.tabular.labels import label_of, match_key
from wscore.tabular.options import ColumnType
from wscore.tabular.source import MAX_CELLS_IN_MEMORY, column_names, sliced
from wscore.tabular.summary import ColumnSummarizer
from wscore.tabular.table import Table


def table_from_rows(rows: Sequence[Mapping[str, Any]]) -> Table:
    """An absent field is a gap. Fields match in any letter case."""
    fields = _fields(rows)
    names = column_names(list(fields))
    series = [_series(name, values) for name, values in zip(names, fields.values(), strict=True)]
    frame = pl.DataFrame(dict(zip(names, series, strict=True)))
    columns = []
    for cells in frame:
        kind: ColumnType = "number" if cells.dtype == pl.Float64 else "text"
        tally = ColumnSummarizer(cells.name, "date" if cells.dtype == pl.Datetime else kind)
        tally.add(cells)
        columns.append(tally.column())

    def chunks(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (chunk[list(wanted)] for chunk, _ in sliced(frame))

    digest = hashlib.sha256(frame.write_csv().encode()).hexdigest()
    return Table(columns, frame.height, chunks, digest)


def _fields(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    spellings: dict[str, list[str]] = {}
    for field in dict.fromkeys(chain.from_iterable(rows)):
        spellings.setdefault(match_key(field), []).append(field)
    if not spellings:
        raise Invalid.at("rows", "`rows` holds no values. Send at least one row.", code="no_rows")
    if len(rows) * len(spellings) > MAX_CELLS_IN_MEMORY:
        raise TooLarge(f"`rows` spans more than {MAX_CELLS_IN_MEMORY:,} cells. Upload a file.")
    fields = {}
    for name, *others in spellings.values():
        values = fields[name] = [row.get(name) for row in rows]
        if not others:
            continue
        for index, row in enumerate(rows):
            given = row.keys() & {name, *others}
            if len(given) > 1:
                message = f"Row {index + 1} has {listing(sorted(given))}. Rename all but one."
                raise Invalid.at(name, message, row=index + 1, code="bad_header")
            values[index] = row[given.pop()] if given else None
    return fields


def _series(name: str, values: list[Any]) -> pl.Series:
    """Numbers, unless most values are text or true and false."""
    kinds = Counter(map(type, values))
    is_number = kinds[int] + kinds[float] >= kinds[str] + kinds[bool]
    for row, value in enumerate(values, 1):
        if type(value) in (int, float):
            fits = abs(value) <= MAX_MAGNITUDE
        else:
            fits = value is None or (not is_number and type(value) in (str, bool))
        if not fits:
            remedy = f"a number within ±{MAX_MAGNITUDE:g}" if is_number else "text"
            shown = str(value).lower() if type(value) is bool else value
            message = f"Row {row}: {listing([name])} is {listing([shown])}. Give {remedy} or null."
            raise Invalid.at(name, message, row=row, code="bad_value")
    if is_number:
        return pl.Series(
            [None if value is None else float(value) for value in values], dtype=pl.Float64
        )
    try:
        labels = [None if value is None else label_of(value) for value in values]
        text = cleaned(pl.Series(labels, dtype=pl.String), {""})
    except UnicodeError:
        raise Invalid.at(name, f"{listing([name])} holds text that is not Unicode.") from None
    if looks_like_dates(present := text.drop_nulls()):
        dates = date_formats(present, None).parse(text)
        if dates.count() == len(present):
            return dates
    return text

"""A table from JSON rows, where each value already has a type."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import polars as pl

from wscore.errors import Invalid, TooLarge, listing
from wscore.limits import MAX_MAGNITUDE
from wscore.tabular.dates import READ_DAY_FIRST, date_formats, looks_like_dates
from wscore.tabular.identifiers import with_identifiers
from wscore.tabular.inference import are_bands, cleaned
from wscore.tabular.labels import label_of, match_key, numbers_among
from wscore.tabular.options import ColumnType
from wscore.tabular.source import MAX_CELLS_IN_MEMORY, column_names, sliced
from wscore.tabular.summary import ColumnSummarizer
from wscore.tabular.table import Column, Table

Rows = Sequence[Mapping[str, Any]]


def table_from_rows(rows: Rows, as_sent: Iterable[str] = ()) -> Table:
    """An absent field is a gap. Fields match in any letter case.

    The fields in `as_sent` are a model's inputs. They stay Python objects, for the model to check,
    and then so does any other field whose values have no one type.
    """
    fields, untyped = _fields(rows), set(map(match_key, as_sent))
    series, columns, notes = {}, [], list[str]()
    for name, values in zip(column_names(list(fields)), fields.values(), strict=True):
        try:
            cells = None if match_key(name) in untyped else _series(name, values, notes)
        except Invalid:
            if not untyped:
                raise
            cells = None
        if cells is None:
            series[name] = pl.Series(values, dtype=pl.Object)
            columns.append(Column(name=name, type="text", missing=values.count(None)))
            continue
        kind: ColumnType = "number" if cells.dtype == pl.Float64 else "text"
        summarizer = ColumnSummarizer(name, "date" if cells.dtype == pl.Datetime else kind)
        summarizer.add(cells)
        series[name] = cells
        columns.append(summarizer.column())
    frame = pl.DataFrame(series)

    def chunks(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (chunk[list(wanted)] for chunk, _ in sliced(frame))

    if untyped:
        return Table(columns, frame.height, chunks, sha256="")
    digest = hashlib.sha256(frame.write_csv().encode()).hexdigest()
    return with_identifiers(Table(columns, frame.height, chunks, digest, notes))


def _fields(rows: Rows) -> dict[str, list[Any]]:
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


def _series(name: str, values: list[Any], notes: list[str]) -> pl.Series:
    """Numbers, unless most values are text or true and false."""
    kinds = Counter(map(type, values))
    is_number = kinds[int] + kinds[float] >= kinds[str] + kinds[bool]
    if is_number and kinds[str]:
        texts = Counter(value for value in values if type(value) is str)
        numbers = {value for value in values if type(value) in (int, float)}
        is_number = bool(numbers_among(texts)) or not are_bands(texts, len(numbers))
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
        spelling = date_formats(present, None)
        if (dates := spelling.parse(text)).count() == len(present):
            if spelling.ambiguous:
                notes.append(f"{listing([name])}: {READ_DAY_FIRST}")
            return dates
    return text

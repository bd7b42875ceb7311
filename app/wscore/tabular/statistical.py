"""SPSS, SAS and Stata files, with their value labels, missing values and dates."""

import math
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

import polars as pl
import pyreadstat

from wscore.errors import listing
from wscore.tabular.labels import label_of, match_key, numbers_among
from wscore.tabular.options import ColumnType, Layout, ReadOptions
from wscore.tabular.source import (
    MAX_CELLS_IN_MEMORY,
    Declared,
    Source,
    check_fits_in_memory,
    column_names,
    damaged,
    positions,
    sliced,
    wrong_encoding,
)

Format = Literal["sav", "dta", "sas7bdat", "xpt"]

_READERS: dict[Format, Callable[..., Any]] = {
    "sav": partial(pyreadstat.read_sav, user_missing=True),
    "dta": pyreadstat.read_dta,
    "sas7bdat": pyreadstat.read_sas7bdat,
    "xpt": pyreadstat.read_xport,
}
# pyreadstat knows only the commonest display formats of dates, each at a few widths.
_TIME_FORMAT = re.compile(r"DATETIME|DATEAMPM|YMDHMS|[EB]8601D[TNZ]|NLDATM|DT[DMWY]|%t[cC]")
_DATE_FORMAT = re.compile(
    r"[AEJS]?DATE|MOYR|QYR|WKYR|DDMMYY|MMDDYY|YY[MQ]|MMYY|MONYY|JULIAN|WEEKDAT|WORDDAT|NLDATE"
    r"|EURDF|[EB]8601DA|IS8601DA|%-?t?d"
)
# Stata counts these periods from 1960, so many to a year.
_STATA_PERIODS = {"%th": 2, "%tq": 4, "%tm": 12, "%tw": 52}


def open_statistical(path: Path, format: Format, options: ReadOptions) -> Source:
    frame, meta = _load(path, format, options.encoding)
    types = {match_key(name): kind for name, kind in options.types.items()}
    weight = _weight_position(path, meta) if format == "sav" else None
    columns, declared, labelled = {}, {}, []
    for at, name, cells in zip(positions(frame.width), frame.columns, frame, strict=True):
        shown, labels = meta.original_variable_types.get(name) or "", meta.variable_value_labels
        cells, codes = _without_missing(cells.alias(at), meta.missing_ranges.get(name, []))
        if shown[:3] in _STATA_PERIODS:
            cells = _stata_dates(cells, _STATA_PERIODS[shown[:3]])
        elif texts := _labels(cells, labels.get(name, {}), types.get(match_key(name))):
            cells = cells.replace_strict(texts, return_dtype=pl.String)
            labelled.append(name)
        elif meta.readstat_variable_types[name] == "float" and cells.dtype.is_float():
            cells = cells.cast(pl.Float32)
        columns[at] = cells
        declared[at] = Declared(
            is_percent=shown.startswith("PERCENT"), is_weight=at == weight, gaps=codes
        )
    notes = [f"Value labels replace the codes of {listing(labelled)}."] if labelled else []
    if weight is not None:
        notes.append(
            f"{listing([frame.columns[int(weight)]])} is the file's weight. Training weights the "
            "rows by it, unless it is in `ignore` or `features`."
        )
    names, frame = column_names(frame.columns), pl.DataFrame(columns)
    return Source(names, lambda: sliced(frame), Layout(format=format), notes, declared)


def _load(path: Path, format: Format, encoding: str | None) -> tuple[pl.DataFrame, Any]:
    read = partial(_READERS[format], path, encoding=encoding)
    try:
        _, meta = read(metadataonly=True, output_format="dict")
        width = meta.number_columns or 1
        check_fits_in_memory(meta.number_rows or 0, width)
        shown = set(filter(None, meta.original_variable_types.values()))
        times = set(filter(_TIME_FORMAT.match, shown))
        frame, meta = read(
            # Some writers leave the number of rows out.
            row_limit=MAX_CELLS_IN_MEMORY // width + 1,
            extra_datetime_formats=list(times),
            extra_date_formats=list(filter(_DATE_FORMAT.match, shown - times)),
            output_format="polars",
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        is_encoding = re.search("encoding|character set", str(error))
        raise wrong_encoding(encoding or "what it declares") if is_encoding else damaged() from None
    check_fits_in_memory(*frame.shape)
    return frame, meta


def _weight_position(path: Path, meta: Any) -> str | None:
    """SPSS's header names the weight by its place among 8-byte slots, which pyreadstat omits."""
    with path.open("rb") as file:
        header = file.read(80)
    slot = int.from_bytes(header[76:80], "little" if header[64] else "big")

    def slots(width: int) -> int:
        # A text of over 255 bytes is kept in pieces of 252, each padded to 256.
        whole_pieces = (width - 1) // 252 if width > 255 else 0
        return 32 * whole_pieces + math.ceil((width - 252 * whole_pieces) / 8)

    widths = (meta.variable_storage_width[name] for name in meta.column_names)
    starts = list(accumulate(map(slots, widths), initial=1))[:-1]
    return str(starts.index(slot)) if slot in starts else None


def _without_missing(cells: pl.Series, ranges: list[dict[str, Any]]) -> tuple[pl.Series, list[str]]:
    """The cells without SPSS's user-missing values, and the codes among those."""
    codes = set()
    for low, high in ((each["lo"], each["hi"]) for each in ranges):
        is_missing = ((cells >= low) & (cells <= high)).fill_null(False)
        codes |= {low} if low == high else set(cells.filter(is_missing).unique().head(100))
        cells = cells.clone().scatter(is_missing.arg_true(), None)
    return cells, [] if cells.dtype.is_temporal() else sorted(map(label_of, codes))


def _stata_dates(periods: pl.Series, in_a_year: int) -> pl.Series:
    count = pl.lit(periods).cast(pl.Int64, strict=False)
    years, rest = 1960 + count // in_a_year, count % in_a_year
    if in_a_year == 52:
        return pl.select(pl.date(years, 1, 1) + pl.duration(weeks=rest)).to_series()
    return pl.select(pl.date(years, 1 + rest * 12 // in_a_year, 1)).to_series()


def _labels(cells: pl.Series, labels: dict[Any, str], kind: ColumnType | None) -> dict[Any, str]:
    """Each code's text, where every code has a label; `kind` decides otherwise."""
    if not labels or cells.dtype.is_temporal():
        return {}
    # Labels such as 12 and 24 for the codes 1 and 2 are the numbers that a model learns.
    if kind not in (None, "text") and len(numbers_among(labels.values())) < len(labels):
        return {}
    codes = cells.drop_nulls().unique().to_list()
    # A label on some values only, such as 0 for "none", marks a measurement.
    if kind != "text" and not all(code in labels or code == "" for code in codes):
        return {}
    uses = Counter(map(match_key, labels.values()))
    distinct = {
        code: label if uses[match_key(label)] == 1 else f"{label} ({label_of(code)})"
        for code, label in labels.items()
        if label
    }
    return {code: distinct.get(code) or label_of(code) for code in codes}

"""SPSS .sav files, with their value labels and missing values."""

from pathlib import Path

import polars as pl
import pyreadstat

from wscore.errors import listing
from wscore.tabular.labels import label_of, match_key
from wscore.tabular.options import Layout, ReadOptions
from wscore.tabular.source import (
    MAX_CELLS_IN_MEMORY,
    Source,
    check_fits_in_memory,
    column_names,
    damaged,
    positions,
    sliced,
)


def open_spss(path: Path, options: ReadOptions) -> Source:
    """Codes give way to labels where every value has one; `types` decides otherwise."""
    try:
        _, meta = pyreadstat.read_sav(path, metadataonly=True, output_format="dict")
        width = meta.number_columns or 1
        check_fits_in_memory(meta.number_rows or 0, width)
        # Some writers leave the number of rows out.
        most_rows = MAX_CELLS_IN_MEMORY // width + 1
        frame, meta = pyreadstat.read_sav(
            path, encoding=options.encoding, row_limit=most_rows, output_format="polars"
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        raise damaged() from None
    check_fits_in_memory(*frame.shape)
    names = frame.columns
    frame.columns = positions(frame.width)
    types = {match_key(name): kind for name, kind in options.types.items()}
    labelled = []
    for name, cells in zip(names, frame.get_columns(), strict=True):
        labels = meta.variable_value_labels.get(name)
        kind = types.get(match_key(name))
        if not labels or kind not in (None, "text") or cells.dtype.is_temporal():
            continue
        codes = cells.drop_nulls().unique().to_list()
        # A label on some values only, such as 0 for "none", marks a measurement.
        if kind == "text" or all(code in labels or code == "" for code in codes):
            texts = {code: labels.get(code) or label_of(code) for code in codes}
            frame = frame.with_columns(cells.replace_strict(texts, return_dtype=pl.String))
            labelled.append(name)
    notes = [f"Value labels replace the codes of {listing(labelled)}."] if labelled else []
    return Source(column_names(names), lambda: sliced(frame), Layout(format="sav"), notes)

"""Which columns are clustered, and how they become numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wscore.clustering.options import ClusteringOptions
from wscore.errors import Invalid, TooLarge, listing
from wscore.limits import MAX_TERMS
from wscore.model.features import Feature
from wscore.model.frame_inputs import raw_matrix
from wscore.stats.arrays import Floats
from wscore.tabular.table import Column, Table
from wscore.training.columns import check_input, feature_of, reason_to_drop


@dataclass(frozen=True)
class ChosenColumns:
    features: list[Feature]
    label: str | None
    notes: list[str]


def choose_inputs(table: Table, options: ClusteringOptions) -> ChosenColumns:
    def named(option: str) -> dict[str, Column]:
        columns = [table.column(name, option) for name in getattr(options, option) or []]
        return {column.name: column for column in columns}

    asked, ignored, coded = named("features"), named("ignore"), named("categorical")
    label = options.label and table.column(options.label, "label").name
    columns = [
        column
        for column in asked.values() or table.columns
        if column.name not in ignored and (asked or column.name != label)
    ]
    notes = []
    names = [column for column in columns if _names_rows(column, table.row_count)]
    if len(names) == 1 and not (label or asked or names[0].name in coded):
        columns.remove(names[0])
        label = names[0].name
        notes.append(f"Took {listing([label])} as the `label`: it names the rows.")

    features = []
    for column in columns:
        if reason := reason_to_drop(column, table.row_count, column.name in asked):
            notes.append(f"Dropped {listing([column.name])}: {reason}.")
            continue
        features.append(feature := feature_of(column, coded=column.name in coded))
        check_input(column, feature, table.row_count, coded=column.name in coded)
        notes += _treatment(column, feature)
    if not features:
        message = " ".join(["No column is left to cluster on.", *notes[:20], "Add one."])
        raise Invalid.at("features", message, code="no_features")
    if (count := len(terms_of(features))) > MAX_TERMS:
        raise TooLarge(
            f"With one for each level of a category there are {count:,} columns, over the limit "
            f"of {MAX_TERMS:,}. Put some in `ignore`, or group their levels."
        )
    return ChosenColumns(features, label, notes)


def _names_rows(column: Column, rows: int) -> bool:
    distinct = column.levels is None or len(column.levels) == rows - column.missing > 1
    return column.type == "text" and distinct


def _treatment(column: Column, feature: Feature) -> list[str]:
    name = listing([column.name])
    if feature.levels:
        gaps = f", and one for its {column.missing} gaps" if column.missing else ""
        return [f"{name} is a category: it has a 0/1 column for each level{gaps}."]
    if column.low == column.high:
        return [f"{name} is constant, so it parts no rows."]
    if column.missing:
        return [f"The {column.missing} gaps in {name} are filled with the mean, {column.mean:.6g}."]
    return []


def terms_of(features: Sequence[Feature]) -> list[tuple[str, bool]]:
    """The name of each column of the matrix, and whether it is numeric rather than 0/1."""
    terms = []
    for feature in features:
        if feature.levels:
            levels = feature.levels + ["(missing)"] * feature.nullable
            terms += [(f"{feature.name}={level}", False) for level in levels]
        else:
            terms.append((feature.name, True))
    return terms


def matrix_of(table: Table, features: Sequence[Feature], columns: Sequence[str]) -> Floats:
    """(rows, terms) from the named columns of the table. A gap in a number stays NaN."""
    matrix, done = np.empty((table.row_count, len(terms_of(features)))), 0
    for frame in table.chunks(columns):
        raw, faults = raw_matrix(frame, features, done + 1)
        if faults:
            raise Invalid(f"Row {faults[0].row}: {faults[0].message}", errors=faults)
        matrix[done : done + len(raw)] = _spread_levels(raw, features)
        done += len(raw)
    return matrix


def _spread_levels(raw: Floats, features: Sequence[Feature]) -> Floats:
    if not any(feature.levels for feature in features):
        return raw
    blocks = []
    for feature, values in zip(features, raw.T, strict=True):
        if count := len(feature.levels or []):
            codes = np.nan_to_num(values, nan=count)
            blocks.append(codes[:, None] == np.arange(count + feature.nullable))
        else:
            blocks.append(values)
    return np.column_stack(blocks).astype(np.float64)

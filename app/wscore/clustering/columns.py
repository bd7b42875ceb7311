"""Which columns are clustered, and how they become numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wscore.clustering.options import ClusteringOptions
from wscore.errors import Invalid, TooLarge, listing
from wscore.limits import MAX_TERMS
from wscore.model.features import Feature
from wscore.model.frame_inputs import raw_matrix
from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.plan import Transform
from wscore.tabular.table import Column, Table
from wscore.training.columns import check_input, feature_of, reason_to_drop


@dataclass(frozen=True)
class ChosenColumns:
    features: list[Feature]
    profile: list[Feature]
    transforms: dict[str, Transform]
    label: str | None
    notes: list[str]


@dataclass(frozen=True)
class Term:
    """A column of the matrix: a number, or a 0/1 column of a category."""

    name: str
    feature: int
    is_number: bool
    marks_gaps: bool = False


def choose_inputs(table: Table, options: ClusteringOptions) -> ChosenColumns:
    def named(option: str) -> dict[str, Column]:
        columns = [table.column(name, option) for name in getattr(options, option) or []]
        return {column.name: column for column in columns}

    asked, ignored, coded, described = map(named, ("features", "ignore", "categorical", "profile"))
    label = options.label and table.column(options.label, "label").name
    columns = [
        column
        for column in asked.values() or table.columns
        if column.name not in ignored | described and (asked or column.name != label)
    ]
    names = [column for column in columns if _names_rows(column, table.row_count)]
    if len(names) == 1 and not (label or asked or names[0].name in coded):
        columns.remove(names[0])

    def checked(column: Column) -> Feature:
        feature = feature_of(column, coded=column.name in coded)
        check_input(column, feature, table.row_count, coded=column.name in coded)
        return feature

    features, notes, dropped = [], [], {}
    for column in columns:
        if reason := reason_to_drop(column, table.row_count, column.name in asked | coded):
            dropped[column.name] = f"Dropped {listing([column.name])}: {reason}."
        else:
            features.append(feature := checked(column))
            notes += _treatment(column, feature)
    if not features:
        message = " ".join(
            ["No column is left to cluster on.", *list(dropped.values())[:20], "Add one."]
        )
        raise Invalid.at("features", message, code="no_features")
    for column in described.values():
        if reason := reason_to_drop(column, table.row_count, True):
            message = f"{listing([column.name])} cannot be in `profile`: {reason}."
            raise Invalid.at("profile", message)
    profile = [checked(column) for column in described.values()]
    if (count := len(terms_of(features + profile))) > MAX_TERMS:
        raise TooLarge(
            f"With one for each level of a category there are {count:,} columns, over the limit "
            f"of {MAX_TERMS:,}. Put some in `ignore`, or group their levels."
        )
    if not label and (label := _own_label(table, features + profile)):
        dropped[label] = f"Took {listing([label])} as the `label`: it names the rows."
    notes = [*dropped.values(), *notes]
    return ChosenColumns(features, profile, _transforms(table, options, features), label, notes)


def _own_label(table: Table, used: Sequence[Feature]) -> str | None:
    """The column that names rows: of those with no other role, one of names or of identifiers."""
    taken = {feature.name for feature in used}
    spare = [column for column in table.columns if column.name not in taken]
    names = [column for column in spare if _names_rows(column, table.row_count)]
    identifiers = [column for column in spare if column.identifier]
    return next((column.name for column in names + identifiers), None)


def _transforms(
    table: Table, options: ClusteringOptions, features: Sequence[Feature]
) -> dict[str, Transform]:
    numbers = [feature.name for feature in features if not feature.levels]
    if not isinstance(options.transform, dict):
        return dict.fromkeys(numbers, options.transform) if options.transform else {}
    asked = {table.column(name, "transform").name: how for name, how in options.transform.items()}
    if others := [name for name in asked if name not in numbers]:
        message = f"`transform` names {listing(others)}, but takes only numbers that are clustered."
        raise Invalid.at("transform", f"{message} Take that out.")
    return asked


def _names_rows(column: Column, rows: int) -> bool:
    distinct = column.levels is None or len(column.levels) == rows - column.missing > 1
    return column.type == "text" and distinct


def _treatment(column: Column, feature: Feature) -> list[str]:
    name = listing([column.name])
    if len(feature.levels or []) == 2:
        return [filled_gaps(column.name, column.missing) + "."] if column.missing else []
    if feature.levels:
        gaps = f", and one for its gaps ({column.missing:,} in all)" if column.missing else ""
        return [f"{name} is a category: it has a 0/1 column for each level{gaps}."]
    if column.low == column.high:
        return [f"{name} is constant, so it parts no rows."]
    return []


def filled_gaps(name: str, count: int) -> str:
    """The start of a note."""
    if count == 1:
        return f"The gap in {listing([name])} is filled with the mean"
    return f"The {count:,} gaps in {listing([name])} are filled with the mean"


def terms_of(features: Sequence[Feature]) -> list[Term]:
    terms = []
    for index, feature in enumerate(features):
        if feature.levels:
            terms += [Term(f"{feature.name}={level}", index, False) for level in feature.levels]
            terms += [Term(f"{feature.name}=(missing)", index, False, True)] * feature.nullable
        else:
            terms.append(Term(feature.name, index, True))
    return terms


def unmirrored_terms(features: Sequence[Feature]) -> Ints:
    """The places of all terms but the first level of each flag, which only mirrors the second."""
    owners = [term.feature for term in terms_of(features)]
    flags = [j for j, feature in enumerate(features) if len(feature.levels or []) == 2]
    return np.delete(np.arange(len(owners)), [owners.index(flag) for flag in flags])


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

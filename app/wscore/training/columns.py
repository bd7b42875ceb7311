"""The part that each column of a table plays in training."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from functools import partial, reduce
from itertools import repeat
from operator import and_

import numpy as np
import polars as pl

from wscore.errors import Invalid, listing
from wscore.limits import MAX_CLASSES, MAX_LEVELS
from wscore.model.credit.groups import MAX_GROUPS
from wscore.model.features import Feature
from wscore.stats.arrays import Ints
from wscore.tabular.dask_map import map_table
from wscore.tabular.labels import match_key
from wscore.tabular.summary import summarised
from wscore.tabular.table import ChangedChunks, Column, Table
from wscore.training.holdout import split_of
from wscore.training.options import TrainingOptions, class_order

Condition = Callable[[pl.Series], pl.Series]

# Below this, the squares of a column's spread underflow.
_LEAST_RANGE = 1e-100
# A class of one row, or one spelled like another, is a typo when outnumbered this many times.
_TYPO_ODDS = 50


@dataclasses.dataclass(frozen=True)
class Roles:
    features: list[Feature]  # Those that can be no input are marked unused.
    classes: list[str]
    target: str
    weights: str | None
    protected: list[Feature]
    notes: list[str]

    @property
    def inputs(self) -> list[Feature]:
        return [feature for feature in self.features if feature.used]

    @property
    def columns(self) -> list[str]:
        """All that a fit reads."""
        names = [*(feature.name for feature in self.inputs), self.target, self.weights]
        return [name for name in names if name is not None]


def weight_column(table: Table, name: str | None) -> Column | None:
    if name is None:
        return None
    column = table.column(name, "weights")
    if column.low is None or column.low < 0 or column.missing or not column.high:
        message = f"{listing([column.name])} must be 0 or more in every row, and above 0 in some."
        raise Invalid.at("weights", f"The weight {message}")
    return column


def with_saved_weight(table: Table, options: TrainingOptions) -> TrainingOptions:
    """A file's own weight is the default for `weights`, unless it is given another part."""
    parts = (options.target, *options.ignore, *options.categorical, *(options.features or []))
    taken = set(map(match_key, parts))
    saved = (c.name for c in table.columns if c.is_weight and match_key(c.name) not in taken)
    name = None if options.weights else next(saved, None)
    return options.model_copy(update={"weights": name}) if name else options


def labelled(table: Table, options: TrainingOptions) -> Table:
    """The rows to train on, summarised afresh so that the other rows affect nothing."""
    if not (conditions := _conditions(table, options)):
        return table
    chunks = ChangedChunks(table.chunks, partial(_kept, conditions), list(conditions))
    return summarised(table, table.columns, chunks)


def row_numbers(table: Table, options: TrainingOptions, positions: Ints) -> Ints:
    """The table's row numbers, from 1, of these positions among its `labelled` rows."""
    if not (conditions := _conditions(table, options)):
        return positions + 1
    kept = pl.concat(map_table(repeat(partial(_is_kept, conditions)), table, list(conditions)))
    return kept.arg_true().gather(positions).to_numpy().astype(np.int64) + 1


def _kept(conditions: dict[str, Condition], frame: pl.DataFrame) -> pl.DataFrame:
    return frame.filter(_is_kept(conditions, frame))


def _is_kept(conditions: dict[str, Condition], frame: pl.DataFrame) -> pl.Series:
    return reduce(and_, (keep(frame[name]) for name, keep in conditions.items()))


def _conditions(table: Table, options: TrainingOptions) -> dict[str, Condition]:
    """What a row must satisfy to be trained on, by column."""
    target, weights = table.column(options.target, "target"), weight_column(table, options.weights)
    conditions: dict[str, Condition] = {}
    if target.missing:
        conditions[target.name] = pl.Series.is_not_null
    if weights is not None and weights.low == 0:
        conditions[weights.name] = lambda cells: cells > 0
    if options.holdout:
        split = split_of(table, options.holdout)
        conditions[split.column] = split.before
    return conditions


def named_columns(table: Table, options: TrainingOptions) -> list[dict[str, Column]]:
    """The columns in `features`, `ignore`, `categorical` and `protected`, which must all exist."""
    table.column(options.target, "target")
    found = []
    for option in ("features", "ignore", "categorical", "protected"):
        columns = [table.column(name, option) for name in getattr(options, option) or []]
        found.append({column.name: column for column in columns})
    return found


def assign_roles(table: Table, options: TrainingOptions) -> Roles:
    target = table.column(options.target, "target")
    weights = options.weights and table.column(options.weights, "weights").name
    asked, ignored, coded, protected = named_columns(table, options)
    if target.name in (weights, *asked, *protected):
        message = f"{listing([target.name])} is the target, so it can play no other part."
        raise Invalid.at("target", f"{message} Take it out of the other options.")
    classes = _classes(target, options)

    timeline = options.holdout and table.column(options.holdout.column, "holdout.column").name
    features, notes = [], []
    for column in asked.values() or table.columns:
        if column.name in (target.name, weights, *ignored):
            continue
        feature = feature_of(column, coded=column.name in coded)
        reason = "it is protected" if column.name in protected else None
        if column.name == timeline and column.type == "number" and column.name not in asked:
            reason = reason or "it marks the holdout; list it in `features` to use it"
        asked_for = column.name in asked or column.name in coded
        if reason := reason or reason_to_drop(column, table.row_count, asked_for):
            notes.append(f"Dropped {listing([column.name])}: {reason}.")
            # A protected amount keeps its range, so that an age of 999 is still referred. A code
            # does not: no applicant may be referred for belonging to a new group.
            is_amount = column.levels is None or len(column.levels) > MAX_GROUPS
            has_range = column.name in protected and is_amount
            kept = {"low", "high", "gaps", "percent"} if has_range else set()
            feature = Feature(
                **feature.model_dump(include={"name", "type", *kept}), used=False, nullable=True
            )
        else:
            check_input(column, feature, table.row_count, coded=column.name in coded)
        features.append(feature)
    if not any(feature.used for feature in features):
        message = " ".join(["No column is left to be a feature.", *notes[:20], "Add one."])
        raise Invalid.at("features", message, code="no_features")
    groups = [_protected(column, coded=name in coded) for name, column in protected.items()]
    return Roles(features, classes, target.name, weights, groups, notes)


def _classes(target: Column, options: TrainingOptions) -> list[str]:
    name = listing([target.name])
    if target.levels is None or len(target.levels) > MAX_CLASSES:
        message = f"The target {name} has over {MAX_CLASSES} distinct values, or holds dates."
        raise Invalid.at(
            "target", f"{message} Choose a column of classes.", code="too_many_classes"
        )
    if len(target.levels) < 2:
        counts = "".join(f"{listing([label])}: {rows}" for label, rows in target.levels.items())
        message = (
            f"The target {name} needs rows of at least two classes, and has {counts or 'none'}."
        )
        raise Invalid.at("target", f"{message} Add rows of another class.", code="too_few_classes")
    _check_levels(feature_of(target, coded=True))
    classes = list(target.levels)
    if not options.classes and not options.weights and len(classes) > 2:
        _refuse_typos(target.levels)
    return [classes[index] for index in class_order(options.classes or classes, classes, "classes")]


def _refuse_typos(counts: Mapping[str, int]) -> None:
    """Refuse a class that looks like a typo: under equal priors it would win many applicants."""
    letters = {label: re.sub(r"\W", "", match_key(label)) for label in counts}
    for label, rows in counts.items():
        rivals = (n for other, n in counts.items() if rows == 1 or letters[other] == letters[label])
        if max(rivals) >= _TYPO_ODDS * rows:
            raise Invalid.at(
                "target",
                f"The class {listing([label])} has only {rows} of {sum(counts.values())} rows, and "
                "looks like a typo. Correct or clear it, or list every class in `classes`.",
                code="stray_class",
            )


def feature_of(column: Column, *, coded: bool) -> Feature:
    gaps = [gap for gap in column.gaps if gap]
    feature = Feature(
        name=column.name,
        type="number",
        nullable=column.missing > 0,
        gaps=gaps,
        percent=column.percent,
    )
    if column.type == "number" and not coded:
        return feature.model_copy(update={"low": column.low, "high": column.high})
    levels = None if column.levels is None else list(column.levels)
    # Not validated yet: long texts are refused by name, and only where the column is needed.
    return feature.model_copy(update={"type": "category", "levels": levels})


def reason_to_drop(column: Column, rows: int, asked_for: bool) -> str | None:
    if column.missing == rows:
        return "it is empty"
    if column.type == "date":
        return "a date is no feature; derive a number from it, such as an age"
    if column.is_weight and not asked_for:
        return "it is the weight that the file saves"
    if column.identifier and not asked_for:
        return f"it looks like a row identifier ({column.identifier}); `features` can ask for it"
    return None


def check_input(column: Column, feature: Feature, rows: int, *, coded: bool) -> None:
    name = listing([column.name])
    if feature.type == "number":
        if 0 < (column.high or 0) - (column.low or 0) < _LEAST_RANGE:
            message = f"{name} varies by less than {_LEAST_RANGE:g}. Give it in smaller units."
            raise Invalid.at(column.name, message)
        return
    distinct = len(feature.levels or [])
    if not distinct or (not coded and distinct > min(max(rows / 2, 10), rows - 1)):
        raise Invalid.at(
            column.name,
            f"{name} has {distinct or f'over {MAX_LEVELS}'} distinct values in {rows} rows, so it "
            "looks like an identifier or free text, not a category. Add it to `ignore`, or group "
            "its values. If it should hold numbers, clear the cells that do not.",
            code="id_like_column",
        )
    _check_levels(feature)


def _check_levels(feature: Feature) -> None:
    try:
        Feature.model_validate(dict(feature))
    except ValueError:
        message = f"{listing([feature.name])} holds text too long or too odd to be a category."
        raise Invalid.at(feature.name, f"{message} Shorten it, or leave the column out.") from None


def _protected(column: Column, *, coded: bool) -> Feature:
    feature = feature_of(column, coded=coded)
    if feature.type == "category" and not feature.levels:
        message = f"{listing([column.name])} has no small set of groups to compare."
        raise Invalid.at("protected", f"{message} Group its values, or move it to `ignore`.")
    return feature

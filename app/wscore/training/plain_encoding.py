"""The plain encoding: numbers as they are, and indicators for levels and for gaps."""

from collections.abc import Sequence

import numpy as np

from wscore.errors import listing
from wscore.model.features import Feature, LevelTerm, MissingTerm, StepsTerm, Term, ValueTerm
from wscore.stats.arrays import Floats, Ints
from wscore.tabular.table import Table

# A level is rare, and gets no coefficient of its own, when it falls short of both.
RARE_ROWS = 5
RARE_SHARE = 0.01
# Whole numbers with no more distinct values than this may be codes.
_FEW_CODES = 12


def terms_from_table(features: Sequence[Feature], table: Table) -> list[Term]:
    """From the column summaries alone, with no pass over the rows."""
    columns = {column.name: column for column in table.columns}
    terms = []
    for feature in features:
        column = columns[feature.name]
        if feature.levels:
            terms += _category_terms(feature, list((column.levels or {}).values()))
        else:
            terms += _number_terms(feature, column.mean or 0, column.low or 0, column.high or 0)
    return terms


def terms_from_rows(features: Sequence[Feature], raw: Floats, rows: Ints) -> list[Term]:
    """The same from some rows of a raw matrix."""
    terms = []
    for feature, values in zip(features, raw.T, strict=True):
        if not feature.levels and not feature.nullable:
            terms += _number_terms(feature, 0, 0, 0)
            continue
        seen = values[rows]
        seen = seen[~np.isnan(seen)]
        if feature.levels:
            counts = np.bincount(seen.astype(np.int64), minlength=len(feature.levels))
            terms += _category_terms(feature, counts.tolist())
        else:
            seen = seen if len(seen) else np.zeros(1)
            terms += _number_terms(feature, seen.mean(), seen.min(), seen.max())
    return terms


def _number_terms(feature: Feature, mean: float, low: float, high: float) -> list[Term]:
    # Rounding may put the mean of equal values beside them, which would make a constant vary.
    fill = min(max(mean, low), high) if feature.nullable else None
    return [ValueTerm(name=feature.name, feature=feature.name, fill=fill), *_gap_terms(feature)]


def _category_terms(feature: Feature, rows: list[int]) -> list[Term]:
    """An indicator for each level but the reference, and one for the rare levels together."""
    name, levels = feature.name, feature.levels or []
    rare, pooled = _rare_levels(rows)
    # Rare levels that are too few even together are scored as the reference: make that typical.
    reference = rows.index(max(rows)) if any(rare) else 0
    terms: list[Term] = [
        LevelTerm(name=f"{name}={level}", feature=name, level=level)
        for index, level in enumerate(levels)
        if (index != reference or len(levels) == 1) and not rare[index]
    ]
    if pooled:
        terms.append(StepsTerm(name=f"{name}=(rare)", feature=name, values=list(map(float, rare))))
    elif not terms and not feature.nullable:
        # All merged into one level: a constant, which fitting drops by name.
        terms.append(StepsTerm(name=name, feature=name, values=[0.0] * len(levels)))
    return terms + _gap_terms(feature)


def _rare_levels(rows: list[int]) -> tuple[list[bool], bool]:
    """Which levels are rare, and whether together they have the rows for a coefficient."""
    least = min(RARE_ROWS, RARE_SHARE * sum(rows))
    rare = [count < least for count in rows]
    return rare, sum(count for count in rows if count < least) >= RARE_ROWS


def _gap_terms(feature: Feature) -> list[Term]:
    name = feature.name
    return [MissingTerm(name=f"{name}=(missing)", feature=name)] if feature.nullable else []


def plain_notes(features: Sequence[Feature], table: Table) -> list[str]:
    """What was filled or merged, and which numbers may really be codes."""
    columns = {column.name: column for column in table.columns}
    notes, codes = [], []
    for feature in features:
        column, name = columns[feature.name], listing([feature.name])
        levels = column.levels or {}
        if column.missing:
            filled = "" if feature.levels else f"are filled with the mean, {column.mean:.6g}, and "
            notes.append(f"The gaps in {name} ({column.missing} in all) {filled}get an indicator.")
        if feature.levels:
            rare, pooled = _rare_levels(list(levels.values()))
            if merged := [level for level, is_rare in zip(levels, rare, strict=True) if is_rare]:
                into = "one" if pooled else listing([max(levels, key=levels.__getitem__)])
                notes.append(f"Merged the rare levels {listing(merged)} of {name} into {into}.")
        elif 2 < len(levels) <= min(_FEW_CODES, table.row_count / 50):
            codes += [feature.name] * all(level.lstrip("-").isdigit() for level in levels)
    if codes:
        notes.append(
            f"Took {listing(codes)} as amounts, though they hold only a few whole numbers. "
            "List any that are codes in `categorical`."
        )
    return notes

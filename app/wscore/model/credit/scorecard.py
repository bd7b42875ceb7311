"""A linear model's points as a table that can be added up by hand."""

import numpy as np

from wscore.errors import Conflict
from wscore.model.credit.contributions import Contributions
from wscore.model.design import Design
from wscore.model.document import ModelDocument
from wscore.model.features import Feature, StepsTerm, Term, ValueTerm
from wscore.schema import Schema
from wscore.stats.arrays import Floats
from wscore.stats.binning_edges import GAP, bin_names


class ScorecardRow(Schema):
    feature: str
    bin: str
    """A level, a range of numbers, or "(missing)"."""
    low: float | None = None
    high: float | None = None
    """The row holds for `low` <= value < `high`; null leaves that side open."""
    points: float
    per_unit: float | None = None
    """For a number that is not binned, add `per_unit` * (value - `at`) to `points`."""
    at: float | None = None


class Conversion(Schema):
    total: float
    points: float


class Scorecard(Schema):
    """An applicant's total is `average_points` plus one row for each field."""

    average_points: float
    rows: list[ScorecardRow]
    conversion: list[Conversion] | None
    """Null where the total is the points. Otherwise read the points off the straight lines
    through these pairs, running the end lines on."""


def scorecard(document: ModelDocument) -> Scorecard:
    credit = document.require_credit()
    rule, average = document.rule.load(), np.array(credit.average)
    if rule.weights is None:
        raise Conflict(
            f"A {document.method} model's points are not a sum over fields, so it has no "
            "scorecard. Train with `method` linear, or read `contributions` in each answer.",
            code="no_scorecard",
        )
    design = Design(document.features, document.terms)
    parts = Contributions(rule, design, document.classes.index(credit.bad_class), average)
    line, scale = credit.calibration.line(), credit.policy.points
    points_for_each_w = -scale.factor * np.ptp(line.y) / np.ptp(line.x)
    slopes = points_for_each_w * parts.slopes
    rows = []
    for field in parts.fields:
        own = np.flatnonzero(design.sources == field)
        terms = [document.terms[index] for index in own]
        rows += _rows(document.features[field], terms, average[own], slopes[own])

    average_points = scale.points(line.at(parts.average_w))
    totals = average_points + points_for_each_w * (line.x - parts.average_w)
    conversion = [
        Conversion(total=total, points=scale.points(log_odds))
        for total, log_odds in zip(totals[::-1], line.y[::-1], strict=True)
    ]
    return Scorecard(
        average_points=average_points,
        rows=rows,
        conversion=conversion if len(conversion) > 2 else None,
    )


def _rows(
    feature: Feature, terms: list[Term], average: Floats, slopes: Floats
) -> list[ScorecardRow]:
    design = Design([feature], terms)

    def row(name: str, value: float, **more: float | None) -> ScorecardRow:
        points = (design.matrix(np.full((1, 1), float(value)))[0] - average) @ slopes
        return ScorecardRow(feature=feature.name, bin=name, points=points, **more)

    gap = [row(GAP, np.nan)] if feature.nullable else []
    if feature.levels:
        return [row(level, code) for code, level in enumerate(feature.levels)] + gap
    edges = sorted({e for term in terms if isinstance(term, StepsTerm) for e in term.edges or []})
    unbinned = np.array([isinstance(term, ValueTerm) for term in terms])
    # Any value within a bin stands for it.
    first = np.nextafter(edges[0], -np.inf) if edges else average[unbinned.argmax()]
    rows = []
    for name, value, low, high in zip(
        bin_names(edges)[:-1], [first, *edges], [None, *edges], [*edges, None], strict=True
    ):
        rate = {"per_unit": slopes[unbinned].sum(), "at": value} if unbinned.any() else {}
        rows.append(row(name, value, low=low, high=high, **rate))
    return rows + gap

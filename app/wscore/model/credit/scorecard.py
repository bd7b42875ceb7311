"""A linear model's points as a table that can be added up by hand."""

from typing import Literal

import numpy as np

from wscore.errors import Conflict
from wscore.limits import MAX_MAGNITUDE
from wscore.model.credit.contributions import Contributions
from wscore.model.credit_document import Credit, FieldEvidence
from wscore.model.design import Design
from wscore.model.document import ModelDocument
from wscore.model.features import (
    Feature,
    PairTerm,
    Steps,
    Term,
    ValueTerm,
    bin_edges,
    one_in_each_bin,
)
from wscore.model.policy import Cutoffs, LendingRule, PointsScale
from wscore.schema import Schema
from wscore.stats.arrays import Floats
from wscore.stats.binning_edges import GAP, bin_names
from wscore.stats.information import weights_of_evidence

_POLICY = ("points", "rules", "unseen", "reason_wording", "gap_wording")


class ScorecardBin(Schema):
    bin: str
    """A level, a range of numbers, a special code, or "(missing)"."""
    kind: Literal["level", "range", "special", "missing"]
    low: float | None = None
    high: float | None = None
    """It holds for `low` <= value < `high`; null leaves that side open."""


class ScorecardRow(ScorecardBin):
    feature: str
    points: float
    per_unit: float | None = None
    """For a number that is not binned, add `per_unit` * (value - `at`) to `points`."""
    at: float | None = None
    count: float | None = None
    """Training cases in the bin. Null, like the next two, where the model keeps no evidence."""
    bad_rate: float | None = None
    woe: float | None = None
    """Weight of evidence: ln(share of good cases / share of bad cases)."""


class ScorecardField(Schema):
    feature: str
    type: Literal["number", "category"]
    label: str | None
    min: float | None
    max: float | None
    """An applicant with a number outside these is referred."""
    gaps: list[str]
    """Codes and texts that are read as a gap."""
    special: list[float]
    """Values that are codes, not amounts."""
    information_value: float | None


class ScorecardPair(Schema):
    """Add `points[i][j]`, for the bin `rows[i]` of the first feature and `columns[j]` of the
    second."""

    features: tuple[str, str]
    rows: list[ScorecardBin]
    columns: list[ScorecardBin]
    points: list[list[float]]


class Conversion(Schema):
    total: float
    points: float


class Scorecard(Schema):
    """An applicant's total is `average_points`, one row for each field and a cell for each pair."""

    average_points: float
    rows: list[ScorecardRow]
    fields: list[ScorecardField]
    pairs: list[ScorecardPair]
    conversion: list[Conversion] | None
    """Null where the total is the points. Otherwise read the points off the straight lines
    through these pairs, running the end lines on."""
    other_fields: list[ScorecardField]
    """Those that have no points. With the rest, they let `/from-scorecard` decide alike."""
    classes: list[str]
    bad_class: str
    points: PointsScale
    cutoffs: Cutoffs
    least_filled: int
    rules: list[LendingRule]
    unseen: Literal["refuse", "refer"]
    reason_wording: dict[str, str]
    gap_wording: dict[str, str]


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
    # A model of 0.1.0 has no evidence, and its table of points must stay the same.
    slope = line.slope_at(parts.average_w) if credit.evidence else np.ptp(line.y) / np.ptp(line.x)
    # The W of a table that was entered by hand is its total.
    points_for_each_w = -scale.factor * (slope if document.training else 1)
    slopes = points_for_each_w * parts.slopes

    rows = []
    for field in parts.fields:
        feature = document.features[field]
        own = [index for index, reads in enumerate(design.reads) if reads == [field]]
        terms, evidence = [document.terms[i] for i in own], credit.evidence.get(feature.name)
        rows += _rows(feature, terms, average[own], slopes[own], evidence)
    pairs = [
        _pair(term, [document.features[field] for field in reads], average[index], slopes[index])
        for index, (term, reads) in enumerate(zip(document.terms, design.reads, strict=True))
        if isinstance(term, PairTerm)
    ]

    average_points = scale.offset - scale.factor * line.at(parts.average_w)
    totals = average_points + points_for_each_w * (line.x - parts.average_w)
    conversion = [
        Conversion(total=total, points=scale.offset - scale.factor * log_odds)
        for total, log_odds in zip(totals[::-1], line.y[::-1], strict=True)
    ]
    return Scorecard(
        average_points=average_points,
        rows=rows,
        fields=[_field(feature, credit) for feature in document.features if feature.used],
        pairs=pairs,
        conversion=conversion if len(conversion) > 2 else None,
        other_fields=[_field(f, credit) for f in document.features if not f.used],
        classes=document.classes,
        bad_class=credit.bad_class,
        cutoffs=credit.policy.cutoffs
        or Cutoffs(approve=credit.approve_below, decline=credit.decline_above),
        least_filled=credit.least_filled,
        **{name: getattr(credit.policy, name) for name in _POLICY},
    )


def _field(feature: Feature, credit: Credit) -> ScorecardField:
    evidence, limits = credit.evidence.get(feature.name), credit.limits.get(feature.name)
    low, high = (end if abs(end) < MAX_MAGNITUDE else None for end in limits or (np.inf, np.inf))
    return ScorecardField(
        feature=feature.name,
        type=feature.type,
        label=feature.label,
        min=low,
        max=high,
        gaps=feature.gaps,
        special=feature.special,
        information_value=evidence and evidence.information_value,
    )


def bins_of(feature: Feature, edges: list[float] | None) -> list[ScorecardBin]:
    """The feature's levels, or its ranges between `edges`; then gaps, if it may have them."""
    gap = [ScorecardBin(bin=GAP, kind="missing")] if feature.nullable else []
    if feature.levels:
        return [ScorecardBin(bin=level, kind="level") for level in feature.levels] + gap
    edges = edges or []
    special = np.searchsorted(edges, feature.special, "right")
    ranges = zip(bin_names(edges, feature.special), [None, *edges], [*edges, None], strict=False)
    return [
        ScorecardBin(bin=name, kind="special" if index in special else "range", low=low, high=high)
        for index, (name, low, high) in enumerate(ranges)
    ] + gap


def _rows(
    feature: Feature,
    terms: list[Term],
    average: Floats,
    slopes: Floats,
    evidence: FieldEvidence | None,
) -> list[ScorecardRow]:
    edges = bin_edges(feature, terms)
    unbinned = np.array([isinstance(term, ValueTerm) for term in terms])
    given = average[unbinned][:1] if unbinned.any() and not edges else one_in_each_bin(edges)
    values = np.append(given, [np.nan] * feature.nullable)
    points = (Design([feature], terms).matrix(values[:, None]) - average) @ slopes
    counted = _counted(evidence) if evidence else [{}] * len(values)
    rows = []
    for place, value, own, more in zip(
        bins_of(feature, edges), values, points, counted, strict=False
    ):
        if unbinned.any() and place.kind != "missing":
            more = more | {"per_unit": slopes[unbinned].sum(), "at": value}
        rows.append(ScorecardRow(feature=feature.name, points=own, **dict(place), **more))
    return rows


def _counted(evidence: FieldEvidence) -> list[dict[str, float]]:
    good, bad = np.array(evidence.good), np.array(evidence.bad)
    return [
        {"count": count, "bad_rate": own / count, "woe": woe} if count else {"count": 0}
        for count, own, woe in zip(good + bad, bad, weights_of_evidence(good, bad), strict=True)
    ]


def _pair(term: PairTerm, features: list[Feature], average: float, slope: float) -> ScorecardPair:
    def axis(feature: Feature, steps: Steps) -> tuple[list[ScorecardBin], list[int]]:
        bins = bins_of(feature, steps.edges)
        return bins, list(map(int, [*steps.values, steps.missing][: len(bins)]))

    (rows, down), (columns, across) = map(axis, features, (term.rows, term.columns))
    points = (np.array(term.values)[np.ix_(down, across)] - average) * slope
    return ScorecardPair(
        features=(term.feature, term.other), rows=rows, columns=columns, points=points.tolist()
    )

"""Fitting the credit part of a model to its out-of-fold scores."""

import math
from collections.abc import Sequence

import numpy as np

from wscore.errors import Invalid
from wscore.model.credit.analysis import analyse
from wscore.model.credit.cutoffs import with_policy
from wscore.model.credit.schemas import CreditAnalysis, ScoreBands, Tally
from wscore.model.credit_document import Calibration, Credit, LendingCosts
from wscore.model.design import Design
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.model.policy import CreditOptions, Policy
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.binning_edges import GAP, bin_codes, bin_names, quantile_edges
from wscore.stats.calibration import BrokenLine, logistic
from wscore.tabular.labels import label_of, match_key
from wscore.training.evidence import field_evidence

SCORE_BANDS = 200
# An applicant is referred this many standard deviations beyond the range seen in training.
MARGIN = 3
MAX_GROUPS = 20
NUMBER_GROUPS = 5


def build_credit(
    document: ModelDocument,
    options: CreditOptions,
    *,
    raw: Floats,
    is_bad: Bools,
    weights: Floats,
    w: Floats,
    line: BrokenLine,
    protected: Sequence[Feature],
    protected_raw: Floats,
) -> tuple[Credit, CreditAnalysis]:
    """`w` is each row's out-of-fold score for the bad class less that for the good, or NaN."""
    assert options.bad_class is not None
    scored = np.isfinite(w)
    design = Design(document.features, document.terms)
    filled = np.count_nonzero(~np.isnan(raw)[:, np.unique(design.sources)], axis=1)
    if not filled[scored].any():
        raise too_few_rows()
    bad = [match_key(label) for label in document.classes].index(match_key(options.bad_class))
    fitted = Credit(
        bad_class=document.classes[bad],
        policy=Policy(),
        calibration=Calibration(w=line.x.tolist(), log_odds=line.y.tolist()),
        training_bad_rate=np.average(is_bad, weights=weights),
        costs=LendingCosts.of(document.rule.costs, bad) if document.rule.costs else None,
        approve_below=0,
        decline_above=1,
        cutoffs_from="class",
        average=(weights @ design.matrix(raw) / weights.sum()).tolist(),
        # A dropped feature has limits too: an age of 999 discredits the whole application.
        limits={
            feature.name: _limits(feature, column)
            for feature, column in zip(document.features, raw.T, strict=True)
            if feature.type == "number" and np.fmin.reduce(column) < np.fmax.reduce(column)
        },
        least_filled=max(1, math.ceil(np.median(filled[scored]) / 2)),
        protected=[feature.name for feature in protected],
        evidence=field_evidence(document, raw, is_bad, weights),
    )
    policy = Policy(**{name: getattr(options, name) for name in Policy.model_fields})
    credit = with_policy(fitted, policy, document.features)
    bands = _score_bands(
        credit,
        np.where(filled < credit.least_filled, np.nan, w)[scored],
        is_bad[scored],
        weights[scored],
        {f.name: _groups(f, protected_raw[scored, index]) for index, f in enumerate(protected)},
    )
    return credit, analyse(credit, bands)


def too_few_rows() -> Invalid:
    return Invalid.at(
        "bad_class",
        "With `bad_class`, the model is cross-validated, and there are too few rows for that. "
        "Add filled-in rows of each class, use fewer features, or relax any `stepwise`.",
        code="too_few_rows",
    )


def _limits(feature: Feature, column: Floats) -> tuple[float, float]:
    low, high = feature.low, feature.high
    assert low is not None and high is not None
    margin = MARGIN * float(np.nanstd(column))
    # A negative age or income is a mistake however near it lies.
    return max(low - margin, 0.0) if low >= 0 else low - margin, high + margin


def _score_bands(
    credit: Credit,
    w: Floats,
    is_bad: Bools,
    weights: Floats,
    groups: dict[str, tuple[list[str], Ints]],
) -> ScoreBands:
    """`w` is NaN for a row that is referred whatever its score."""
    ordered = np.unique(w[~np.isnan(w)])
    # Bands also start at the model's own cut-offs, which makes the rates there exact.
    probability = logistic(credit.calibration.line()(ordered))
    firsts = probability.searchsorted([credit.approve_below, credit.decline_above])
    at_cutoffs = ordered[firsts[(firsts > 0) & (firsts < len(ordered))]]
    edges = np.union1d(ordered[ordered.searchsorted(quantile_edges(w, SCORE_BANDS))], at_cutoffs)
    band = bin_codes(w, edges)

    def sums(values: Floats) -> list[float]:
        totals: list[float] = np.bincount(band, values, len(edges) + 2).tolist()
        return totals

    def tally(members: Floats) -> Tally:
        good, bad = sums(members * ~is_bad), sums(members * is_bad)
        return Tally(good=good[:-1], bad=bad[:-1], good_referred=good[-1], bad_referred=bad[-1])

    return ScoreBands(
        edges=edges.tolist(),
        w=np.divide(sums(weights * w)[:-1], sums(weights)[:-1]).tolist(),
        everyone=tally(weights),
        groups={
            column: {names[code]: tally(weights * (codes == code)) for code in np.unique(codes)}
            for column, (names, codes) in groups.items()
        },
    )


def _groups(feature: Feature, column: Floats) -> tuple[list[str], Ints]:
    """The names of a protected column's groups, and each row's group."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if feature.levels is None and len(values) > MAX_GROUPS:
        edges = quantile_edges(column, NUMBER_GROUPS)
        return bin_names(edges.tolist()), bin_codes(column, edges)
    kept = np.sort(values[np.argsort(-counts, kind="stable")[:MAX_GROUPS]])
    names = [feature.levels[int(v)] if feature.levels else label_of(v) for v in kept.tolist()]
    codes = np.where(np.isin(column, kept), kept.searchsorted(column), len(kept) + np.isnan(column))
    return [*names, "(other)", GAP], codes

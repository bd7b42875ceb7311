"""Counting the training rows by out-of-fold score, so that any cut-off can be judged later."""

import numpy as np

from wscore.errors import Invalid
from wscore.model.credit.groups import Groups
from wscore.model.credit.overrides import Overrides
from wscore.model.credit.schemas import (
    DECLINE,
    RuleCount,
    ScoreBands,
    TalliesUnderRules,
    Tally,
)
from wscore.model.document import ModelDocument
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.binning_edges import bin_codes, bin_sums, quantile_edges
from wscore.stats.calibration import logistic

SCORE_BANDS = 200


def score_bands(
    document: ModelDocument,
    raw: Floats,
    w: Floats,
    is_bad: Bools,
    weights: Floats,
    groups: dict[str, Groups],
) -> ScoreBands:
    credit, overrides = document.require_credit(), Overrides(document)
    applying = overrides.applying(raw)
    if applying is None:
        applying = np.zeros((len(raw), len(overrides.all)), np.bool_)
    by_rule = np.array([override.code in ("rule", "rule_unchecked") for override in overrides.all])
    w = np.where(applying[:, ~by_rule].any(axis=1), np.nan, w)
    ordered = np.unique(w[~np.isnan(w)])
    if not len(ordered):
        raise Invalid.at("fields", "The `min` and `max` in `fields` refer every row. Widen them.")
    # Bands also start at the model's own cut-offs, which makes the rates there exact.
    probability = logistic(credit.calibration.line()(ordered))
    firsts = probability.searchsorted([credit.approve_below, credit.decline_above])
    at_cutoffs = ordered[firsts[(firsts > 0) & (firsts < len(ordered))]]
    edges = np.union1d(ordered[ordered.searchsorted(quantile_edges(w, SCORE_BANDS))], at_cutoffs)
    # After the bands come the rows that are referred, then those declined, whatever their score.
    band, referred = bin_codes(w, edges), len(edges) + 1

    def tally(places: Ints, members: Floats) -> Tally:
        good, bad = (
            bin_sums(places, members * rows, referred + 2).tolist() for rows in (~is_bad, is_bad)
        )
        return Tally(
            good=good[:-2],
            bad=bad[:-2],
            good_referred=good[-2],
            bad_referred=bad[-2],
            good_declined=good[-1],
            bad_declined=bad[-1],
        )

    def tallies(places: Ints) -> dict[str, object]:
        by_group = {
            column: {names[c]: tally(places, weights * (codes == c)) for c in np.unique(codes)}
            for column, (names, codes) in groups.items()
        }
        return {"everyone": tally(places, weights), "groups": by_group}

    under_rules = None
    if rules := credit.policy.ordered_rules:
        declined = applying[:, overrides.outcomes == DECLINE].any(axis=1)
        counts = [
            RuleCount(rule=rule, good=weights @ (met & ~is_bad), bad=weights @ (met & is_bad))
            for rule, met in zip(rules, applying.T, strict=False)
        ]
        places = np.where(applying.any(axis=1), referred + declined, band)
        under_rules = TalliesUnderRules(rules=counts, **tallies(places))
    means = bin_sums(band, weights * w)[:referred] / bin_sums(band, weights)[:referred]
    return ScoreBands(
        edges=edges.tolist(), w=means.tolist(), under_rules=under_rules, **tallies(band)
    )

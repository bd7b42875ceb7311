"""Scored fields that may leak the outcome, or stand in for a protected column."""

import numpy as np

from wscore.errors import listing
from wscore.model.analysis import Analysis
from wscore.model.credit.groups import groups_of
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.binning_edges import bin_codes, bin_sums, quantile_edges
from wscore.stats.information import information_value
from wscore.stats.metrics import Ranking, ranking
from wscore.training.columns import Roles
from wscore.training.findings import Found
from wscore.training.scanning import Sample

BINS = 20
# No field of an application ranks loans this well alone; a record of their outcome does.
LEAK_AUC = 0.9
# Also a leak: a field with this share of the importance, if the model's AUC or the field's
# information value is this high.
LEAK_SHARE, LEAK_MODEL_AUC, LEAK_INFORMATION = 0.5, 0.95, 3.0
# Also a leak: this share of the bad loans in bins with such a bad rate.
LEAK_BAD_SHARE, LEAK_BAD_RATE = 0.2, 0.98
# A field is a proxy where it picks out a protected group this well.
PROXY_AUC = 0.75
# Either is named only if the lower confidence limit is this close to the threshold.
SURE_WITHIN = 0.1
LEAST_ROWS = 20
# With fewer cases of a class than these, chance inflates an information value.
LEAST_CASES, CASES_FOR_EACH_BIN = 100, 10
MOST_NAMED = 10


def leaks_and_proxies(
    analysis: Analysis, document: ModelDocument, roles: Roles, sample: Sample
) -> Found:
    used = {feature.name for feature in document.features if feature.used}
    bins = {
        feature.name: _bins(feature, column)
        for feature, column in zip(roles.inputs, sample.raw.T, strict=True)
        if feature.name in used
    }
    is_bad = sample.labels == document.classes.index(document.require_credit().bad_class)
    yield from _leaks(analysis, bins, is_bad, sample)
    for feature, column in zip(roles.protected, sample.protected.T, strict=True):
        yield from _proxies(feature, column, bins, sample)


def _bins(feature: Feature, column: Floats) -> Ints:
    levels = np.arange(1.0, len(feature.levels or []))
    return bin_codes(column, levels if feature.levels else quantile_edges(column, BINS))


def _counts(bins: Ints, groups: Ints, sample: Sample) -> Floats:
    """Cases (2, bins, groups), in two halves of the sample."""
    shape = 2, int(bins.max()) + 1, int(groups.max()) + 1
    cells = (sample.folds % 2 * shape[1] + bins) * shape[2] + groups
    return bin_sums(cells, sample.weights, int(np.prod(shape))).reshape(shape)


def _picks_out(counts: Floats, group: int) -> Ranking | None:
    """How well the bins tell a group from the rest. Each half is ranked by the other's rates, so
    that a field of many levels does not do so by chance."""
    members, everyone = counts[:, :, group], counts.sum(axis=2)
    if min(members.sum(), everyone.sum() - members.sum()) < LEAST_ROWS:
        return None
    rates = ((members + members.sum() / everyone.sum()) / (everyone + 1))[::-1].ravel()
    weights = np.concatenate([members.ravel(), (everyone - members).ravel()])
    return ranking(np.tile(rates, 2), np.arange(len(weights)) < len(rates), weights)


def _reaches(ranked: Ranking | None, auc: float) -> bool:
    if ranked is None or ranked.auc < auc:
        return False
    return (ranked.auc_interval() or (1, 1))[0] > auc - SURE_WITHIN


def _leaks(analysis: Analysis, bins: dict[str, Ints], is_bad: Bools, sample: Sample) -> Found:
    k_fold = analysis.validation.k_fold if analysis.validation else None
    auc = (k_fold.auc if k_fold else None) or 0
    shares = {entry.feature: entry.share for entry in analysis.importance}
    for name, own in bins.items():
        counts = _counts(own, is_bad.astype(np.int64), sample)
        good, bad = counts.sum(axis=0).T
        certain = (bad >= LEAK_BAD_RATE * (good + bad)) & (bad >= LEAST_ROWS / 2)
        caught, alone = bad[certain].sum(), _picks_out(counts, 1)
        leads, cases = shares.get(name, 0) >= LEAK_SHARE, min(good.sum(), bad.sum())
        is_measurable = cases >= max(CASES_FOR_EACH_BIN * np.count_nonzero(good + bad), LEAST_CASES)
        information = information_value(good, bad) if is_measurable else 0
        if alone and _reaches(alone, LEAK_AUC):
            evidence = f"alone has an AUC of {alone.auc:.3f}"
        elif leads and auc >= LEAK_MODEL_AUC:
            evidence = f"holds {shares[name]:.0%} of the importance in a model of AUC {auc:.3f}"
        elif caught >= max(LEAK_BAD_SHARE * bad.sum(), LEAST_ROWS) and bad.sum() < good.sum():
            evidence = f"has values that mark {caught / bad.sum():.0%} of the bad loans and hardly "
            evidence += "any good one"
        elif leads and information >= LEAK_INFORMATION:
            evidence = f"has an information value of {information:.1f}, where 0.5 is already strong"
        else:
            continue
        yield (
            "possible_leak",
            f"{listing([name])} {evidence}. That often means a leak: a value recorded after the "
            "loan was decided, which new applicants will not have. If so, add it to `ignore`.",
        )


def _proxies(protected: Feature, column: Floats, bins: dict[str, Ints], sample: Sample) -> Found:
    names, groups = groups_of(column, protected.levels)
    # Whether the protected column was filled in is no trait of the applicant.
    given = np.unique(groups[~np.isnan(column)]).tolist()
    proxies = []
    for name, own in bins.items():
        counts = _counts(own, groups, sample)[:, :, given]
        # Each of two groups is picked out as well as the other, and the smaller is then named.
        by_size = counts.sum(axis=(0, 1)).argsort().tolist()
        rankings = {names[given[at]]: _picks_out(counts, at) for at in by_size}
        aucs = {
            group: round(r.auc, 9) for group, r in rankings.items() if r and _reaches(r, PROXY_AUC)
        }
        if aucs:
            proxies.append((max(aucs.values()), name, max(aucs, key=aucs.__getitem__)))
    for auc, name, group in sorted(proxies, reverse=True)[:MOST_NAMED]:
        yield (
            "possible_proxy",
            f"{listing([name])} is in the score, and may be a proxy for the protected "
            f"{listing([protected.name])}: it picks out the group {listing([group])} with an AUC "
            f"of {auc:.2f}. Add it to `protected` too, or record why it belongs in the score.",
        )

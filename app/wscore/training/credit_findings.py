"""What a validator should know about a credit model, in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np

from wscore.errors import listing
from wscore.model.analysis import Analysis, Finding, Validation
from wscore.model.credit.groups import groups_of
from wscore.model.credit.rules import with_rule_findings
from wscore.model.credit.schemas import CalibrationBand, CalibrationTest
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.binning_edges import bin_codes, bin_sums, quantile_edges
from wscore.stats.metrics import Ranking, ranking
from wscore.training.columns import Roles
from wscore.training.findings import OPTIMISM
from wscore.training.scanning import Sample

Found = Iterator[tuple[str, str]]

# These judge the assumptions of discriminant analysis, on which a calibrated score does not rest.
_NOT_FOR_CREDIT = {"means_differ", "unequal_covariances", "covariances_not_tested"}
BINS = 20
# No field of an application ranks loans this well alone; a record of their outcome does.
LEAK_AUC = 0.9
# Nor does one field carry this share of a model this good.
LEAK_SHARE, LEAK_MODEL_AUC = 0.5, 0.95
# Nor does this share of the bad loans lie in bins with such a bad rate.
LEAK_BAD_SHARE, LEAK_BAD_RATE = 0.2, 0.98
# A field is a proxy where it picks out a protected group this well.
PROXY_AUC = 0.75
# Either is named only if the lower confidence limit is this close to the threshold.
SURE_WITHIN = 0.1
LEAST_ROWS = 20
CALIBRATION_LEVEL = 0.01
# In a large sample a test finds gaps that do not matter. This share of the defaults does.
CALIBRATION_GAP = 0.1
AUC_DROP = 0.02
MOST_NAMED = 10


def with_credit_findings(
    analysis: Analysis, document: ModelDocument, roles: Roles, sample: Sample
) -> Analysis:
    used = {feature.name for feature in document.features if feature.used}
    bins = {
        feature.name: _bins(feature, column)
        for feature, column in zip(roles.inputs, sample.raw.T, strict=True)
        if feature.name in used
    }
    is_bad = sample.labels == document.classes.index(document.require_credit().bad_class)
    found = [*_leaks(analysis, bins, is_bad, sample)]
    for feature, column in zip(roles.protected, sample.protected.T, strict=True):
        found += _proxies(feature, column, bins, sample)
    if analysis.validation and analysis.credit:
        credit = analysis.credit
        found += _about_ranking(analysis.validation)
        found += _about_calibration("Out of fold", credit.calibration, credit.calibration_test)
        if (later := analysis.validation.holdout) and later.credit:
            measured = later.credit
            found += _about_calibration(
                "On the holdout", measured.calibration, measured.calibration_test
            )
    findings = [Finding(code=code, message=message) for code, message in found]
    # The general finding speaks of errors by class; the one above speaks of ranking.
    findings += [each for each in for_credit(analysis.findings) if each.code != "training_flatters"]
    findings = with_rule_findings(findings, document.features)
    return analysis.model_copy(update={"findings": findings})


def for_credit(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.code not in _NOT_FOR_CREDIT]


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
        if alone and _reaches(alone, LEAK_AUC):
            evidence = f"alone has an AUC of {alone.auc:.3f}"
        elif auc >= LEAK_MODEL_AUC and shares.get(name, 0) >= LEAK_SHARE:
            evidence = f"holds {shares[name]:.0%} of the importance in a model of AUC {auc:.3f}"
        elif caught >= max(LEAK_BAD_SHARE * bad.sum(), LEAST_ROWS) and bad.sum() < good.sum():
            evidence = f"has values that mark {caught / bad.sum():.0%} of the bad loans and hardly "
            evidence += "any good one"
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


def _about_ranking(validation: Validation) -> Found:
    k_fold, later = validation.k_fold, validation.holdout
    if k_fold and k_fold.auc_interval and k_fold.auc_interval[0] <= 0.5:
        low, high = k_fold.auc_interval
        yield (
            "no_better_than_chance",
            f"The AUC could be anywhere from {low:.3f} to {high:.3f}, and chance gets 0.5. These "
            "rows do not show that the model can rank applicants.",
        )
    seen = validation.resubstitution.auc
    if k_fold and k_fold.auc and seen and seen - k_fold.auc > OPTIMISM:
        yield (
            "training_flatters",
            f"AUC is {seen:.3f} on the rows that the model was fitted to, and {k_fold.auc:.3f} on "
            "rows held out. Expect the latter. More rows or fewer features narrow the gap.",
        )
    if later is None:
        return
    if later.refused_rows:
        yield (
            "holdout_refused",
            f"The model would refuse {later.refused_rows} of the holdout's "
            f"{later.rows + later.refused_rows} rows, mostly in "
            f"{listing(dict.fromkeys(fault.field for fault in later.refusals), 3)}. To refer a "
            "level or a gap that training never saw, set `unseen` to 'refer'.",
        )
    if k_fold and k_fold.auc and k_fold.auc_interval and later.auc and later.auc_interval:
        doubt = np.hypot(k_fold.auc - k_fold.auc_interval[0], later.auc_interval[1] - later.auc)
        if k_fold.auc - later.auc > max(doubt, AUC_DROP):
            yield (
                "worse_on_holdout",
                f"AUC falls from {k_fold.auc:.3f} out of fold to {later.auc:.3f} on the holdout, "
                "by more than chance explains. Expect the latter on new applicants.",
            )


def _about_calibration(
    where: str, bands: Sequence[CalibrationBand], test: CalibrationTest | None
) -> Found:
    predicted = sum(band.share * band.predicted for band in bands)
    observed = sum(band.share * band.observed for band in bands)
    gap = sum(band.share * abs(band.observed - band.predicted) for band in bands)
    if test and test.p_value < CALIBRATION_LEVEL and gap > CALIBRATION_GAP * predicted:
        yield (
            "poorly_calibrated",
            f"{where}, the probabilities of default fail the Hosmer-Lemeshow test. They average "
            f"{predicted:.1%} where {observed:.1%} defaulted, and a tenth of the applicants is "
            f"typically off by {100 * gap:.1f} percentage points. Check the cut-offs against the "
            "observed rates.",
        )

"""From W to the probability of default, and the priors under which `class` agrees with it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from wscore.errors import Invalid
from wscore.model.credit.cutoffs import break_even
from wscore.model.credit_document import LendingCosts
from wscore.model.features import PairTerm, StepsTerm
from wscore.stats.arrays import Floats
from wscore.stats.calibration import BrokenLine, fit_calibration, logistic, logit
from wscore.stats.discriminant import with_priors
from wscore.stats.rule import class_scores
from wscore.training.credit import too_few_rows
from wscore.training.encoded_fit import EncodedFit
from wscore.training.fitting import Fitted
from wscore.training.options import TrainingOptions


def calibrate(
    encoded: EncodedFit, design: Floats, bad: int, options: TrainingOptions
) -> tuple[EncodedFit, BrokenLine, Floats]:
    """The fit under its final priors, its calibration, and each row's out-of-fold W or NaN."""
    fit, sample = encoded.fitted.discriminant, encoded.sample
    held_out, seen = (
        s[:, bad] - s[:, 1 - bad] for s in (encoded.out_of_fold, class_scores(fit.rule, design))
    )
    # A fold that never saw a wild value gives it a wild W, which alone would flatten the line.
    near = seen.min() - np.ptp(seen), seen.max() + np.ptp(seen)
    w, is_bad = held_out.clip(*near), sample.labels == bad
    scored = np.isfinite(w)
    if len(np.unique(is_bad[scored])) < 2:
        raise too_few_rows()
    line = fit_calibration(
        w[scored],
        is_bad[scored],
        sample.weights[scored],
        may_bend=options.calibration == "auto",
        reach=_reach(encoded.fitted, bad),
    )

    cutoff = None
    if fit.rule.costs is not None and options.priors is None:
        with suppress(Invalid):  # Such costs set no cut-off, so there is none to agree with.
            cutoff = logit(break_even(LendingCosts.of(fit.rule.costs.tolist(), bad)))
    if cutoff is None:
        return encoded, line, w
    # Costs part the classes where the posterior is the cut-off. Make that the W at which the
    # calibrated probability is, too.
    rate = float(np.average(is_bad, weights=sample.weights))
    to_population = logit(options.population_bad_rate or rate) - logit(rate)
    shift = float(
        np.clip(cutoff - np.clip(line.inverse().at(cutoff - to_population), *near), -600, 600)
    )
    moved = with_priors(fit, logistic(np.where(np.arange(2) == bad, shift, -shift)))
    return (
        replace(
            encoded,
            fitted=replace(encoded.fitted, discriminant=moved),
            out_of_fold=encoded.out_of_fold + (moved.rule.constants - fit.rule.constants),
        ),
        BrokenLine(line.x + shift, line.y),
        w + shift,
    )


def _reach(fitted: Fitted, bad: int) -> tuple[float, float]:
    """Bounds on any applicant's W. Only a sum of lookups has them."""
    rule, ends = fitted.discriminant.rule, []
    for term in fitted.terms:
        if rule.weights is None or not isinstance(term, StepsTerm | PairTerm):
            return -np.inf, np.inf
        values = np.append(term.values, term.missing if isinstance(term, StepsTerm) else [])
        ends.append([values.min(), values.max()])
    assert rule.weights is not None
    parts = (np.transpose(ends) - rule.center) * (rule.weights[bad] - rule.weights[1 - bad])
    base = rule.constants[bad] - rule.constants[1 - bad]
    return base + parts.min(axis=0).sum(), base + parts.max(axis=0).sum()

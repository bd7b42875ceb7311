"""The discriminant over step terms, fitted so that no field scores against its own evidence."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from wscore.errors import Invalid, listing
from wscore.limits import MAX_TERMS
from wscore.model.features import Term
from wscore.stats.arrays import Bools
from wscore.stats.covariance import independent_terms
from wscore.stats.discriminant import agreeing_terms, with_axis
from wscore.stats.moments import Moments
from wscore.stats.rule import SEPARATE
from wscore.training.fitting import Fitted, fit_terms
from wscore.training.options import TrainingOptions, positive_class
from wscore.training.step_encoding import NamePairs

# Fits the scorecard without some features and with some pairs, and gives its terms' moments.
Learn = Callable[[set[str], NamePairs], tuple[list[Term], Moments]]


def fit_woe(
    terms: list[Term], moments: Moments, classes: Sequence[str], options: TrainingOptions
) -> Fitted:
    """The usual discriminant, less the terms that it would give the wrong sign."""
    fitted = fit_terms(terms, moments, classes, options)
    good = 1 - positive_class(options, classes)
    if options.method in SEPARATE or (agrees := agreeing_terms(fitted.discriminant, good)).all():
        return fitted
    if not agrees.any():
        raise _nothing_found()
    kept = fitted.kept[agrees]
    # Automatic shrinkage stays as it was, or the signs could change again.
    settled = {"stepwise": None, "shrinkage": fitted.discriminant.shrinkage}
    again = fit_terms(
        [terms[i] for i in kept], moments.select(kept), classes, options.model_copy(update=settled)
    )
    dropped = listing((terms[index].name for index in fitted.kept[~agrees]), MAX_TERMS)
    note = f"Dropped {dropped}: beside the other fields, it would score against its own bad rates."
    return replace(again, kept=kept[again.kept], steps=fitted.steps, notes=[*fitted.notes, note])


def fit_points(
    learn: Learn, pairs: NamePairs, classes: Sequence[str], options: TrainingOptions
) -> Fitted:
    """The discriminant along the scorecard's total, so that W keeps the scorecard's proportions.

    The fields share their effects, so the scorecard is fitted again whenever one is dropped.
    """
    left_out: set[str] = set()
    notes: list[str] = []
    steps = None
    while True:
        # Stepwise selection chooses among the fields, and pairs come after.
        selecting = options.stepwise is not None
        terms, moments = learn(left_out, [] if selecting else pairs)
        varies = np.array([_varies(term) for term in terms])
        usable = np.flatnonzero(~(stuck := varies & _singular_in_a_class(moments, options)))
        if stuck.any():
            names = listing((terms[index].name for index in np.flatnonzero(stuck)), MAX_TERMS)
            notes.append(f"Dropped {names}: it does not vary freely within each class.")
        fitted = fit_terms([terms[i] for i in usable], moments.select(usable), classes, options)
        notes, steps = notes + fitted.notes, steps or fitted.steps
        kept = {term.name for term in fitted.terms}
        scored = {term.feature for term in fitted.terms if len(term.features) == 1}
        whole = all(scored.issuperset(term.features) for term in fitted.terms)
        if whole and len(kept) >= varies.sum() and not (selecting and pairs):
            break
        left_out |= {term.feature for term in terms} - scored
        if not selecting:
            pairs = [term.features for term in fitted.terms if len(term.features) == 2]
        options = options.model_copy(update={"stepwise": None})

    fit = fitted.discriminant
    if options.method not in SEPARATE:
        bad = positive_class(options, classes)
        if (fit.moments.means[1 - bad] - fit.moments.means[bad]).sum() <= 0:
            raise _nothing_found()
        fit = with_axis(fit, np.ones(len(kept)))
    return Fitted(fit, fitted.terms, usable[fitted.kept], steps, notes)


def _varies(term: Term) -> bool:
    return term.kind != "steps" or len({*term.values, term.missing}) > 1


def _singular_in_a_class(moments: Moments, options: TrainingOptions) -> Bools:
    """Terms that a covariance for each class cannot take, such as a flag that no bad loan has."""
    stuck = np.zeros(len(moments.origin), np.bool_)
    if options.method in SEPARATE and not options.shrinkage:
        for covariance in moments.covariances:
            stuck |= ~independent_terms(covariance)
    # With too few rows for any covariance, dropping terms is no remedy: let fitting refuse.
    too_few_rows = moments.rows.min() <= len(stuck) or stuck.all()
    return np.zeros_like(stuck) if too_few_rows else stuck


def _nothing_found() -> Invalid:
    message = "No feature tells the classes apart in the direction that it must take."
    return Invalid.at("features", f"{message} Add rows or features.", code="no_features")

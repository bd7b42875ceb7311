"""How a fit does on rows that it has seen, and on rows that it has not."""

import numpy as np

from app.credit.encoding import ENCODINGS
from app.errors import Invalid
from app.models.document import Headline
from app.stats.arrays import Floats, Ints
from app.stats.leave_one_out import leave_one_out_scores
from app.stats.metrics import ranking
from app.stats.moments import class_moments
from app.stats.rule import class_scores
from app.tabular.design import Design
from app.tabular.features import Term
from app.training.analysis import Performance, Validation
from app.training.columns import Roles
from app.training.fitting import Fitted, fit_terms
from app.training.options import TrainingOptions, positions
from app.training.performance import Scorekeeper
from app.training.plain import learn_plain
from app.training.scanning import Sample

LEAST_LEAD = 0.002


def positive_class(roles: Roles, options: TrainingOptions) -> int:
    """`bad_class` or, without one, the class that W > 0 stands for."""
    if options.bad_class is None:
        return 0
    return positions([options.bad_class], roles.classes, "bad_class")[0]


def learn_terms(
    encoding: str, sample: Sample, roles: Roles, options: TrainingOptions, without_fold: int = -1
) -> list[Term]:
    learn = learn_plain if encoding == "plain" else ENCODINGS[encoding]
    rows = np.flatnonzero(sample.folds != without_fold)
    is_bad = sample.labels[rows] == positive_class(roles, options)
    return learn(roles.inputs, sample.raw.take(rows, axis=0), is_bad, sample.weights[rows])


def out_of_fold_scores(
    encoding: str, sample: Sample, roles: Roles, options: TrainingOptions
) -> Floats:
    """Each row's class scores (m, k) from a whole new fit to the other folds; NaN if that fails."""
    k = len(roles.classes)
    scores = np.full((len(sample.labels), k), np.nan)
    weights = None if roles.weights is None else sample.weights
    for fold in np.unique(sample.folds):
        held_out = sample.folds == fold
        terms = learn_terms(encoding, sample, roles, options, without_fold=fold)
        design = Design(roles.inputs, terms).matrix(sample.raw)
        moments = class_moments(design, np.where(held_out, -1, sample.labels), k, weights)
        try:
            fitted = fit_terms(terms, moments, roles.classes, options)
        except Invalid:
            continue
        scores[held_out] = class_scores(fitted.discriminant.rule, design[held_out][:, fitted.kept])
    return scores


def rank_encodings(scores: dict[str, Floats], sample: Sample) -> dict[str, float]:
    """Each encoding's k-fold AUC, the one to use first.

    `woe` is the steadiest, so another displaces it only with a lead that is clearly not chance.
    """
    # A row that an encoding could not score counts as a toss-up.
    w = {name: np.nan_to_num(each[:, 0] - each[:, 1]) for name, each in scores.items()}
    folds = [np.flatnonzero(sample.folds == fold) for fold in np.unique(sample.folds)]
    folds = [rows for rows in folds if np.ptp(sample.labels[rows])]

    def auc(name: str, rows: Ints | slice = slice(None)) -> float:
        return ranking(w[name][rows], sample.labels[rows] == 0, sample.weights[rows]).auc

    def handicap(name: str) -> float:
        if name == "woe" or "woe" not in scores or len(folds) < 2:
            return 0
        leads = [auc(name, rows) - auc("woe", rows) for rows in folds]
        return max(LEAST_LEAD, float(np.std(leads, ddof=1) / np.sqrt(len(leads))))

    aucs = {name: auc(name) for name in scores}
    return {name: aucs[name] for name in sorted(aucs, key=lambda n: handicap(n) - aucs[n])}


def validate(
    fitted: Fitted,
    sample: Sample,
    roles: Roles,
    options: TrainingOptions,
    *,
    design: Floats,
    scores: Floats,
    out_of_fold: Floats,
    encoding_aucs: dict[str, float],
) -> Validation:
    """`design` and `scores` are the sample's under the final fit."""
    fit = fitted.discriminant

    def measure(scores: Floats) -> Performance | None:
        keeper = Scorekeeper(fit.rule, roles.classes, positive_class(roles, options))
        keeper.add(scores, sample.labels, sample.weights)
        return keeper.result()

    resubstitution = measure(scores)
    assert resubstitution is not None
    held_fixed = {
        "the priors": fit.method != "distance",
        "the terms, with their fill values, merged levels and bins": True,
        "the features that stepwise selection chose": fitted.steps is not None,
        "the amount and the target of shrinkage": fit.shrinkage > 0,
        "the canonical directions": (options.dimensions or np.inf) < len(fit.canonical.eigenvalues),
    }
    return Validation(
        rows=len(design),
        sampled=len(design) < fit.moments.rows.sum(),
        folds=int(sample.folds.max()) + 1,
        resubstitution=resubstitution,
        leave_one_out=measure(leave_one_out_scores(fit, design, sample.labels, sample.weights)),
        leave_one_out_holds_fixed=[what for what, applies in held_fixed.items() if applies],
        k_fold=measure(out_of_fold),
        encoding_aucs=encoding_aucs,
    )


def headline(validation: Validation) -> Headline:
    left_out, k_fold = validation.leave_one_out, validation.k_fold
    return Headline(
        rows=validation.rows,
        resubstitution_error_rate=validation.resubstitution.error_rate,
        leave_one_out_error_rate=left_out.error_rate if left_out else None,
        k_fold_error_rate=k_fold.error_rate if k_fold else None,
        auc=k_fold.auc if k_fold else None,
    )

"""How a fit does on rows that it has seen, and on rows that it has not."""

import numpy as np

from wscore.model.document import Headline
from wscore.model.validation import Performance, Validation
from wscore.stats.arrays import Floats
from wscore.stats.leave_one_out import leave_one_out_scores
from wscore.training.encoded_fit import EncodedFit
from wscore.training.options import TrainingOptions, positive_class
from wscore.training.performance import PerformanceCounter


def validate(
    encoded: EncodedFit,
    classes: list[str],
    options: TrainingOptions,
    design: Floats,
    scores: Floats,
) -> Validation:
    """`design` and `scores` are the sample's under the final fit."""
    fitted, sample, fit = encoded.fitted, encoded.sample, encoded.fitted.discriminant

    def measure(scores: Floats) -> Performance | None:
        keeper = PerformanceCounter(fit.rule, classes, positive_class(options, classes))
        keeper.add(scores, sample.labels, sample.weights)
        return keeper.result()

    resubstitution = measure(scores)
    assert resubstitution is not None
    held_fixed = {
        "the priors": fit.method != "distance",
        "the terms, with their fill values and merged levels": True,
        "the features that stepwise selection chose": fitted.steps is not None,
        "the amount and the target of shrinkage": fit.shrinkage > 0,
        "the canonical directions": (options.dimensions or np.inf) < len(fit.canonical.eigenvalues),
    }
    k_fold = measure(encoded.out_of_fold)
    # Bins that are held fixed have learnt from the row that is left out, which flatters the figure.
    left_out = None
    if encoded.encoding == "plain":
        left_out = measure(leave_one_out_scores(fit, design, sample.labels, sample.weights))
    auc = k_fold.auc if k_fold and encoded.encoding != "plain" else None
    return Validation(
        rows=len(design),
        sampled=len(design) < fit.moments.rows.sum(),
        folds=int(sample.folds.max()) + 1,
        resubstitution=resubstitution,
        leave_one_out=left_out,
        leave_one_out_holds_fixed=[
            what for what, applies in held_fixed.items() if applies and left_out
        ],
        k_fold=k_fold,
        encoding_aucs={} if auc is None else {encoded.encoding: auc},
    )


def headline(validation: Validation) -> Headline:
    left_out, k_fold = validation.leave_one_out, validation.k_fold
    return Headline(
        rows=validation.rows,
        resubstitution_error_rate=validation.resubstitution.error_rate,
        leave_one_out_error_rate=left_out.error_rate if left_out else None,
        k_fold_error_rate=k_fold.error_rate if k_fold else None,
        auc=k_fold.auc if k_fold else None,
        holdout_auc=validation.holdout and validation.holdout.auc,
    )

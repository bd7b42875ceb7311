"""What the statistics mean, in plain words."""

from collections.abc import Iterator

from wscore.errors import listing
from wscore.model.analysis import Analysis, Finding
from wscore.model.validation import Validation
from wscore.stats.rule import SEPARATE

# Each finding's code and message.
Found = Iterator[tuple[str, str]]

MEANS_LEVEL = 0.05
# Box's M rejects very readily, so it is customarily read at this level.
COVARIANCES_LEVEL = 0.001
# How much worse the cross-validated error rate or AUC must be to deserve a warning.
OPTIMISM = 0.03
# How far a prior must lie below its class's share of the rows to be blamed for errors.
PRIOR_GAP = 0.05


def with_findings(analysis: Analysis, method: str) -> Analysis:
    found = [*_about_means(analysis), *_about_covariances(analysis, method)]
    if analysis.validation is not None:
        found += _about_validation(analysis.validation)
        found += _about_priors(analysis, method)
    findings = [Finding(code=code, message=message) for code, message in found]
    return analysis.model_copy(update={"findings": findings})


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def _about_means(analysis: Analysis) -> Found:
    if analysis.equal_means is None:
        yield (
            "means_not_tested",
            "There are too few rows for these terms to test whether the class means differ. "
            "Judge the model by its k-fold results.",
        )
        return
    evidence = f"Wilks' lambda {analysis.wilks_lambda:.3g}, {_p(analysis.equal_means.p_value)}"
    if analysis.equal_means.p_value > MEANS_LEVEL:
        yield (
            "means_do_not_differ",
            f"The class means do not differ significantly ({evidence}), so a rule based on them "
            "may be no better than chance.",
        )
        return
    yield "means_differ", f"The class means differ ({evidence})."
    pairs = analysis.centroid_distances
    if alike := [f"{d.i} / {d.j}" for d in pairs if d.test and d.test.p_value > MEANS_LEVEL]:
        yield (
            "classes_alike",
            f"The means of these pairs of classes do not differ significantly: {listing(alike)}.",
        )


def _about_covariances(analysis: Analysis, method: str) -> Found:
    box = analysis.box_m
    if analysis.class_statistics[0].standard_deviations is None:
        yield (
            "covariances_not_tested",
            "Only the pooled covariance was given, so Box's M cannot be computed.",
        )
    elif box is None:
        yield (
            "covariances_not_tested",
            "Box's M cannot be computed, since a class has too few rows or a term that does not "
            "vary in it.",
        )
    elif box.p_value < COVARIANCES_LEVEL:
        advice = (
            "This method allows for that."
            if method in SEPARATE
            else "This method assumes that they are equal; compare its k-fold results with those "
            "of `quadratic`. The test also reacts to data that is not normal."
        )
        evidence = f"Box's M {box.statistic:,.1f}, {_p(box.p_value)}"
        yield "unequal_covariances", f"The classes' covariances are unequal ({evidence}). {advice}"


def _about_validation(validation: Validation) -> Found:
    seen, unseen = validation.resubstitution, validation.k_fold
    if unseen is None or unseen.skipped_rows:
        missed = unseen.skipped_rows if unseen else validation.rows
        yield (
            "k_fold_incomplete",
            f"K-fold validation leaves out {missed} of {validation.rows} rows, because the model "
            "could not be fitted without their folds. It rests on very few rows.",
        )
    if unseen is None:
        return
    auc_drop = seen.auc - unseen.auc if seen.auc and unseen.auc else 0
    if max(unseen.error_rate - seen.error_rate, auc_drop) > OPTIMISM:
        auc = f", and AUC falls from {seen.auc:.3f} to {unseen.auc:.3f}" if auc_drop > 0 else ""
        yield (
            "training_flatters",
            f"Training results flatter the model: it errs on {seen.error_rate:.1%} of the rows it "
            f"was fitted to and on {unseen.error_rate:.1%} of rows held out{auc}. Expect the "
            "latter. More rows, fewer features or `shrinkage` narrow the gap.",
        )


def _about_priors(analysis: Analysis, method: str) -> Found:
    """A rule that ignores how rare a class is can err more often than always naming another."""
    held_out = analysis.validation and analysis.validation.k_fold
    # Costs and lending decisions do not aim at the fewest errors.
    if not held_out or held_out.mean_cost is not None or analysis.credit:
        return
    groups, balanced = analysis.class_statistics, held_out.balanced_accuracy
    largest = max(groups, key=lambda group: group.count)
    share = largest.count / sum(group.count for group in groups)
    if balanced is None or 1 - held_out.error_rate >= share or largest.prior > share - PRIOR_GAP:
        return
    remedy = 'set `priors` to "proportional"'
    if method == "distance":
        remedy = f"use `quadratic` and {remedy}"
    yield (
        "priors_lower_accuracy",
        f"The model is right on {1 - held_out.error_rate:.1%} of rows, and always naming "
        f"{listing([largest.label])} would be right on {share:.1%}. The priors are the cause: they "
        f"give that class {largest.prior:.1%}, so that rarer classes are found too. Balanced "
        f"accuracy, the mean over the classes, is {balanced:.1%}, where guessing gets "
        f"{1 / len(groups):.1%}. For the fewest errors, {remedy}.",
    )

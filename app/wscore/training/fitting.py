"""From moments to a fitted rule: drop what is redundant, select, shrink, or refuse by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from wscore.errors import Invalid, listing
from wscore.limits import MAX_MODEL_NUMBERS, MAX_TERMS
from wscore.model.analysis import StepwiseStep
from wscore.model.document import Headline, ModelDocument, StoredRule, Training
from wscore.model.features import Feature, Term
from wscore.stats.arrays import Ints
from wscore.stats.covariance import automatic_shrinkage, independent_terms, shrink
from wscore.stats.discriminant import Discriminant, fit_discriminant
from wscore.stats.moments import Moments
from wscore.stats.rule import SEPARATE
from wscore.stats.stepwise import select_groups
from wscore.training.options import FitOptions, Stepwise, cost_matrix, positions, prior_vector
from wscore.training.term_screening import term_groups, thin_indicators, usable_terms

_USE_SHRINKAGE = 'set `shrinkage` to "auto" or a larger number'


@dataclass(frozen=True)
class Fitted:
    discriminant: Discriminant
    terms: list[Term]
    kept: Ints  # Where `terms` stand among those that were offered.
    steps: list[StepwiseStep] | None
    notes: list[str]


def most_terms(k: int) -> int:
    return min(MAX_TERMS, int((MAX_MODEL_NUMBERS / k) ** 0.5))


def check_terms(terms: Sequence[Term], k: int) -> None:
    if len(terms) > most_terms(k):
        groups = term_groups(terms)
        widest = sorted(groups, key=lambda name: -len(groups[name]))[:3]
        message = f"The features make {len(terms)} terms, and {k} classes allow {most_terms(k)}."
        remedy = f"Use fewer features or levels; {listing(widest)} make the most."
        raise Invalid.at("features", f"{message} {remedy}", code="too_many_terms")
    if clashes := [name for name, count in Counter(t.name for t in terms).items() if count > 1]:
        message = f"Two terms would both be called {listing(clashes)}. Rename a column or a level."
        raise Invalid.at("features", message)


def fit_terms(
    terms: Sequence[Term], moments: Moments, classes: Sequence[str], options: FitOptions
) -> Fitted:
    separate = options.method in SEPARATE
    if moments.freedom <= 0 or not moments.rows.all() or (separate and moments.counts.min() <= 1):
        raise _too_few_rows(moments, classes, "to estimate a covariance. Add rows")
    stepwise, names = options.stepwise, list(term_groups(terms))
    forced = [
        names[i] for i in positions(stepwise.forced if stepwise else [], names, "stepwise.forced")
    ]
    # Of collinear terms the later ones are dropped, so forced features come first.
    order = np.argsort([term.feature not in forced for term in terms], kind="stable")
    kept, notes, singular = usable_terms([terms[index] for index in order], moments.select(order))
    kept = np.sort(order[kept])
    if separate and not options.shrinkage:
        thin = thin_indicators([terms[index] for index in kept], moments.select(kept), ["missing"])
        if thin.any() and not thin.all():
            notes.append(
                f"Dropped {listing(terms[index].name for index in kept[thin])}: a class has too "
                "few such gaps for a covariance of its own. `shrinkage` keeps it."
            )
            kept = kept[~thin]
    steps = None
    if stepwise:
        if singular and stepwise.direction == "backward":
            raise _too_few_rows(moments, classes, "to start from every feature. Select `forward`")
        offered = [terms[index] for index in kept]
        chosen, steps = _select(offered, moments.select(kept), stepwise, forced)
        if left_out := term_groups(offered).keys() - {offered[index].feature for index in chosen}:
            notes.append(f"Stepwise selection left out {listing(sorted(left_out))}.")
        kept = kept[chosen]
    terms, moments = [terms[index] for index in kept], moments.select(kept)

    shrinkage = options.shrinkage
    if shrinkage == "auto":
        shrinkage = automatic_shrinkage(moments, separate=separate)
    if singular and not independent_terms(shrink(moments.pooled, moments.pooled, shrinkage)).all():
        raise _too_few_rows(
            moments, classes, f"for {len(terms)} terms. Add rows, or {_USE_SHRINKAGE}"
        )
    if separate:
        _check_each_class(terms, moments, classes, shrinkage)
    if (options.dimensions or 0) > (most := min(len(terms), len(classes) - 1)):
        message = f"{len(classes)} classes and {len(terms)} terms give {most} canonical functions."
        raise Invalid.at("dimensions", f"{message} Lower `dimensions`.")
    discriminant = fit_discriminant(
        moments,
        options.method,
        prior_vector(options, classes, moments.counts),
        shrinkage=shrinkage,
        dimensions=options.dimensions,
        costs=None if options.costs is None else cost_matrix(options.costs, classes),
    )
    return Fitted(discriminant, list(terms), kept, steps, notes)


def _too_few_rows(moments: Moments, classes: Sequence[str], purpose: str) -> Invalid:
    counts = sorted(zip(moments.counts, classes, strict=True))[:20]
    listed = ", ".join(f"{listing([label])}: {count:.10g}" for count, label in counts)
    weighted = not np.array_equal(moments.rows, moments.counts)
    hint = " Weights count as numbers of cases." if weighted else ""
    return Invalid(f"The class counts ({listed}) are too few {purpose}.{hint}", code="too_few_rows")


def _check_each_class(
    terms: Sequence[Term], moments: Moments, classes: Sequence[str], shrinkage: float
) -> None:
    remedy = f'Use "method": "linear", or {_USE_SHRINKAGE}'
    if not shrinkage and moments.rows.min() <= len(terms):
        purpose = f"for a covariance of {len(terms)} terms in each class. {remedy}"
        raise _too_few_rows(moments, classes, purpose)
    for label, own in zip(classes, moments.covariances, strict=True):
        covariance = shrink(own, moments.pooled, shrinkage)
        varies = covariance.diagonal() > 1e-20 * moments.pooled.diagonal()
        if stuck := list(compress(terms, ~(varies & independent_terms(covariance)))):
            raise Invalid.at(
                stuck[0].feature,
                f"Within class {listing([label])}, {listing(term.name for term in stuck)} is "
                f"constant or determined by other terms, so its covariance is singular. {remedy}.",
                code="singular_covariance",
            )


def _select(
    terms: Sequence[Term], moments: Moments, options: Stepwise, forced: Sequence[str]
) -> tuple[Ints, list[StepwiseStep]]:
    groups = term_groups(terms)
    names, members = list(groups), list(groups.values())
    chosen, steps = select_groups(
        moments,
        moments.pooled,
        members,
        direction=options.direction,
        passes=lambda move, to_enter: options.passes(
            move.test.f,
            move.test.p_value,
            one_term=len(members[move.group]) == 1,
            to_enter=to_enter,
        ),
        forced=[names.index(name) for name in forced if name in groups],
    )
    if not chosen:
        message = "No feature passes the `stepwise` thresholds: the class means hardly differ."
        raise Invalid.at(
            "stepwise", f"{message} Relax them, or force a feature.", code="no_features"
        )
    table = [
        StepwiseStep(
            action="enter" if step.entered else "remove",
            feature=names[step.move.group],
            wilks_lambda=step.wilks_lambda,
            **vars(step.move.test),
        )
        for step in steps
    ]
    return np.sort(np.concatenate([members[group] for group in chosen])), table


def build_document(
    fitted: Fitted,
    features: Sequence[Feature],
    classes: list[str],
    *,
    notes: Sequence[str] = (),
    validation: Headline | None = None,
    **source: object,
) -> ModelDocument:
    """`source` holds the fields of `Training` that the fit itself does not know."""
    fit, used = fitted.discriminant, term_groups(fitted.terms)
    assert fit.rule.canonical is not None
    priors = dict(zip(classes, fit.priors.tolist(), strict=True))
    training = {
        "rows": int(fit.moments.rows.sum()),
        "class_counts": dict(zip(classes, fit.moments.rows.tolist(), strict=True)),
        "shrinkage": fit.shrinkage,
        "dimensions": len(fit.rule.canonical) if fit.method == "fisher" else None,
    }
    return ModelDocument(
        method=fit.method,
        classes=classes,
        priors=None if fit.method == "distance" else priors,
        features=[f.model_copy(update={"used": f.name in used}) for f in features],
        terms=fitted.terms,
        rule=StoredRule.of(fit.rule),
        notes=[*notes, *fitted.notes],
        training=Training.model_validate(training | source),
        validation=validation,
    )

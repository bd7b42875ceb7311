"""What an imported file must satisfy beyond its schema: whatever training would guarantee."""

import numpy as np
from pydantic import ValidationError

from wscore.errors import Invalid
from wscore.exports.analysis_checks import check_analysis
from wscore.exports.requirements import check_shapes, check_values, require, rises
from wscore.limits import MAX_MODEL_NUMBERS
from wscore.model.credit.analysis import analyse
from wscore.model.credit.cutoffs import with_policy
from wscore.model.credit_document import Credit
from wscore.model.document import ModelDocument
from wscore.model.features import Feature, LevelTerm, StepsTerm, Term, ValueTerm
from wscore.model.file import ModelFile
from wscore.model.functions import polynomials
from wscore.stats.discriminant import SEPARATE
from wscore.tabular.labels import label_of, match_key


def checked(file: ModelFile) -> ModelFile:
    document, analysis = file.document, file.analysis
    check_values(file)
    _check_columns(document)
    try:
        with np.errstate(all="raise", under="ignore"):
            _check_rule(document)
            if document.credit:
                _check_credit(document, document.credit)
            if analysis:
                check_analysis(document, analysis)
            if analysis and analysis.credit and document.credit:
                # What the cut-offs do follows from the bands, so it is not taken on trust.
                again = analyse(document.credit, analysis.credit.bands)
                analysis = analysis.model_copy(update={"credit": again})
    except (FloatingPointError, OverflowError, ValidationError):
        require(False, "document", "have numbers that can be computed with")
    return file.model_copy(update={"analysis": analysis})


def _check_distinct(names: list[str], field: str) -> None:
    keys = set(map(match_key, names)) - {""}
    require(len(keys) == len(names), field, "differ in more than letter case, and not be blank")


def _check_columns(document: ModelDocument) -> None:
    classes, terms = document.classes, document.terms
    _check_distinct(classes, "document.classes")
    require(list(map(label_of, classes)) == classes, "document.classes", "have no stray spaces")
    features = {feature.name: feature for feature in document.features}
    _check_distinct([feature.name for feature in document.features], "document.features")
    used = {name for name, feature in features.items() if feature.used}
    require({t.feature for t in terms} == used, "document.terms", "read just the used features")
    require(len({t.name for t in terms}) == len(terms), "document.terms", "differ in name")
    for index, feature in enumerate(document.features):
        field, is_number = f"document.features.{index}", feature.type == "number"
        fits = feature.levels is None if is_number else bool(feature.levels) or not feature.used
        require(fits, f"{field}.levels", "be given for a category, and only then")
        _check_distinct(feature.levels or [], f"{field}.levels")
        ends = [end for end in (feature.low, feature.high) if end is not None]
        require(len(ends) != 1 and ends == sorted(ends), f"{field}.low", "come with a `high` above")
    for index, term in enumerate(terms):
        fits = _fits(term, features[term.feature])
        require(fits, f"document.terms.{index}", "match its feature's type, levels or rising edges")
    if training := document.training:
        counts = training.class_counts
        fits = set(counts) == set(classes) and all([*counts.values(), training.rows])
        require(fits, "document.training.class_counts", "count rows in each class")


def _fits(term: Term, feature: Feature) -> bool:
    levels = feature.levels or []
    if isinstance(term, ValueTerm):
        return not levels and (term.fill is not None or not feature.nullable)
    if isinstance(term, LevelTerm):
        return term.level in levels
    if isinstance(term, StepsTerm) and term.edges is not None:
        return not levels and rises(term.edges) and len(term.values) == len(term.edges) + 1
    return not isinstance(term, StepsTerm) or len(term.values) == len(levels) > 0


def _check_rule(document: ModelDocument) -> None:
    stored, k, p = document.rule, len(document.classes), len(document.terms)
    separate, field = document.method in SEPARATE, "document.rule"
    require((stored.weights is None) == separate, f"{field}.weights", "be given if it is linear")
    # Only a printed function has no data behind it.
    from_data = [stored.means, stored.whiteners, stored.canonical, document.training]
    is_printed = document.method == "linear" and from_data == [None] * 4
    require(is_printed or all(from_data), field, "have `means`, `whiteners` and `canonical`")
    require(is_printed or k * p * p <= MAX_MODEL_NUMBERS, "document.terms", "be fewer")
    check_shapes(
        stored,
        field,
        center=(p,),
        constants=(k,),
        weights=(k, p),
        means=(k, p),
        whiteners=(k if separate else 1, p, p),
        canonical=(min(len(stored.canonical or []), p, k - 1), p),
        costs=(k, k),
    )
    if (priors := document.priors) is None:
        require(is_printed or document.method == "distance", "document.priors", "be given")
    else:
        fits = set(priors) == set(document.classes) and min(priors.values()) > 0
        require(fits and np.isclose(sum(priors.values()), 1), "document.priors", "add up to 1")
    rule = stored.load()
    require(rule.costs is None or np.ptp(rule.costs, axis=1).any(), f"{field}.costs", "differ")
    if rule.whiteners is not None:
        require(np.linalg.slogdet(rule.whiteners).sign.all(), f"{field}.whiteners", "be invertible")
        require(np.square(rule.whitened_means).max() < 1e280, f"{field}.means", "be smaller")
    if rule.weights is not None and rule.means is not None and rule.canonical is not None:
        # Otherwise W would tell one story, and the distances and the charts another.
        implied = rule.means @ rule.canonical.T @ rule.canonical
        size = np.abs(rule.means) @ np.abs(rule.canonical.T) @ np.abs(rule.canonical)
        agree = (np.abs(rule.weights - implied) <= 1e-6 * size.max(axis=0)).all()
        require(agree, f"{field}.weights", "follow from `means` and `canonical`")
    parts = [part for part in vars(polynomials(rule)).values() if part is not None]
    require(all(np.abs(part).max() < 1e280 for part in parts), field, "have smaller numbers")


def _check_credit(document: ModelDocument, credit: Credit) -> None:
    try:
        credit.check_against(document.classes, document.features, document.terms)
        again = with_policy(credit, credit.policy, document.features)
    except (ValueError, Invalid) as error:
        require(False, "document.credit", f"fit the model: {str(error).rstrip('.')}")
    cutoffs = [(c.approve_below, c.decline_above) for c in (credit, again)]
    agree = np.allclose(cutoffs[0], cutoffs[1]) and (again.policy, again.cutoffs_from) == (
        credit.policy,
        credit.cutoffs_from,
    )
    require(agree, "document.credit.policy", "give the model's cut-offs and wording")
    # A derived model shifts these, and rounding must not flatten the line or empty a class.
    log_odds, rate = credit.calibration.log_odds, credit.training_bad_rate
    fits = np.diff(log_odds).min() > 1e-12 * (100 + np.abs(log_odds).max()) and rate > 1e-30
    require(fits, "document.credit", "have a calibration that clearly rises, and a bad rate")
    numbers = {feature.name for feature in document.features if feature.type == "number"}
    fits = set(credit.limits) <= numbers and all(a <= b for a, b in credit.limits.values())
    require(fits, "document.credit.limits", "be ranges of numbers, the low end first")
    fits = credit.least_filled <= sum(feature.used for feature in document.features)
    require(fits, "document.credit.least_filled", "not exceed the number of used features")

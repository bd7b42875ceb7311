"""A model as named formulas, from its inputs to its answer."""

import re
from collections.abc import Iterable
from itertools import chain

import numpy as np

from wscore.errors import Conflict, listing
from wscore.exports.credit_formulas import CreditFormulas, is_unseen
from wscore.exports.steps import (
    GAP,
    UNKNOWN,
    Formula,
    Step,
    exp,
    first,
    is_gap,
    needs,
    numbered,
    weighted,
)
from wscore.limits import MAX_MAGNITUDE
from wscore.model.document import ModelDocument
from wscore.model.features import Feature, LevelTerm, PairTerm, Steps, StepsTerm, Term, ValueTerm
from wscore.stats.rule import Rule
from wscore.tabular.labels import match_key, numbers_among, unique_names

# Beyond this many products, a file is too large for the programs that would read it.
MAX_PRODUCTS = 100_000
_TEXTS = ("class", "outcome", "reason_", "note", "error")


def not_exportable(reason: str) -> Conflict:
    return Conflict(f"{reason} Export it with `format=json`.", code="not_exportable")


def inputs(document: ModelDocument) -> list[Feature]:
    """A field that is not scored is still read where a rule or a limit needs it."""
    limits = document.credit.limits if document.credit else {}
    return [f for f in document.features if f.used or f.policy or (f.name in limits and f.is_read)]


def results(document: ModelDocument, taken: Iterable[str]) -> list[Step]:
    """The answer, named as in a scored file. A name that is `taken` gains an underscore."""
    rule, classes, features = document.rule.load(), document.classes, inputs(document)
    raw = {f.name: _read(f, f"x{n}", _largest_input(rule)) for n, f in enumerate(features, 1)}
    by_name = {feature.name: feature for feature in features}
    centred = []
    for index, (term, center) in enumerate(zip(document.terms, rule.center, strict=True)):
        value = _term(term, name := f"term{index + 1}", by_name, raw)
        unseen = [is_unseen(by_name[n], raw[n]) for n in term.features if by_name[n].policy]
        if unseen and document.credit:
            value = ("case", ("or", *unseen), document.credit.average[index], value)
        centred.append(Step(name, ("-", value, center)))
    scores = numbered("score", _scores(rule, centred))
    posteriors = _posteriors(scores)
    decided = _decide(rule, scores, posteriors)

    answer: list[tuple[str, Formula]] = [
        ("class", ("lookup", decided, dict(enumerate(classes)), None))
    ]
    for i, j in zip(*rule.pairs, strict=True):
        answer.append((f"w_{classes[i]}_vs_{classes[j]}", ("-", scores[i], scores[j])))
    answer += zip((f"posterior_{label}" for label in classes), posteriors, strict=True)
    if document.credit:
        answer += CreditFormulas(document, raw).results(centred, scores, decided)

    refusals = [_refusal(feature, raw[feature.name]) for feature in features]
    conditions, messages = zip(*refusals, strict=True)
    fault = first("fault", conditions)
    error = ("lookup", fault, dict(enumerate(messages)), None)
    answer.append(("error", error))
    steps, columns = [], unique_names((name for name, _ in answer), taken)
    for column, (name, formula) in zip(columns, answer, strict=True):
        if formula is not error:
            formula = ("case", ("isMissing", fault), formula, None)
        steps.append(Step(column, formula, name.startswith(_TEXTS)))
    return steps


def _largest_input(rule: Rule) -> float:
    """The service refuses a row whose scores overflow. Below this, none can."""
    slopes = [np.abs(m).sum(axis=-1).max() for m in (rule.weights, rule.whiteners) if m is not None]
    return float(min(MAX_MAGNITUDE, 1e140 / max(*slopes, 1)))


def _read(feature: Feature, name: str, largest: float) -> Step:
    """As in the raw matrix: a number or null, or a category's code."""
    if feature.type == "number":
        if not (gap_codes := numbers_among(feature.gaps)):
            return Step(name, ("number", feature.name, largest))
        number = Step(f"{name}_number", ("number", feature.name, largest))
        is_code = ("or", *(("equal", number, code) for code in gap_codes))
        coded = Step(f"{name}_coded", ("case", ("isMissing", number), 0, is_code, 1, 0))
        return Step(name, ("case", ("equal", coded, 0), number, None))
    text = Step(f"{name}_text", ("text", feature.name), is_text=True)
    levels = [*((GAP, gap) for gap in feature.gaps), *enumerate(feature.known_levels)]
    codes = {spelling: code for code, level in levels for spelling in _spellings(level)}
    other = UNKNOWN if feature.other_level is None else feature.other_level
    code = ("lookup", text, codes, other) if codes else other
    return Step(name, ("case", ("isMissing", text), GAP, code))


def _spellings(level: str) -> list[str]:
    """A level's usual forms after `lower`, which in SQLite leaves all but A to Z alone."""
    key = match_key(level)
    forms = [level, key, level.lower(), level.upper(), level.title(), level.capitalize()]
    forms += [f"{level}.0", f"{level}.00"]
    lowered = {form.lower() for form in forms}
    lowered |= {re.sub("[A-Z]", lambda letter: letter[0].lower(), form) for form in forms}
    return sorted(form for form in lowered if match_key(form) == key)


def _refusal(feature: Feature, raw: Step) -> tuple[Formula, str]:
    """When the service would refuse the input, and what to say then."""
    wrong: Formula = ("lessThan", raw, GAP if feature.accepts_gap else 0)
    wanted = "one of the model's levels"
    if feature.type == "number":
        wrong, wanted = ("isMissing", raw), "a number of a usable size"
        if feature.accepts_gap:
            *_, with_codes = needs(raw.formula) or [raw]
            wrong = ("isMissing", with_codes)
            given = Step(f"{raw.name}_given", ("case", ("given", feature.name), 1, 0))
            wrong = ("and", wrong, ("equal", given, 1))
    return wrong, f"{listing([feature.name])} must be {wanted}."


def _term(term: Term, name: str, features: dict[str, Feature], read: dict[str, Step]) -> Formula:
    feature, raw = features[term.feature], read[term.feature]
    if isinstance(term, ValueTerm):
        return ("case", ("isMissing", raw), term.fill or 0.0, raw)
    if isinstance(term, LevelTerm):
        return ("lookup", raw, {(feature.levels or []).index(term.level): 1}, 0)
    if isinstance(term, StepsTerm):
        return _steps(term, raw)
    if isinstance(term, PairTerm):
        row, column = _steps(term.rows, raw), _steps(term.columns, read[term.other])
        cell = Step(f"{name}_cell", ("sum", ("*", len(term.values[0]), row), column))
        return ("lookup", cell, dict(enumerate(chain(*term.values))), 0)
    return ("case", is_gap(feature, raw), 1, 0)


def _steps(steps: Steps, raw: Step) -> Formula:
    if steps.edges is None:
        return ("lookup", raw, dict(enumerate(steps.values)), steps.missing)
    return ("bins", raw, steps.edges, steps.values, steps.missing)


def _scores(rule: Rule, centred: list[Step]) -> list[Formula]:
    slopes = rule.whiteners if rule.weights is None else rule.weights
    assert slopes is not None
    if (products := np.count_nonzero(slopes)) > MAX_PRODUCTS:
        raise not_exportable(
            f"The model has {products} coefficients, and PMML and SQL take {MAX_PRODUCTS}."
        )
    if rule.weights is not None:
        return [weighted(c, row, centred) for c, row in zip(rule.constants, slopes, strict=True)]
    scores = []
    for index, (whitener, mean) in enumerate(zip(slopes, rule.whitened_means, strict=True)):
        gaps = (weighted(-m, row, centred) for m, row in zip(mean, whitener, strict=True))
        squares = (("*", gap, gap) for gap in numbered(f"whitened{index + 1}_", gaps))
        scores.append(("-", rule.constants[index], ("*", 0.5, ("sum", *squares))))
    return scores


def _posteriors(scores: list[Step]) -> list[Step]:
    top = Step("top_score", ("max", *scores))
    shares = numbered("share", (exp(("-", score, top)) for score in scores))
    return numbered("posterior", (("/", share, ("sum", *shares)) for share in shares))


def _decide(rule: Rule, scores: list[Step], posteriors: list[Step]) -> Step:
    merits = scores
    if rule.costs is not None:
        expected = numbered("cost", (weighted(0, column, posteriors) for column in rule.costs.T))
        least = np.finfo(np.float64).tiny
        merits = numbered("merit", (("-", 0, ("ln", ("max", cost, least))) for cost in expected))
    wins = []
    for merit in merits:
        margin = ("sum", rule.rounding, ("*", 1e-14, ("abs", merit)))
        leads = [("greaterThan", ("-", merit, m), margin) for m in merits if m is not merit]
        wins.append(("and", *leads))
    return first("decided", wins)

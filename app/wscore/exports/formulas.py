"""A model as named formulas, from its inputs to its answer. `sql` and `pmml` each spell them out.

A formula is a number, a text, None, a `Step`, or a tuple of an operator and its operands. The
operators are PMML's built-in functions, and these:

    ("number", name, largest)           an input as a number; null if it is none, or too large
    ("text", name)                      an input in lower case, with single spaces
    ("given", name)                     whether an input is not null
    ("case", condition, then, ..., otherwise)
    ("lookup", step, {key: value}, otherwise)
    ("bins", step, edges, values, for null)

Strict readers of PMML allow no arithmetic or comparison on null, so each is guarded by a case.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from wscore.errors import Conflict, listing
from wscore.limits import MAX_MAGNITUDE
from wscore.model.credit_document import Credit
from wscore.model.document import ModelDocument
from wscore.model.features import Feature, LevelTerm, PairTerm, Steps, StepsTerm, Term, ValueTerm
from wscore.stats.arrays import Floats
from wscore.stats.rule import Rule
from wscore.tabular.labels import match_key, numbers_among, unique_names

Formula = Any
# Beyond this many products, a file is too large for the programs that would read it.
MAX_PRODUCTS = 100_000
GAP, UNKNOWN = -1, -2  # The codes of a category that is at no level.


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    formula: Formula
    is_text: bool = False


def not_exportable(reason: str) -> Conflict:
    return Conflict(f"{reason} Export it with `format=json`.", code="not_exportable")


def inputs(document: ModelDocument) -> list[Feature]:
    """A dropped number is still read where an absurd value of it refers the applicant."""
    limits = document.credit.limits if document.credit else {}
    return [f for f in document.features if f.used or (f.name in limits and f.low is not None)]


def results(document: ModelDocument, taken: Iterable[str]) -> list[Step]:
    """The answer, named as in a scored file. A name that is `taken` gains an underscore."""
    rule, classes, features = document.rule.load(), document.classes, inputs(document)
    raw = {f.name: _read(f, f"x{n}", _largest_input(rule)) for n, f in enumerate(features, 1)}
    by_name = {feature.name: feature for feature in features}
    centred = [
        Step(f"term{n}", ("-", _term(term, f"term{n}", by_name, raw), center))
        for n, (term, center) in enumerate(zip(document.terms, rule.center, strict=True), 1)
    ]
    scores = _numbered("score", _scores(rule, centred))
    posteriors = _posteriors(scores)
    decided = _decide(rule, scores, posteriors)

    answer: list[tuple[str, Formula]] = [
        ("class", ("lookup", decided, dict(enumerate(classes)), None))
    ]
    for i, j in zip(*rule.pairs, strict=True):
        answer.append((f"w_{classes[i]}_vs_{classes[j]}", ("-", scores[i], scores[j])))
    answer += zip((f"posterior_{label}" for label in classes), posteriors, strict=True)
    if credit := document.credit:
        bad = classes.index(credit.bad_class)
        doubts = [("isMissing", decided), *_doubts(credit, features, raw)]
        answer += _credit(credit, Step("w", ("-", scores[bad], scores[1 - bad])), doubts)

    refusals = [_refusal(feature, raw[feature.name]) for feature in features]
    conditions, messages = zip(*refusals, strict=True)
    fault = _first("fault", conditions)
    error = ("lookup", fault, dict(enumerate(messages)), None)
    answer.append(("error", error))
    steps, columns = [], unique_names((name for name, _ in answer), taken)
    for column, (name, formula) in zip(columns, answer, strict=True):
        if formula is not error:
            formula = ("case", ("isMissing", fault), formula, None)
        steps.append(Step(column, formula, name in ("class", "outcome", "error")))
    return steps


def in_stages(steps: list[Step]) -> list[list[Step]]:
    """All that `steps` need, in stages that each use only the stages before."""
    stage_of: dict[Step, int] = {}

    def place(step: Step) -> int:
        if step not in stage_of:
            stage_of[step] = max(map(place, needs(step.formula)), default=-1) + 1
        return stage_of[step]

    count = max(place(needed) for step in steps for needed in needs(step.formula)) + 1
    return [[step for step in stage_of if stage_of[step] == stage] for stage in range(count)]


def needs(formula: Formula) -> list[Step]:
    if isinstance(formula, tuple):
        return [step for operand in formula for step in needs(operand)]
    return [formula] if isinstance(formula, Step) else []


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
    levels = [*((GAP, gap) for gap in feature.gaps), *enumerate(feature.levels or [])]
    codes = {spelling: code for code, level in levels for spelling in _spellings(level)}
    is_gap = ("isMissing", text)
    return Step(name, ("case", is_gap, GAP, ("lookup", text, codes, UNKNOWN)))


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


def _is_gap(feature: Feature, raw: Step) -> Formula:
    return ("isMissing", raw) if feature.type == "number" else ("equal", raw, GAP)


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
    return ("case", _is_gap(feature, raw), 1, 0)


def _steps(steps: Steps, raw: Step) -> Formula:
    if steps.edges is None:
        return ("lookup", raw, dict(enumerate(steps.values)), steps.missing)
    return ("bins", raw, steps.edges, steps.values, steps.missing)


def _numbered(name: str, formulas: Iterable[Formula]) -> list[Step]:
    return [Step(f"{name}{number}", formula) for number, formula in enumerate(formulas, 1)]


def _first(name: str, conditions: Iterable[Formula]) -> Step:
    """The position of the first condition that holds, or null."""
    branches = ((condition, position) for position, condition in enumerate(conditions))
    return Step(name, ("case", *chain(*branches), None))


def _weighted(constant: float, weights: Floats, steps: list[Step]) -> Formula:
    products = [("*", weight, step) for weight, step in zip(weights, steps, strict=True) if weight]
    return ("sum", *products, constant)


def _scores(rule: Rule, centred: list[Step]) -> list[Formula]:
    slopes = rule.whiteners if rule.weights is None else rule.weights
    assert slopes is not None
    if (products := np.count_nonzero(slopes)) > MAX_PRODUCTS:
        raise not_exportable(
            f"The model has {products} coefficients, and PMML and SQL take {MAX_PRODUCTS}."
        )
    if rule.weights is not None:
        return [_weighted(c, row, centred) for c, row in zip(rule.constants, slopes, strict=True)]
    scores = []
    for index, (whitener, mean) in enumerate(zip(slopes, rule.whitened_means, strict=True)):
        gaps = (_weighted(-m, row, centred) for m, row in zip(mean, whitener, strict=True))
        squares = (("*", gap, gap) for gap in _numbered(f"whitened{index + 1}_", gaps))
        scores.append(("-", rule.constants[index], ("*", 0.5, ("sum", *squares))))
    return scores


def _exp(power: Formula) -> Formula:
    # Postgres takes underflow for an error.
    return ("case", ("lessThan", power, -700), 0, ("exp", power))


def _posteriors(scores: list[Step]) -> list[Step]:
    top = Step("top_score", ("max", *scores))
    shares = _numbered("share", (_exp(("-", score, top)) for score in scores))
    return _numbered("posterior", (("/", share, ("sum", *shares)) for share in shares))


def _decide(rule: Rule, scores: list[Step], posteriors: list[Step]) -> Step:
    merits = scores
    if rule.costs is not None:
        expected = _numbered("cost", (_weighted(0, column, posteriors) for column in rule.costs.T))
        least = np.finfo(np.float64).tiny
        merits = _numbered("merit", (("-", 0, ("ln", ("max", cost, least))) for cost in expected))
    wins = []
    for merit in merits:
        margin = ("sum", rule.rounding, ("*", 1e-14, ("abs", merit)))
        leads = [("greaterThan", ("-", merit, m), margin) for m in merits if m is not merit]
        wins.append(("and", *leads))
    return _first("decided", wins)


def _doubts(credit: Credit, features: list[Feature], raw: dict[str, Step]) -> list[Formula]:
    """What refers an applicant whatever the score: absurd values, or too many gaps."""
    doubts: list[Formula] = []
    for name in (feature.name for feature in features if feature.name in credit.limits):
        low, high = credit.limits[name]
        outside = ("or", ("lessThan", raw[name], low), ("greaterThan", raw[name], high))
        doubts.append(("case", ("isMissing", raw[name]), 0, outside, 1, 0))
    filled = [("case", _is_gap(f, raw[f.name]), 0, 1) for f in features if f.used]
    return [
        ("greaterThan", Step("outside", ("sum", *doubts, 0)), 0),
        ("lessThan", Step("filled", ("sum", *filled)), credit.least_filled),
    ]


def _credit(credit: Credit, w: Step, doubts: list[Formula]) -> list[tuple[str, Formula]]:
    line, scale = credit.calibration.line(), credit.policy.points
    pieces: list[Formula] = []
    for x, end, y, slope in zip(line.x, line.x[1:], line.y, line.slopes, strict=False):
        pieces += [("lessOrEqual", w, end), ("sum", y, ("*", slope, ("-", w, x)))]
    del pieces[-2]  # The last line runs on.
    log_odds = Step("log_odds", ("case", *pieces))
    good_odds = _exp(("-", 0, ("max", log_odds, -700)))
    probability = Step("probability", ("/", 1, ("sum", 1, good_odds)))
    approved = ("lessThan", probability, credit.approve_below)
    declined = ("greaterThan", probability, credit.decline_above)
    outcome = ("case", ("or", *doubts), "refer", approved, "approve", declined, "decline", "refer")
    return [
        ("probability_of_default", probability),
        ("points", ("-", scale.offset, ("*", scale.factor, log_odds))),
        ("outcome", outcome),
    ]

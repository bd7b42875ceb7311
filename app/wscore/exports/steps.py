"""Named formulas, which `sql` and `pmml` each spell out.

A formula is a number, a text, None, a `Step`, or a tuple of an operator and its operands. The
operators are PMML's built-in functions, and these:

    ("number", name, largest)           an input as a number; null if it is none, or too large
    ("text", name)                      an input in lower case, with single spaces
    ("given", name)                     whether an input is not null
    ("case", condition, then, ..., otherwise)
    ("lookup", step, {key: value}, otherwise)
    ("bins", step, edges, values, for null)
    ("joined", condition, text, ...)    the texts whose conditions hold, with spaces between

Strict readers of PMML allow no arithmetic or comparison on null, so each is guarded by a case.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from wscore.model.features import Feature
from wscore.stats.arrays import Floats

Formula = Any
GAP, UNKNOWN = -1, -2  # The codes of a category that is at no level.


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    formula: Formula
    is_text: bool = False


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


def is_gap(feature: Feature, raw: Step) -> Formula:
    return ("isMissing", raw) if feature.type == "number" else ("equal", raw, GAP)


def numbered(name: str, formulas: Iterable[Formula]) -> list[Step]:
    return [Step(f"{name}{number}", formula) for number, formula in enumerate(formulas, 1)]


def first(name: str, conditions: Iterable[Formula], otherwise: int | None = None) -> Step:
    """The position of the first condition that holds."""
    branches = ((condition, position) for position, condition in enumerate(conditions))
    return Step(name, ("case", *chain(*branches), otherwise))


def weighted(constant: float, weights: Floats, steps: list[Step]) -> Formula:
    products = [("*", weight, step) for weight, step in zip(weights, steps, strict=True) if weight]
    return ("sum", *products, constant)


def exp(power: Formula) -> Formula:
    # Postgres takes underflow for an error.
    return ("case", ("lessThan", power, -700), 0, ("exp", power))

"""A rule written out as polynomials in the original units."""

from dataclasses import dataclass

import numpy as np

from wscore.limits import MAX_MODEL_NUMBERS
from wscore.model.document import ModelDocument
from wscore.schema import Schema
from wscore.stats.arrays import Floats
from wscore.stats.rule import Rule


class Function(Schema):
    """W_ij(x) = intercept + sum of coefficients[a] x_a + sum of quadratic[a][b] x_a x_b."""

    i: str
    j: str
    intercept: float
    coefficients: dict[str, float]
    """By term, in the original units."""
    quadratic: dict[str, dict[str, float]] | None = None
    """A symmetric matrix, for the methods with a covariance for each class."""


@dataclass(frozen=True)
class Polynomials:
    """s_i(x) = constants_i + linear_i . x + x' quadratic_i x."""

    constants: Floats  # (k,)
    linear: Floats  # (k, p)
    quadratic: Floats | None  # (k, p, p)


def polynomials(rule: Rule) -> Polynomials:
    if rule.weights is not None:
        return Polynomials(rule.constants - rule.weights @ rule.center, rule.weights, None)
    assert rule.whiteners is not None and rule.means is not None
    precisions = rule.whiteners.mT @ rule.whiteners
    means = rule.means + rule.center
    linear = np.matvec(precisions, means)
    return Polynomials(rule.constants - np.vecdot(linear, means) / 2, linear, -precisions / 2)


def functions(document: ModelDocument) -> list[Function]:
    """W_ij for each pair; or, where that is too many numbers, only those of the first class."""
    rule = document.rule.load()
    scores = polynomials(rule)
    names = [term.name for term in document.terms]
    pairs = list(zip(*rule.pairs, strict=True))
    if len(pairs) * len(names) ** (1 if scores.quadratic is None else 2) > MAX_MODEL_NUMBERS:
        pairs = pairs[: len(document.classes) - 1]

    def named(values: Floats) -> dict[str, float]:
        return dict(zip(names, values.tolist(), strict=True))

    def squares(i: int, j: int) -> dict[str, dict[str, float]] | None:
        if scores.quadratic is None:
            return None
        return dict(zip(names, map(named, scores.quadratic[i] - scores.quadratic[j]), strict=True))

    return [
        Function(
            i=document.classes[i],
            j=document.classes[j],
            intercept=scores.constants[i] - scores.constants[j],
            coefficients=named(scores.linear[i] - scores.linear[j]),
            quadratic=squares(i, j),
        )
        for i, j in pairs
    ]

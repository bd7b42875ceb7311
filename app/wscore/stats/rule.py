"""A fitted classification rule, and the one place where rows are scored.

Products use `matvec` and `vecdot`, which work row by row. A matrix product rounds differently
with the number of rows, and a decision must replay bit for bit, alone or in a batch.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from wscore.stats.arrays import Floats, Ints

# Methods that give each class its own covariance.
SEPARATE = ("quadratic", "distance")
UNDECIDED = -1


@dataclass(frozen=True)
class Rule:
    """Class scores s_i(x), with u = x - center.

    With `weights`, s_i = weights_i . u + constants_i. Without, s_i = -D²_i / 2 + constants_i.
    In both, D²_i = |whitener_i (u - means_i)|², with one whitener for all classes or one each.
    """

    center: Floats  # (p,)
    constants: Floats  # (k,)
    weights: Floats | None = None  # (k, p)
    means: Floats | None = None  # (k, p), less the center
    whiteners: Floats | None = None  # (1, p, p) or (k, p, p)
    canonical: Floats | None = None  # (d, p), applied to u
    costs: Floats | None = None  # (k, k), true class by predicted class

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The classes i and j of every W_ij, i before j."""
        first, second = np.triu_indices(len(self.constants), 1)
        return first, second

    @cached_property
    def rounding(self) -> float:
        """The error in a score that comes from storing inputs of this size as float64."""
        slopes = self.whiteners if self.weights is None else self.weights
        assert slopes is not None
        return 1e-10 + 2e-15 * float((np.abs(slopes) @ np.abs(self.center)).max())

    @cached_property
    def whitened_means(self) -> Floats:
        assert self.whiteners is not None and self.means is not None
        whitened: Floats = np.matvec(self.whiteners, self.means)
        return whitened


def _centred(rule: Rule, design: Floats) -> Floats:
    # Rows must be contiguous: strided ones take another BLAS kernel, which rounds differently.
    return np.subtract(design, rule.center, order="C")


def distances(rule: Rule, design: Floats) -> Floats | None:
    """Squared Mahalanobis distances (n, k), or None for a rule that has no covariance."""
    if rule.whiteners is None:
        return None
    centred = _centred(rule, design)
    squared = np.empty((len(design), len(rule.constants)))
    for index, mean in enumerate(rule.whitened_means):
        if index < len(rule.whiteners):
            whitened = np.matvec(rule.whiteners[index], centred)
        gap = whitened - mean
        np.vecdot(gap, gap, out=squared[:, index])
    return squared


def class_scores(rule: Rule, design: Floats, squared: Floats | None = None) -> Floats:
    """s_i for each row (n, k). Pass `squared` where the distances are at hand already."""
    if rule.weights is not None:
        linear: Floats = np.matvec(rule.weights, _centred(rule, design)) + rule.constants
        return linear
    squared = distances(rule, design) if squared is None else squared
    assert squared is not None
    return rule.constants - 0.5 * squared


def w_values(rule: Rule, scores: Floats) -> Floats:
    """W_ij for each row and each of `rule.pairs`."""
    first, second = rule.pairs
    return scores.take(first, axis=1) - scores.take(second, axis=1)


def posteriors(scores: Floats) -> Floats:
    by_class = np.ascontiguousarray(scores.T)
    shares: Floats = np.exp(by_class - by_class.max(axis=0))
    # Class by class: NumPy's own sum adds in another order when there is one row.
    shares /= reduce(np.add, shares)
    return shares.T


def decide(rule: Rule, scores: Floats) -> Ints:
    """Each row's class: the highest score or the least expected cost. UNDECIDED on a tie."""
    merit = scores
    if rule.costs is not None:
        expected = np.vecmat(np.ascontiguousarray(posteriors(scores)), rule.costs)
        merit = -np.log(np.maximum(expected, np.finfo(np.float64).tiny))
    winner: Ints = merit.argmax(axis=1)
    by_class = np.ascontiguousarray(merit.T)
    best = by_class.max(axis=0)
    leading = by_class >= best - (rule.rounding + 1e-14 * np.abs(best))
    if np.count_nonzero(leading) > len(winner):
        winner[leading.sum(axis=0) > 1] = UNDECIDED
    return winner


def canonical_coordinates(rule: Rule, design: Floats) -> Floats | None:
    return None if rule.canonical is None else np.matvec(rule.canonical, _centred(rule, design))

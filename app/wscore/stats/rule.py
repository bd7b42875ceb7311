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
# A block of rows this large stays in the processor's cache from one step to the next.
_NUMBERS_AT_ONCE = 20_000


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


def measure(rule: Rule, design: Floats, *, distances: bool = True) -> tuple[Floats, Floats | None]:
    """Each row's s_i (n, k), and its squared Mahalanobis distances if they are wanted and the
    rule has a covariance."""
    needs_distances = rule.whiteners is not None and (distances or rule.weights is None)
    scores = np.empty((len(design), len(rule.constants)))
    squared = np.empty_like(scores) if needs_distances else None
    step = _NUMBERS_AT_ONCE // max(design.shape[1], 1) + 1
    for start in range(0, len(design), step):
        rows = slice(start, start + step)
        centred = _centred(rule, design[rows])
        if squared is not None:
            _fill_distances(rule, centred, squared[rows])
        if rule.weights is not None:
            np.matvec(rule.weights, centred, out=scores[rows])
    if rule.weights is None and squared is not None:
        return rule.constants - 0.5 * squared, squared if distances else None
    scores += rule.constants
    return scores, squared


def _fill_distances(rule: Rule, centred: Floats, squared: Floats) -> None:
    assert rule.whiteners is not None
    for index, mean in enumerate(rule.whitened_means):
        if index < len(rule.whiteners):
            whitened = np.matvec(rule.whiteners[index], centred)
        gap = whitened - mean
        np.vecdot(gap, gap, out=squared[:, index])


def distances(rule: Rule, design: Floats) -> Floats | None:
    return measure(rule, design)[1]


def class_scores(rule: Rule, design: Floats) -> Floats:
    return measure(rule, design, distances=False)[0]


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

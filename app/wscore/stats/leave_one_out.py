"""Each training row's class scores as if it had been left out, with no refitting.

Leaving a case out moves its class's mean and changes a covariance by a matrix of rank one, so
Sherman and Morrison's formula gives the new distances from the old.
"""

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.covariance import TOLERANCE
from wscore.stats.discriminant import Discriminant, squared_gaps
from wscore.stats.rule import SEPARATE, Rule

_BLOCK_ROWS = 2048


def leave_one_out_scores(
    fit: Discriminant, design: Floats, labels: Ints, weights: Floats | None = None
) -> Floats:
    """Scores (n, k) of rows that `fit` was made from; NaN where there is no fit without the row.

    A row of weight above 1 stands for that many cases, of which one is left out.
    """
    rule, own = _distance_rule(fit), (np.arange(len(labels)), labels)
    squared = _squared_distances(rule, design)
    removed = 1.0 if weights is None else np.minimum(weights, 1)
    counts, to_own = fit.moments.counts[labels], squared[own]
    freedom = counts - 1 if fit.method in SEPARATE else fit.moments.freedom
    with np.errstate(divide="ignore", invalid="ignore"):
        stretch = counts / (counts - removed)  # Of the row's gap from its class's mean.
        pull = (1 - fit.shrinkage) * removed * stretch / freedom
        remaining = 1 - pull * to_own  # The scatter's determinant, after over before.
        rescaling = (freedom - removed) / np.asarray(freedom)
        if fit.method not in SEPARATE:
            apart = squared_gaps(rule.whitened_means)[labels]
            products = (squared + to_own[:, None] - apart) / 2
            squared += (pull / remaining)[:, None] * products**2
            squared *= rescaling[..., None]
        squared[own] = rescaling * stretch**2 * to_own / remaining
        if fit.method == "quadratic":
            squared[own] += np.log(remaining) - design.shape[1] * np.log(rescaling)
    scores: Floats = rule.constants - squared / 2
    scores[~((remaining > TOLERANCE) & (counts > removed) & (rescaling > 0))] = np.nan
    return scores


def _squared_distances(rule: Rule, design: Floats) -> Floats:
    """`rule.distances` by matrix products: several times quicker, and nothing here must replay."""
    assert rule.whiteners is not None
    squared = np.empty((len(design), len(rule.constants)))
    for start in range(0, len(design), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        for index, mean in enumerate(rule.whitened_means):
            if index < len(rule.whiteners):
                whitened = (design[rows] - rule.center) @ rule.whiteners[index].T
            gap = whitened - mean
            squared[rows, index] = np.vecdot(gap, gap)
    return squared


def _distance_rule(fit: Discriminant) -> Rule:
    """The same rule in the form s_i = constants_i - D²_i / 2."""
    rule = fit.rule
    if fit.method in SEPARATE:
        return rule
    assert rule.canonical is not None
    reduced = len(rule.canonical) < len(fit.canonical.eigenvalues)
    whiteners = rule.canonical[None] if reduced else rule.whiteners
    return Rule(rule.center, np.log(fit.priors), means=rule.means, whiteners=whiteners)

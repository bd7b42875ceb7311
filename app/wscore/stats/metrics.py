"""How well scores and decisions agree with the true classes."""

from dataclasses import dataclass

import numpy as np

from wscore.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Ranking:
    auc: float
    ks: float
    # The ROC curve from (0, 0) to (1, 1), with a point for each distinct score.
    false_positive_rates: Floats
    true_positive_rates: Floats


def ranking(scores: Floats, is_positive: Bools, weights: Floats | None = None) -> Ranking:
    """How well high scores pick out the positive rows. Both kinds of row must be present."""
    order = np.argsort(-scores)
    weight = np.ones(len(order)) if weights is None else weights[order]
    ranked, positive = scores[order], is_positive[order]
    last_of_score = np.append(ranked[1:] != ranked[:-1], True)
    hits = np.append(0, np.cumsum(weight * positive)[last_of_score])
    alarms = np.append(0, np.cumsum(weight * ~positive)[last_of_score])
    hits, alarms = hits / hits[-1], alarms / alarms[-1]
    auc, ks = float(np.trapezoid(hits, alarms)), float(np.abs(hits - alarms).max())
    return Ranking(auc, ks, alarms, hits)


def confusion(labels: Ints, decided: Ints, k: int, weights: Floats | None = None) -> Floats:
    """Cases (k, k + 1) by true class and decided class; the last column holds the undecided."""
    cells = labels * (k + 1) + np.where(decided < 0, k, decided)
    return np.bincount(cells, weights, k * (k + 1)).reshape(k, k + 1).astype(np.float64)


def brier(probabilities: Floats, is_positive: Bools, weights: Floats | None = None) -> float:
    return float(np.average((probabilities - is_positive) ** 2, weights=weights))

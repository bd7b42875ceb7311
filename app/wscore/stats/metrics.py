"""How well scores and decisions agree with the true classes."""

from dataclasses import dataclass

import numpy as np

from wscore.stats.arrays import Bools, Floats, Ints
from wscore.stats.calibration import logistic, logit

_Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Ranking:
    auc: float
    ks: float
    # The ROC curve from (0, 0) to (1, 1), with a point for each distinct score.
    false_positive_rates: Floats
    true_positive_rates: Floats
    positives: float
    negatives: float

    def auc_interval(self) -> tuple[float, float] | None:
        """95% limits, from DeLong's variance on the logit scale. None if it has no variance."""
        auc, hits, alarms = self.auc, self.true_positive_rates, self.false_positive_rates
        if min(self.positives, self.negatives) < 2 or not 1e-12 < auc < 1 - 1e-12:
            return None
        # At each distinct score, the share of the other class that is ranked rightly against it.
        of_positives, of_negatives = 1 - (alarms[1:] + alarms[:-1]) / 2, (hits[1:] + hits[:-1]) / 2
        variance = np.diff(hits) @ (of_positives - auc) ** 2 / (self.positives - 1)
        variance += np.diff(alarms) @ (of_negatives - auc) ** 2 / (self.negatives - 1)
        margin = _Z_95 * np.sqrt(variance) / (auc * (1 - auc))
        low, high = logistic(logit(auc) + np.array([-margin, margin])).tolist()
        return low, high


def ranking(scores: Floats, is_positive: Bools, weights: Floats | None = None) -> Ranking:
    """How well high scores pick out the positive rows. Both kinds of row must be present."""
    order = np.argsort(-scores)
    weight = np.ones(len(order)) if weights is None else weights[order]
    ranked, positive = scores[order], is_positive[order]
    last_of_score = np.append(ranked[1:] != ranked[:-1], True)
    hits = np.append(0, np.cumsum(weight * positive)[last_of_score])
    alarms = np.append(0, np.cumsum(weight * ~positive)[last_of_score])
    positives, negatives = float(hits[-1]), float(alarms[-1])
    hits, alarms = hits / positives, alarms / negatives
    auc, ks = float(np.trapezoid(hits, alarms)), float(np.abs(hits - alarms).max())
    return Ranking(min(auc, 1.0), ks, alarms, hits, positives, negatives)


def confusion(labels: Ints, decided: Ints, k: int, weights: Floats | None = None) -> Floats:
    """Cases (k, k + 1) by true class and decided class; the last column holds the undecided."""
    cells = labels * (k + 1) + np.where(decided < 0, k, decided)
    return np.bincount(cells, weights, k * (k + 1)).reshape(k, k + 1).astype(np.float64)


def brier(probabilities: Floats, is_positive: Bools, weights: Floats | None = None) -> float:
    return float(np.average((probabilities - is_positive) ** 2, weights=weights))

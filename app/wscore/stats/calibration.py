"""From a score to the log odds of an event, by a rising broken line."""

import numpy as np

from wscore.stats.arrays import Bools, Floats

BEND_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.85, 0.95)
# In log odds over the range of the scores. Above 0, so that no ranking is lost.
LEAST_RISE = 0.01
# How much the slope is expected to change at a bend, in log odds over the range of the scores.
# The end pieces rest on few events, and left free they would swing from one sample to the next.
USUAL_BEND = 1.5
# The slope beyond what the rows can support, as a share of the slope before.
TAIL_SLOPE = 0.01


def logistic(log_odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(np.minimum(-log_odds, 700.0)))
    return probability


def logit(probability: float) -> float:
    return float(np.log(probability) - np.log1p(-probability))


class BrokenLine:
    """Straight lines through the points (x, y), with the two end lines running on."""

    def __init__(self, x: Floats | list[float], y: Floats | list[float]) -> None:
        self.x, self.y = np.array(x), np.array(y)
        self.slopes = np.diff(self.y) / np.diff(self.x)
        self._bends = self.x[1:-1]

    def __call__(self, x: Floats) -> Floats:
        piece = self._bends.searchsorted(x) if len(self._bends) else 0
        y: Floats = self.y[piece] + self.slopes[piece] * (x - self.x[piece])
        return y

    def at(self, x: float) -> float:
        return float(self(np.array([x]))[0])

    def slope_at(self, x: float) -> float:
        return float(self.slopes[self._bends.searchsorted(x)])

    def inverse(self) -> "BrokenLine":
        return BrokenLine(self.y, self.x)


def fit_calibration(
    score: Floats,
    event: Bools,
    weights: Floats,
    *,
    may_bend: bool,
    reach: tuple[float, float] = (-np.inf, np.inf),
) -> BrokenLine:
    """Logistic regression on the score (Platt's method), bent only where that clearly fits better.

    Scores must come from rows that the model did not see. A line that may bend also levels off
    where scores within `reach` would claim odds longer than the number of rows can show.
    """
    weights = weights / weights.mean()
    # Platt's softened targets keep the line finite where the classes do not overlap.
    events, others = np.count_nonzero(event), np.count_nonzero(~event)
    target = np.where(event, (events + 1) / (events + 2), 1 / (others + 2))
    low, *bends, high = np.quantile(score, [0.01, *BEND_QUANTILES, 0.99]).tolist()
    spread = high - low if high - low > 1e-9 else 1.0
    line, loss = _fit(score, target, weights, np.array([low, low + spread]))
    knots = np.array([low, *bends, high])
    knots = knots[np.append(True, np.diff(knots) > 1e-3 * spread)]
    if not may_bend:
        return line
    if len(knots) > 2:
        bent, bent_loss = _fit(score, target, weights, knots)
        # Akaike's criterion, at twice the usual price for each bend.
        if loss - bent_loss > 2 * (len(knots) - 2):
            line = bent
    # One event among all the other rows, and one other row among all the events.
    event_weight = np.log(weights[event].mean() / weights[~event].mean())
    line = _levelled_below(line, event_weight - np.log(others + 1), reach[0])
    return _mirrored(
        _levelled_below(_mirrored(line), -event_weight - np.log(events + 1), -reach[1])
    )


def _levelled_below(line: BrokenLine, floor: float, least_score: float) -> BrokenLine:
    corner, width = line.inverse().at(floor), float(np.ptp(line.x))
    above = line.x > corner + 1e-3 * width
    if corner <= least_score or not above.any():
        return line
    fall = TAIL_SLOPE * line.slope_at(corner) * width
    x, y = [corner - width, corner, *line.x[above]], [floor - fall, floor, *line.y[above]]
    if above[0]:  # The old first point is no bend.
        del x[2], y[2]
    return BrokenLine(x, y)


def _mirrored(line: BrokenLine) -> BrokenLine:
    return BrokenLine(-line.x[::-1], -line.y[::-1])


def _fit(score: Floats, target: Floats, weights: Floats, knots: Floats) -> tuple[BrokenLine, float]:
    """The most likely rising line with these knots, and its penalised negative log likelihood."""
    from scipy.optimize import lsq_linear  # Scoring imports this module, and must start quickly.

    # How far along each piece a row lies (n, pieces); the coefficients are the pieces' rises.
    along = ((score - knots[:-1, None]) / np.diff(knots)[:, None]).T
    along[:, 1:] = np.maximum(along[:, 1:], 0)
    along[:, :-1] = np.minimum(along[:, :-1], 1)
    middle = along.mean(axis=0)
    design = np.column_stack([np.ones(len(score)), along - middle])
    slopes = np.eye(len(knots))[1:] * (np.ptp(knots) / np.diff(knots))[:, None]
    bends = np.diff(slopes, axis=0) / USUAL_BEND
    penalty = bends.T @ bends

    def loss(coefficients: Floats) -> float:
        log_odds = design @ coefficients
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        misfit = np.sum(weights * (softplus - target * log_odds))
        return float(misfit + coefficients @ penalty @ coefficients / 2)

    least = np.append(-np.inf, LEAST_RISE * np.diff(knots) / np.ptp(knots))
    best = np.append(logit(np.average(target, weights=weights)), least[1:])
    best_loss, fall = loss(best), np.inf
    # Newton's method, with each step a small least-squares problem under the bounds.
    while fall > 1e-4:
        chance = logistic(design @ best)
        curvature = design.T * (weights * chance * (1 - chance)) @ design + penalty
        root = np.linalg.cholesky(curvature + np.diag(1e-9 * curvature.diagonal() + 1e-9))
        pull = np.linalg.solve(root, weights * (target - chance) @ design - penalty @ best)
        step = lsq_linear(root.T, pull, bounds=(least - best, np.inf), method="bvls").x
        while (trial := loss(best + step)) > best_loss:
            step /= 2
        best, best_loss, fall = best + step, trial, best_loss - trial
    heights = np.append(best[0] - best[1:] @ middle, best[1:]).cumsum()
    return BrokenLine(knots, heights), best_loss

"""The cluster of a new point: by its memberships, or by the nearest centre or row."""

from dataclasses import dataclass

import numpy as np

from app.stats.arrays import Floats, Ints
from app.stats.rule import Rule, class_scores, posteriors


@dataclass(frozen=True)
class Mixture:
    """Gaussian components: a quadratic discriminant rule whose classes are the clusters."""

    constants: Floats  # (k,), ln weight - ln det(C) / 2
    means: Floats  # (k, p)
    whiteners: Floats  # (k, p, p)

    def memberships(self, points: Floats) -> Floats:
        origin = np.zeros(points.shape[1])
        rule = Rule(origin, self.constants, means=self.means, whiteners=self.whiteners)
        return posteriors(class_scores(rule, points))

    def take(self, components: Ints) -> "Mixture":
        return Mixture(
            self.constants[components], self.means[components], self.whiteners[components]
        )


def nearest(points: Floats, anchors: Floats, manhattan: bool = False) -> tuple[Ints, Floats]:
    """For each point, the position of the nearest anchor and the distance to it."""
    positions, distances = np.empty(len(points), np.int64), np.empty(len(points))
    step = max(1, 1_000_000 // anchors.size)
    for start in range(0, len(points), step):
        block = slice(start, start + step)
        gaps = points[block, None] - anchors
        spans = np.abs(gaps).sum(axis=2) if manhattan else np.sqrt(np.vecdot(gaps, gaps))
        positions[block], distances[block] = spans.argmin(axis=1), spans.min(axis=1)
    return positions, distances

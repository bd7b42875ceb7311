"""A fitted mixture, which can place rows without the kernels that fit it."""

from dataclasses import dataclass

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.rule import Rule, class_scores, posteriors


@dataclass(frozen=True)
class Mixture:
    """Gaussian components: a quadratic discriminant rule whose classes are the clusters."""

    constants: Floats  # (k,), ln weight - ln det(C) / 2
    means: Floats  # (k, p)
    whiteners: Floats  # (k, p, p)

    def scores(self, points: Floats) -> Floats:
        """(n, k): the logarithms of the weighted densities, less a constant."""
        origin = np.zeros(points.shape[1])
        rule = Rule(origin, self.constants, means=self.means, whiteners=self.whiteners)
        return class_scores(rule, points)

    def memberships(self, points: Floats) -> Floats:
        """(n, k), laid out row by row as JSON needs."""
        return np.ascontiguousarray(posteriors(self.scores(points)))

    def labels(self, points: Floats) -> Ints:
        """Each point's likeliest component."""
        likeliest: Ints = self.scores(points).argmax(axis=1)
        return likeliest

    def take(self, components: Ints) -> "Mixture":
        return Mixture(
            self.constants[components], self.means[components], self.whiteners[components]
        )

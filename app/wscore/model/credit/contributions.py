"""How far each field moves W from the average applicant's."""

import numpy as np

from wscore.model.design import Design
from wscore.stats.arrays import Floats
from wscore.stats.rule import Rule, class_scores


class Contributions:
    """Shapley values of W, the bad class's score less the good's, against the average applicant.

    For a linear W, a term's share is its slope times its distance from the average. For a
    quadratic W the same holds exactly with the slope taken halfway there. The two fields of a
    pair get half of its share each.
    """

    def __init__(self, rule: Rule, design: Design, bad: int, average: Floats) -> None:
        self._average = average
        scores = class_scores(rule, average[None])[0]
        self.average_w = float(scores[bad] - scores[1 - bad])
        reads = sorted((field, term) for term, own in enumerate(design.reads) for field in own)
        fields, self._order = np.array(reads).T.copy()
        self._portions = 1 / np.array(list(map(len, design.reads)))
        self._has_pairs = len(reads) > len(design.reads)
        # The positions, among the features, of those that have terms.
        self.fields, self._starts = np.unique(fields, return_index=True)
        self._one_to_one = np.array_equal(self.fields, design.sources)

        self.half_curvature: Floats | None = None
        if rule.weights is not None:
            self.slopes: Floats = rule.weights[bad] - rule.weights[1 - bad]
        else:
            assert rule.whiteners is not None and rule.means is not None
            precisions = np.array([np.vecmat(whitener.T, whitener) for whitener in rule.whiteners])
            precisions = np.broadcast_to(precisions, (2, len(average), len(average)))
            pulls = np.matvec(precisions, rule.means - (average - rule.center))
            self.slopes = pulls[bad] - pulls[1 - bad]
            self.half_curvature = (precisions[1 - bad] - precisions[bad]) / 2

    def alone(self, terms: list[int], values: Floats) -> Floats:
        """How far W moves when these terms take each row of `values` and the rest stay average."""
        steps = values - self._average[terms]
        slopes = self.slopes[terms]
        if self.half_curvature is not None:
            slopes = slopes + steps @ self.half_curvature[np.ix_(terms, terms)]
        moves: Floats = (steps * slopes).sum(axis=1)
        return moves

    def of(self, design: Floats) -> Floats:
        """(n, terms) to (n, fields). Each row adds up to its W less `average_w`."""
        shares = np.subtract(design, self._average, order="C")
        if self.half_curvature is None:
            shares *= self.slopes
        else:
            shares *= self.slopes + np.matvec(self.half_curvature, shares)
        if self._one_to_one:
            return shares
        if self._has_pairs:
            shares *= self._portions
        return np.add.reduceat(shares.take(self._order, axis=1), self._starts, axis=1)

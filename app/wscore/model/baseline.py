"""The distributions of a model's training rows, and of any other rows in the same bins."""

import numpy as np

from wscore.model.checks import require, rises
from wscore.model.document import ModelDocument
from wscore.model.scorer import Scored
from wscore.schema import Schema, Share
from wscore.stats.arrays import Floats
from wscore.stats.binning_edges import bin_codes, bin_sums
from wscore.stats.rule import UNDECIDED


class Distribution(Schema):
    """Shares of the training rows: one for each bin or level, then one for gaps."""

    edges: list[float] | None = None
    """A number x falls in bin i where `edges[i - 1] <= x < edges[i]`. Null for a category."""
    shares: list[Share]


class Baseline(Schema):
    """What drift is measured against."""

    score: Distribution
    """Of W for two classes; of the highest posterior for more."""
    classes: Distribution
    features: dict[str, Distribution]

    def check(self, document: ModelDocument) -> None:
        levels = {feature.name: feature.levels for feature in document.features if feature.used}
        require(self.features.keys() == levels.keys(), "analysis.baseline", "cover used features")
        watched = [(self.score, None), (self.classes, document.classes)]
        for distribution, names in [*watched, *((self.features[n], levels[n]) for n in levels)]:
            edges, shares = distribution.edges, distribution.shares
            fits = (edges is None) != (names is None) and rises(edges or [])
            fits &= len(shares) == (len(names) if names else len(edges or []) + 1) + 1
            require(fits and np.isclose(sum(shares), 1), "analysis.baseline", "share out every bin")


def score_and_class(scored: Scored) -> tuple[Floats, Floats]:
    """The one number that is watched for each row, and its class, with NaN for a tie."""
    score = scored.w[:, 0] if scored.w.shape[1] == 1 else scored.posteriors.max(axis=1)
    return score, np.where(scored.decided == UNDECIDED, np.nan, scored.decided)


def bin_counts(
    column: Floats, edges: list[float] | None, levels: int, weights: Floats | None = None
) -> Floats:
    """Rows in each bin or, where `edges` is None, at each level; then rows with a gap."""
    cuts = np.arange(1.0, levels) if edges is None else np.array(edges)
    return bin_sums(bin_codes(column, cuts), weights, len(cuts) + 2)

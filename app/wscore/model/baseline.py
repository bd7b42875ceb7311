"""The distributions of a model's training rows, and of any other rows in the same bins."""

import numpy as np

from wscore.model.scorer import Scored
from wscore.schema import Schema
from wscore.stats.arrays import Floats
from wscore.stats.binning_edges import bin_codes, bin_sums
from wscore.stats.rule import UNDECIDED


class Distribution(Schema):
    """Shares of the training rows: one for each bin or level, then one for gaps."""

    edges: list[float] | None = None
    """A number x falls in bin i where `edges[i - 1] <= x < edges[i]`. Null for a category."""
    shares: list[float]


class Baseline(Schema):
    """What drift is measured against."""

    score: Distribution
    """Of W for two classes; of the highest posterior for more."""
    classes: Distribution
    features: dict[str, Distribution]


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

"""The distributions of a model's training rows, and of any other rows in the same bins."""

import numpy as np

from app.models.document import ModelDocument
from app.monitoring.schemas import Baseline, Distribution
from app.stats.arrays import Floats
from app.stats.binning_edges import bin_codes, bin_sums, quantile_edges
from app.stats.rule import UNDECIDED, class_scores, decide, posteriors
from app.tabular.design import Design

BINS = 10
# Shares from this many rows are good to about 0.2 percentage points.
MAX_ROWS = 50_000


def build_baseline(document: ModelDocument, raw: Floats, weights: Floats) -> Baseline:
    if len(raw) > MAX_ROWS:
        rows = np.random.default_rng(0).choice(len(raw), MAX_ROWS, replace=False)
        raw, weights = raw[rows], weights[rows]

    def distribution(column: Floats, levels: list[str] | None = None) -> Distribution:
        edges = None if levels else quantile_edges(column, BINS).tolist()
        counts = bin_counts(column, edges, len(levels or []), weights)
        return Distribution(edges=edges, shares=(counts / counts.sum()).tolist())

    score, decided = score_and_class(document, raw)
    return Baseline(
        score=distribution(score),
        classes=distribution(decided, document.classes),
        features={
            feature.name: distribution(np.ascontiguousarray(raw[:, index]), feature.levels)
            for index, feature in enumerate(document.features)
            if feature.used
        },
    )


def score_and_class(document: ModelDocument, raw: Floats) -> tuple[Floats, Floats]:
    """The one number that is watched for each row, and its class, with NaN for a tie."""
    rule = document.rule.load()
    scores = class_scores(rule, Design(document.features, document.terms).matrix(raw))
    score = scores[:, 0] - scores[:, 1] if scores.shape[1] == 2 else posteriors(scores).max(axis=1)
    decided = decide(rule, scores)
    return score, np.where(decided == UNDECIDED, np.nan, decided)


def bin_counts(
    column: Floats, edges: list[float] | None, levels: int, weights: Floats | None = None
) -> Floats:
    """Rows in each bin or, where `edges` is None, at each level; then rows with a gap."""
    cuts = np.arange(1.0, levels) if edges is None else np.array(edges)
    return bin_sums(bin_codes(column, cuts), weights, len(cuts) + 2)

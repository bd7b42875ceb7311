"""Measuring the training rows, for drift to be judged against."""

import numpy as np

from wscore.model.baseline import Baseline, Distribution, bin_counts, score_and_class
from wscore.model.document import ModelDocument
from wscore.model.scorer import Scorer
from wscore.stats.arrays import Floats
from wscore.stats.binning_edges import quantile_edges

BINS = 10
# Shares from this many rows are good to about 0.2 percentage points.
MAX_ROWS = 50_000
_BLOCK_NUMBERS = 500_000


def build_baseline(document: ModelDocument, raw: Floats, weights: Floats) -> Baseline:
    if len(raw) > MAX_ROWS:
        rows = np.random.default_rng(0).choice(len(raw), MAX_ROWS, replace=False)
        raw, weights = raw[rows], weights[rows]

    def distribution(column: Floats, levels: list[str] | None = None) -> Distribution:
        edges = None if levels else quantile_edges(column, BINS).tolist()
        counts = bin_counts(column, edges, len(levels or []), weights)
        return Distribution(edges=edges, shares=(counts / counts.sum()).tolist())

    scorer = Scorer(document)
    blocks = np.array_split(raw, 1 + len(raw) * scorer.numbers_for_each_row // _BLOCK_NUMBERS)
    scored = [score_and_class(scorer.score(block, distances=False)) for block in blocks]
    score, decided = map(np.concatenate, zip(*scored, strict=True))
    return Baseline(
        score=distribution(score),
        classes=distribution(decided, document.classes),
        features={
            feature.name: distribution(np.ascontiguousarray(raw[:, index]), feature.levels)
            for index, feature in enumerate(document.features)
            if feature.used
        },
    )

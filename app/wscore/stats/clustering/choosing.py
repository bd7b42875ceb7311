"""Which values of k are tried, and which one is taken."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.cluster import hierarchy

from wscore.stats.clustering.distances import condensed_distances
from wscore.stats.clustering.evidence import Evidence, PartitionEvaluator
from wscore.stats.clustering.plan import CLEAR_GAP, MOST_K_FOUND, TINY_SHARE, USUAL_MAX_K, Plan
from wscore.stats.clustering.space import Rows

# Ward's heights fall by at least this factor past the last merge of whole groups.
SHARP_DROP = 1.25
ROWS_PER_GROUP = 4
# Beyond the usual values of k, those this near to the best are tried too.
NEARBY = 2
# Added to each lead, so that gaps decide where the silhouettes say nothing.
LEAST_LEAD = 0.03
# Of near equals the smaller k wins, so that another sample of the rows seldom changes it.
THRIFT = 0.1
# A gap wider than this adds nothing to a partition's merit.
FULL_GAP = 8.0
# Among many groups, a coarse split cuts through one and still looks clear. So a split that mixes
# its clusters counts if its silhouette leads this many times as far.
DESPITE_MIXING = 2.0

Choice = Callable[[Sequence[Evidence]], int]


def best_k(evidence: Sequence[Evidence]) -> int:
    """Among real partitions, the one whose silhouette leads most, or a finer one if all of its
    clusters are clearly parted. 1 if none is real."""
    if not (real := [entry for entry in evidence if entry.real_groups]):
        return 1
    bar = DESPITE_MIXING * max((_lead(e) for e in real if not e.mixes_groups), default=0)
    real = [entry for entry in real if not entry.mixes_groups or _lead(entry) > bar]
    leading = max(real, key=_merit)
    return max([leading.k, *(entry.k for entry in real if entry.gaps.min() >= CLEAR_GAP)])


def _lead(entry: Evidence) -> float:
    return max(entry.lead, 0) + LEAST_LEAD


def _merit(entry: Evidence) -> float:
    """The silhouette's lead, in so far as gaps bear it out: steps in a column widen it too."""
    clarity = np.clip(entry.gaps / FULL_GAP, 0, 1).mean()
    return float(_lead(entry) * clarity / min(entry.k, USUAL_MAX_K) ** THRIFT)


def most_useful_k(evidence: Sequence[Evidence]) -> int:
    """The widest silhouette, among the splits with no tiny cluster if there are any. Of near
    equals, the smaller k."""
    return max(
        evidence, key=lambda e: (e.smallest_share * e.k >= TINY_SHARE, e.silhouette / e.k**THRIFT)
    ).k


def usual_trials(rows: Rows, plan: Plan) -> range:
    # A silhouette needs a cluster of at least two rows.
    return range(2, min(plan.max_k or USUAL_MAX_K, rows.kinds, len(rows.points) - 1) + 1)


def with_larger_k(
    evidence: list[Evidence],
    evaluator: PartitionEvaluator,
    evaluate: Callable[[int], Evidence],
    choose: Choice = best_k,
) -> list[Evidence]:
    """Unless `max_k` is given, add the evidence for many groups where there are signs of them."""
    rows, tried = evaluator.rows, {entry.k: entry for entry in evidence}
    most = min(MOST_K_FOUND, rows.kinds, len(evaluator.chosen) // ROWS_PER_GROUP)
    if evaluator.plan.max_k is not None or most <= USUAL_MAX_K:
        return evidence
    tree = hierarchy.linkage(condensed_distances(evaluator.sample.blurred, False), "ward")
    heights = tree[::-1, 2][USUAL_MAX_K - 1 : most]
    drops = heights[:-1] / (heights[1:] + 1e-9 * tree[-1, 2] + 1e-300)
    guess = USUAL_MAX_K + 1 + int(drops.argmax())
    if drops.max() >= SHARP_DROP and (entry := evaluate(guess)).real_groups:
        tried[guess] = entry
        # Its neighbours would win by merging small groups, whose gaps are the least clear.
        if choose(list(tried.values())) == guess:
            return list(tried.values())
    while True:
        best = choose(list(tried.values()))
        nearby = np.arange(max(best - NEARBY, USUAL_MAX_K + 1), min(best + NEARBY, most) + 1)
        if not (untried := [k for k in nearby.tolist() if k not in tried]):
            return [tried[k] for k in sorted(tried)]
        tried |= {k: evaluate(k) for k in untried}

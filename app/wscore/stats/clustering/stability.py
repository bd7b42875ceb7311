"""Whether the clusters come back when other rows are clustered."""

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.clustering.partition import Partition
from wscore.stats.clustering.space import sample_rows

SAMPLE_ROWS = 1_000
ROWS_PER_CLUSTER, LEAST_ROWS = 40, 8
MOST_CLUSTERS = 200
# Each split gives two halves to cluster. A sample that many clusters have enlarged gets fewer.
SPLITS, LEAST_SPLITS = 5, 2


def stability(partition: Partition, seed: int) -> Floats | None:
    """For each cluster, the mean Jaccard similarity to its best match among the clusters of
    random halves of the rows. In a half with under two of its rows, it has not come back."""
    labels, k = partition.labels, partition.k
    if k < 2:
        return np.ones(k)
    if k > MOST_CLUSTERS:
        return None
    rng, sample = np.random.default_rng(seed), _sample(labels, k, seed)
    similarities = []
    for _ in range(max(LEAST_SPLITS, SPLITS * SAMPLE_ROWS // max(len(sample), SAMPLE_ROWS))):
        for half in np.array_split(rng.permutation(sample), 2):
            half.sort()
            ours = labels[half] + 1
            theirs = partition.recluster(half) + 1 if len(half) > 1 else ours
            shared = np.zeros((k + 1, theirs.max() + 1))
            np.add.at(shared, (ours, theirs), 1)
            either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
            best = (shared / np.maximum(either, 1))[1:, 1:].max(axis=1, initial=0)
            similarities.append(best * (shared[1:].sum(axis=1) > 1))
    means: Floats = np.mean(similarities, axis=0)
    return means


def _sample(labels: Ints, k: int, seed: int) -> Ints:
    """A random sample, with more rows of any cluster that it nearly misses."""
    sample = sample_rows(len(labels), max(SAMPLE_ROWS, ROWS_PER_CLUSTER * k), seed)
    rare = np.flatnonzero(np.bincount(labels[sample] + 1, minlength=k + 1)[1:] < LEAST_ROWS)
    members = (np.flatnonzero(labels == cluster) for cluster in rare)
    more = [rows[sample_rows(len(rows), LEAST_ROWS, seed)] for rows in members]
    return np.unique(np.concatenate([sample, *more]))

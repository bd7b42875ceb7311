"""How often groups are claimed in noise, and found where they exist: `[DRAWS] [METHOD ...]`.

Each method chooses k with its defaults. Beside them, k-means chooses k by the widest silhouette
and by the gap statistic, trying up to 10 clusters or 5 more than there are groups.
"""

import sys
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.group_data import GROUPS, LAWS, SHAPES
from wscore.stats.clustering.evidence import silhouette
from wscore.stats.clustering.fit import cluster
from wscore.stats.clustering.hartigan import summarise
from wscore.stats.clustering.kmeans import quick_kmeans
from wscore.stats.clustering.plan import Plan

DRAWS = 8
# Kaufman and Rousseeuw read a silhouette up to this as no substantial structure.
LEAST_SILHOUETTE = 0.25
GAP_REFERENCES = 10


def ours(method, matrix, most, rng):
    found = cluster(matrix, Plan(method)).partition
    return found.k if found.real_groups else 1


def standardised(matrix):
    return (matrix - matrix.mean(axis=0)) / np.maximum(matrix.std(axis=0), 1e-12)


def by_silhouette(matrix, most, rng):
    points = standardised(matrix)
    distances = cdist(points, points)
    widths = {
        k: silhouette(distances, quick_kmeans(points, k, rng, 3), k) for k in range(2, most + 1)
    }
    best = max(widths, key=widths.get)
    return best if widths[best] > LEAST_SILHOUETTE else 1


def by_gap_statistic(matrix, most, rng):
    """Tibshirani, Walther and Hastie's rule, with a uniform box along the principal axes."""
    points = standardised(matrix)
    turned = points @ np.linalg.svd(points, full_matrices=False)[2].T
    boxes = [rng.uniform(turned.min(0), turned.max(0), turned.shape) for _ in range(GAP_REFERENCES)]

    def log_within(each, k):
        labels = quick_kmeans(each, k, rng, 3)
        return np.log(summarise(each, np.ones(len(each)), labels, k)[2] + 1e-12)

    before = -np.inf
    for k in range(1, most + 1):
        expected = [log_within(box, k) for box in boxes]
        gap = np.mean(expected) - log_within(points, k)
        if before >= gap - np.std(expected) * np.sqrt(1 + 1 / GAP_REFERENCES):
            return k - 1
        before = gap
    return most


RULES = {
    **{
        method: partial(ours, method) for method in ("kmeans", "hierarchical", "mixture", "density")
    },
    "silhouette": by_silhouette,
    "gap": by_gap_statistic,
}


def share_right(rule, make, groups, draws, seed):
    streams = np.random.default_rng(list(seed.encode())).spawn(draws)
    most = max(10, groups + 5)
    return np.mean([rule(make(rng).astype(float), most, rng) == groups for rng in streams])


def main(arguments):
    draws = int(arguments.pop(0)) if arguments and arguments[0].isdigit() else DRAWS
    rules = {name: RULES[name] for name in arguments or RULES}

    def line(*cells):
        print("|", " | ".join(cells), "|", flush=True)

    line(f"Groups claimed where there are none, of {draws * len(SHAPES)} draws", *rules)
    by_shape = []
    for name, law in LAWS.items():
        rates = [
            [
                1 - share_right(rule, partial(law, shape=shape), 1, draws, f"{name}{shape}")
                for rule in rules.values()
            ]
            for shape in SHAPES
        ]
        by_shape.append(rates)
        line(name.capitalize(), *(f"{rate:.1%}" for rate in np.mean(rates, axis=0)))
    line(f"The same by size, of {draws * len(LAWS)} draws", *rules)
    for (rows, columns), rates in zip(SHAPES, np.mean(by_shape, axis=0), strict=True):
        line(f"{rows:,} x {columns}", *(f"{rate:.1%}" for rate in rates))
    line(f"The right k, of {5 * draws} draws, or {draws // 2} for many groups", *rules)
    for name, (groups, make) in GROUPS.items():
        count = 5 * draws if groups < 10 else draws // 2
        line(
            name,
            *(f"{share_right(rule, make, groups, count, name):.0%}" for rule in rules.values()),
        )


if __name__ == "__main__":
    main(sys.argv[1:])

"""Bins of about equal size. A value x falls in bin i where edges[i - 1] <= x < edges[i]."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from wscore.stats.arrays import Floats, Ints

GAP = "(missing)"


def quantile_edges(column: Floats, bins: int) -> Floats:
    """Rising edges that leave no bin empty. NaN is ignored."""
    ordered = np.sort(column[~np.isnan(column)])
    distinct = ordered[1:][ordered[1:] > ordered[:-1]]
    if len(distinct) < bins:
        return distinct
    quantiles = ordered[np.arange(1, bins) * len(ordered) // bins]
    # A value that fills a bin alone, such as 0, is parted from the next value too.
    crowded = quantiles[1:][quantiles[1:] == quantiles[:-1]]
    following = distinct.take(distinct.searchsorted(crowded, "right"), mode="clip")
    edges: Floats = np.union1d(quantiles, following)
    return edges.compress(edges > ordered[0])


def bin_codes(column: Floats, edges: Floats) -> Ints:
    """Each value's bin, with one more bin at the end for NaN."""
    codes = edges.searchsorted(column, "right")
    codes[np.isnan(column)] = len(edges) + 1
    return codes


def bin_sums(codes: Ints, weights: Floats | None, bins: int = 0) -> Floats:
    return np.asarray(np.bincount(codes, weights, bins), np.float64)


def bin_names(edges: Sequence[float]) -> list[str]:
    """A name for each of `bin_codes`' bins."""
    if not edges:
        return ["any value", GAP]
    texts = [repr(edge).removesuffix(".0") for edge in edges]
    inner = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return [f"under {texts[0]}", *inner, f"{texts[-1]} or more", GAP]

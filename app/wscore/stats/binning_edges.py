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


def bin_names(edges: Sequence[float], special: Sequence[float] = ()) -> list[str]:
    """A name for each of `bin_codes`' bins. A `special` code's bin holds nothing else."""
    codes = dict(zip(np.searchsorted(edges, special, "right").tolist(), special, strict=True))
    texts = [_text(edge) for edge in edges]
    names = []
    for index, (low, high) in enumerate(pairwise([None, *texts, None])):
        high = _text(codes[index + 1]) if index + 1 in codes else high
        if index in codes:
            names.append(f"{_text(codes[index])} (code)")
        elif index - 1 in codes:
            names.append(f"over {_text(codes[index - 1])}" + (f" to under {high}" if high else ""))
        elif low is None:
            names.append(f"under {high}" if high else "any value")
        else:
            names.append(f"{low} to under {high}" if high else f"{low} or more")
    return [*names, GAP]


def _text(number: float) -> str:
    return repr(number).removesuffix(".0")

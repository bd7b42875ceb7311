"""Bins of about equal size. A value x falls in bin i where edges[i - 1] <= x < edges[i]."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from wscore.stats.arrays import Floats, Ints

GAP = "(missing)"


def quantile_edges(column: Floats, bins: int, tails: Sequence[float] = ()) -> Floats:
    """Rising edges between the values, which leave no bin empty. NaN is ignored.

    `tails` are shares of the rows to cut off at each end as well.
    """
    ordered = np.sort(column[~np.isnan(column)])
    starts = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(starts) >= bins:
        shares = np.union1d(np.arange(1, bins) / bins, [*tails, *(1 - tail for tail in tails)])
        starts = _starts_near(shares * len(ordered), ordered, starts)
    lows, highs = ordered[starts - 1].tolist(), ordered[starts].tolist()
    return np.array(list(map(round_between, lows, highs)))


def _starts_near(ranks: Floats, ordered: Floats, starts: Ints) -> Ints:
    """For each rank, a place nearby in `ordered` where a new value starts."""
    bounds = np.concatenate([[0], starts, [len(ordered)]])
    at = bounds.searchsorted(ranks, "right") - 1
    # A value that fills a bin alone, such as 0, is parted from the next value too.
    chosen = bounds[at[1:][at[1:] == at[:-1]] + 1].tolist()
    spacing = np.diff(ranks, prepend=0, append=len(ordered))
    reach = np.minimum(spacing[1:], spacing[:-1]) / 4
    firsts, lasts = starts.searchsorted([ranks - reach, ranks + reach])
    all_spaces = ordered[starts] - ordered[starts - 1]
    for nearest, first, last in zip(at.tolist(), firsts.tolist(), lasts.tolist(), strict=True):
        # A wide space between values has room for a short number. The slack ignores rounding.
        spaces = all_spaces[first:last]
        wide = 0.999 * spaces.max(initial=0)
        stays = (all_spaces[nearest - 1] if nearest else 0) >= wide
        chosen.append(bounds[nearest] if stays else starts[first + (spaces >= wide).argmax()])
    return np.setdiff1d(np.array(chosen, np.int64), [0, len(ordered)])


def round_between(low: float, high: float) -> float:
    """A number of few digits between two values, which also parts their float32 forms.

    The edge itself does not round down in float32, so an input equal to it keeps its bin too.
    """
    middle = low / 2 + high / 2
    coarsest = math.ceil(math.log10(high - low))
    with np.errstate(over="ignore"):
        floor, ceiling = float(np.float32(low)), float(np.float32(high))
        for digits in range(-coarsest, 4 - coarsest):
            nearest = round(middle, digits)
            for offset in (0, 1, -1, 2, -2, 3, -3, 4, -4):
                edge = round(nearest + offset * 10.0**-digits, digits) + 0.0
                if low < edge < high and floor < edge <= min(ceiling, float(np.float32(edge))):
                    return edge
    # The values are too close, or too large, for float32 to tell apart.
    return next((edge for edge in (round(middle, 1 - coarsest), middle) if low < edge < high), high)


def bins_of(column: Floats, edges: Floats) -> Ints:
    """Each value's bin. NaN gets the last."""
    if len(column) < 500 or len(edges) > 255:
        return edges.searchsorted(column, "right")
    # Comparing with every edge is several times quicker than a search, whose branches are random.
    above = np.add.reduce(np.ascontiguousarray(column) < edges[:, None], dtype=np.uint8)
    bins: Ints = np.subtract(len(edges), above, dtype=np.int64)
    return bins


def bin_codes(column: Floats, edges: Floats) -> Ints:
    """Each value's bin, with one more bin at the end for NaN."""
    codes = bins_of(column, edges)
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

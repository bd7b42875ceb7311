"""Wild values: the few at one end of a column that lie far from all the rest."""

from dataclasses import dataclass

import numpy as np

from wscore.stats.arrays import Floats

LEAST_ROWS = 10
ROWS_IN_A_LINE = 64


@dataclass(frozen=True)
class Fences:
    """A value beyond a fence is wild. Both arrays are (2, p): the low side, then the high."""

    limits: Floats  # infinite where nothing was wild
    edges: Floats  # the least and the greatest of the other values


def extremes(matrix: Floats) -> Floats:
    """Each column's least and greatest value (2, p), gaps aside."""
    # NumPy is slow down short rows, so many are laid end to end first.
    terms, whole = matrix.shape[1], len(matrix) // ROWS_IN_A_LINE * ROWS_IN_A_LINE
    lines, found = matrix[:whole].reshape(-1, ROWS_IN_A_LINE * terms), []
    for pick in (np.fmin, np.fmax):
        picked = pick.reduce(lines, initial=np.nan).reshape(-1, terms)
        found.append(pick.reduce(np.concatenate([picked, matrix[whole:]])))
    return np.array(found)


def find_fences(matrix: Floats) -> Fences:
    """NaN is a gap."""
    edges = extremes(matrix)
    limits = np.full_like(edges, np.inf) * [[-1], [1]]
    for column in _suspects(matrix, edges):
        values = np.sort(matrix[:, column])
        values = values[: np.count_nonzero(~np.isnan(values))]
        first, last = _tame_stretch(values)
        edges[:, column] = values[first], values[last]
        if first > 0:
            limits[0, column] = values[first - 1] / 2 + values[first] / 2
        if last < len(values) - 1:
            limits[1, column] = values[last + 1] / 2 + values[last] / 2
    return Fences(limits, edges)


def _most_wild(rows: int) -> int:
    """At one end of a column. More than this many are a group."""
    return int(np.sqrt(rows) / 3) if rows >= LEAST_ROWS else 0


def _suspects(matrix: Floats, edges: Floats) -> list[int]:
    """The columns that may hold a wild value, so that the others need no sorting."""
    most = _most_wild(len(matrix))
    some = np.sort(matrix[:: max(1, len(matrix) // (40 * most + 1))], axis=0)
    counts = np.count_nonzero(~np.isnan(some), axis=0)
    # These two values are not wild, whichever rows were sampled.
    low, high = (
        np.take_along_axis(some, np.clip(place, 0, len(some) - 1)[None], axis=0)[0]
        for place in (np.full_like(counts, most), counts - 1 - most)
    )
    clear = np.maximum(edges[1] - high, low - edges[0]) <= high - low
    suspects: list[int] = np.flatnonzero(~clear).tolist()
    return suspects


def _tame_stretch(values: Floats) -> tuple[int, int]:
    """The first and last of the sorted values that are not wild: the shortest stretch that lies
    farther from what it leaves out than its own length. Few rows need a wider margin."""
    most, end = _most_wild(len(values)), len(values) - 1
    firsts, lasts = np.arange(most + 1)[:, None], end - np.arange(most + 1)
    gaps = np.r_[np.inf, np.diff(values), np.inf]
    lengths = values[lasts] - values[firsts]
    apart = np.minimum(gaps[firsts], gaps[lasts + 1]) > lengths * (1 + 20 / len(values))
    best = np.where(apart & (lengths > 0), lengths, np.inf).argmin()
    return int(best // (most + 1)), int(lasts[best % (most + 1)])

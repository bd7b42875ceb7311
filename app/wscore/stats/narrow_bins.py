"""Each field cut into narrow bins without regard to the outcome, once for all folds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wscore.stats.arrays import Floats, Ints
from wscore.stats.binning_edges import bin_codes, quantile_edges

# Which way risk runs as a number grows. With None, the bad rates decide.
Direction = Literal["rising", "falling", "any"] | None

BINS = 24
# Risk often changes fastest at the ends, so they are cut finer, down to a few rows.
TAILS = (0.002, 0.005, 0.01, 0.02)
FEW_ROWS = 5
MOST_CODES_AT_AN_END = 3
_NINES = re.compile(r"9+[7-9](\.0|\.9+)")


@dataclass(frozen=True)
class NarrowBins:
    """The first `ordinary` bins hold ranges or levels. Each special code follows, then gaps."""

    codes: Ints  # (n,), each row's bin
    edges: Floats | None  # None for a category
    bin_of: Ints  # The bin of each range between `edges`, or of each level; lastly that of a gap.
    ordinary: int
    direction: Direction = None
    fixed: bool = False  # The analyst chose the edges, so all of them are shown.
    special: Sequence[float] = ()

    @property
    def count(self) -> int:
        return int(self.bin_of[-1]) + 1

    def of_rows(self, rows: Ints) -> "NarrowBins":
        return replace(self, codes=self.codes.take(rows))


def level_bins(
    column: Floats, levels: int, groups: Sequence[Sequence[int]] = (), direction: Direction = None
) -> NarrowBins:
    """A bin for each group of levels, and for each level in no group."""
    leader = np.arange(levels + 1)
    for group in groups:
        leader[list(group)] = min(group)
    bin_of = np.unique(leader, return_inverse=True)[1]
    codes = bin_of[bin_codes(column, np.arange(1.0, levels))]
    return NarrowBins(codes, None, bin_of, int(bin_of[-1]), direction)


def number_bins(
    column: Floats,
    edges: Sequence[float] | None = None,
    special: Sequence[float] | None = None,
    direction: Direction = None,
) -> NarrowBins:
    """Unless `edges` or `special` is given, values that look like codes are taken as such."""
    codes = likely_codes(column) if special is None and edges is None else sorted(special or [])
    amounts = column[~np.isnan(column) & ~np.isin(column, codes)]
    tails = [tail for tail in TAILS if tail * len(amounts) >= FEW_ROWS]
    cuts = quantile_edges(amounts, BINS, tails) if edges is None else np.array(edges, np.float64)
    spans = [code_range(code) for code in codes]
    all_edges = np.union1d(cuts, spans)
    lows = np.append(-np.inf, all_edges)
    bin_of = np.append(cuts.searchsorted(lows, "right"), len(cuts) + len(codes) + 1)
    for index, (low, high) in enumerate(spans, len(cuts) + 1):
        bin_of[:-1][(low <= lows) & (lows < high)] = index
    rows = bin_of[bin_codes(column, all_edges)]
    return NarrowBins(rows, all_edges, bin_of, len(cuts) + 1, direction, edges is not None, codes)


def code_range(code: float) -> tuple[float, float]:
    """The edges of a bin that holds just the code, also after a trip through float32."""
    single = float(np.float32(code)) if abs(code) < 1e38 else code
    high = max(code, single)
    return min(code, single), max(high + 1e-6, float(np.nextafter(high, np.inf)))


def likely_codes(column: Floats) -> list[float]:
    """End values that stand for something else, as 9999999 or -1 may for "unknown"."""
    values, rows = np.unique(column[~np.isnan(column)], return_counts=True)
    negative = values[values < 0]
    few = 0 < len(negative) <= MOST_CODES_AT_AN_END and len(values) - len(negative) > BINS / 2
    top = _codes_at_the_top(values, rows)
    amounts = slice(len(values) - top)
    if few and (negative == negative.round()).all():
        bottom = len(negative)
    else:
        bottom = _codes_at_the_top(-values[amounts][::-1], rows[amounts][::-1])
    return [*values[:bottom].tolist(), *values[amounts.stop :].tolist()]


def _codes_at_the_top(values: Floats, rows: Ints) -> int:
    """How many of the highest values are nines that stand apart, or are repeated and far out."""
    for count in range(min(MOST_CODES_AT_AN_END, len(values) - 3), 0, -1):
        top, rest = values[-count:].tolist(), values[:-count]
        space, spread = top[0] - rest[-1], rest[-1] - rest[0]
        nines = space > spread / 10 and all(_NINES.fullmatch(repr(value)) for value in top)
        if nines or (space > 3 * spread and min(top) > 0 and rows[-count:].min() >= FEW_ROWS):
            return count
    return 0

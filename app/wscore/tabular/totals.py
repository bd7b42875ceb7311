"""Telling a report's totals and averages from its rows of data. The cells have no types yet."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from wscore.stats.arrays import Bools, Floats
from wscore.tabular.labels import match_key
from wscore.tabular.source import LINE

_TOTAL = (
    r"(grand |sub-?)?total[se]?|totaal|sum|razem|suma|ogółem|łącznie|(gesamt|zwischen)?summe"
    r"|gesamt|итого|всего|合计|总计|小计"
)
_AVERAGE = r"average|avg|mean|średnia|mittelwert"
# These may be levels too, so by name alone they count only below a total.
_STATISTIC = rf"{_AVERAGE}|median|count|min|max"
# A row may equal the sum of fewer values by chance. In one column alone, it takes twice as many.
_LEAST_SUMMED = 5
# Each figure may have been rounded.
_TOLERANCE = 1e-4

# A column, and the decimal mark with which it is read.
Reading = tuple[str, str]
Chunks = Callable[[], Iterable[pl.DataFrame]]


def without_last_totals(frame: pl.DataFrame, names: list[str], whole_file: Chunks) -> pl.DataFrame:
    """`frame` ends the file, whose chunks are read again only for a row that may hold sums."""
    kept = above = frame
    while above.height > 1 and _is_called(_STATISTIC, above, names):
        if _holds_means(above, names):
            kept = above.head(-1)
        above = above.head(-1)
    while above.height > 1 and (
        _is_called(_TOTAL, above, names) or _holds_sums(above, names, whole_file)
    ):
        kept = above = above.head(-1)
    return kept


def subtotals(frame: pl.DataFrame, names: list[str]) -> Bools:
    """The rows with a word such as Total, if each holds the sum of the rows that it ends or heads.

    `frame` is the whole file.
    """
    called = np.zeros(frame.height, bool)
    for cells in frame[names[:3]].select(pl.col(pl.String)):
        called |= cells.str.contains(rf"(?i)\b({_TOTAL})\b").fill_null(False).to_numpy()
    groupings = np.cumsum(called), np.cumsum(called[::-1])[::-1]
    for name, mark in _readings(names) if called.any() else ():
        values = _numbers(frame[name], mark)
        for groups in groupings:
            summed = ~called & (groups > 0)
            sums = np.bincount(groups, values * summed)[groups[called]]
            is_enough = np.count_nonzero(values[summed]) >= max(_LEAST_SUMMED, 2 * len(sums))
            if is_enough and sums.any() and np.allclose(sums, values[called], _TOLERANCE):
                return called
    return np.zeros_like(called)


def _is_called(words: str, frame: pl.DataFrame, names: list[str]) -> bool:
    """Whether the last row, and no other, starts with one of the words."""
    cells = next(cells for cells in map(frame.get_column, names) if cells[-1] is not None)
    word = cells[-1]
    matches = isinstance(word, str) and re.fullmatch(words, match_key(word).rstrip(":"))
    return bool(matches and (cells == word).sum() == 1)


def _holds_means(frame: pl.DataFrame, names: list[str]) -> bool:
    """Whether the last row is called an average, and most of its numbers are."""
    if frame.height <= _LEAST_SUMMED or not _is_called(_AVERAGE, frame, names):
        return False
    is_mean: dict[str, bool] = {}
    for name, mark in _readings(names):
        values = _numbers(frame[name].drop_nulls(), mark)
        if frame[name][-1] is not None and values[-1] and np.ptp(values):
            is_near = abs(values.mean() / values[-1] - 1) < 0.01
            is_mean[name] = is_mean.get(name, False) or is_near
    return 2 * sum(is_mean.values()) > len(is_mean)


def _holds_sums(frame: pl.DataFrame, names: list[str], whole_file: Chunks) -> bool:
    """Whether the last row holds the sum of all the rows above it, in enough columns."""
    totals = _standing_out(frame, names)
    sums, counts = dict.fromkeys(totals, 0.0), dict.fromkeys(totals, 0)
    for chunk in whole_file() if totals else ():
        for name, mark in totals:
            values = _numbers(chunk[name].filter(chunk[LINE] < frame[LINE][-1]), mark)
            sums[name, mark] += values.sum()
            counts[name, mark] += int(np.count_nonzero(values))
    summed = {
        name: counts[name, mark]
        for (name, mark), total in totals.items()
        if abs(sums[name, mark] / total - 1) <= _TOLERANCE
    }
    has_no_label = frame[names[0]][-1] is None
    return sum(summed.values()) >= _LEAST_SUMMED * (1 if has_no_label else 2)


def _standing_out(frame: pl.DataFrame, names: list[str]) -> dict[Reading, float]:
    """The last row's numbers that are large enough to be the sum of the frame's other rows."""
    found = {}
    # The few rows just above rule out nearly every column, at little cost.
    tail = pl.concat(frame.tail(_LEAST_SUMMED + 1)[names].cast(pl.String).get_columns())
    for mark in ".,":
        sizes = np.abs(_numbers(tail, mark)).reshape(len(names), -1)
        for at in np.flatnonzero(sizes[:, -1] > 0.99 * sizes[:, :-1].sum(axis=1)):
            values = _numbers(frame[names[at]], mark)
            above, size = values[:-1], 0.99 * abs(values[-1])
            # One value that dwarfs the rest, such as a code of nines, may simply come twice.
            is_largest = np.abs(above).max() < size and 0.98 * abs(above.sum()) < size
            if is_largest and np.count_nonzero(above) >= _LEAST_SUMMED:
                found[names[at], mark] = float(values[-1])
    return found


def _readings(names: list[str]) -> list[Reading]:
    return [(name, mark) for name in names for mark in ".,"]


def _numbers(cells: pl.Series, mark: str) -> Floats:
    """Roughly, with 0 for what is none."""
    if not cells.dtype.is_numeric():
        digits = cells.cast(pl.String).str.replace_all(f"[^-0-9{mark}]", "")
        cells = digits.str.replace(",", ".", literal=True)
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(values), values, 0.0)

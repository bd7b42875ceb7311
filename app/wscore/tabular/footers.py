"""Leaving out what stands among and below the rows of a report: empty rows, notes and totals."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import polars as pl

from wscore.tabular.labels import match_key
from wscore.tabular.options import MAX_FOOTER_ROWS
from wscore.tabular.source import FLAW, LINE, Source, positions

_TOTALS = re.compile(
    r"(grand |sub)?totals?|sum|razem|suma|ogółem|summe|gesamt|итого|всего|合计|总计"
)
# These may be levels too, so they count only below a total.
_STATISTICS = re.compile(r"average|mean|median|count|min|max|średnia")
_MOST_NOTES = 20
# With fewer rows above it, a row may equal their sum by chance.
_LEAST_ROWS_SUMMED = 5


def data_rows(source: Source, footer_rows: int | None) -> Iterator[tuple[pl.DataFrame, float]]:
    """The chunks of a source that has lines. What is left out at the end goes into its notes."""
    names, held, is_whole = positions(len(source.names)), None, True
    for frame, share in source.chunks():
        frame = _without_empty_rows(frame, names)
        # A footer may start in one chunk and end in the next.
        if held is not None and frame.height <= 2 * MAX_FOOTER_ROWS:
            frame = pl.concat([held[0], frame], how="diagonal_relaxed")
        elif held is not None:
            yield held
            is_whole = False
        held = frame, share
    if held is None:
        return
    frame = held[0]
    if footer_rows is None:
        kept = frame.head(frame.height - _notes_below(frame, names))
        above = kept
        while above.height > 1 and _is_called(_STATISTICS, above, names):
            above = above.head(-1)
        while above.height > 1 and _is_total(above, names, is_whole):
            kept = above = above.head(-1)
    else:
        kept = frame.head(max(frame.height - footer_rows, 0))
    if kept.height < frame.height:
        first, last = frame[LINE][kept.height], frame[LINE][-1]
        lines = f"Line {first:,} was" if first == last else f"Lines {first:,} to {last:,} were"
        note = f"{lines} left out as totals or notes. `read.footer_rows` changes that."
        if note not in source.notes:
            source.notes.append(note)
    yield kept, 1.0


def _without_empty_rows(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    empty = pl.repeat(True, frame.height, eager=True)
    for cells in map(frame.get_column, names):
        is_text = cells.dtype == pl.String
        empty &= (cells.str.strip_chars() == "").fill_null(True) if is_text else cells.is_null()
        if not empty.any():
            return frame
    return frame.filter(~empty)


def _filled(row: dict[str, Any], names: list[str]) -> list[Any]:
    return [row[name] for name in names if row[name] is not None and str(row[name]).strip()]


def _notes_below(frame: pl.DataFrame, names: list[str]) -> int:
    """How many of the last rows are notes: words that fill few cells, or the wrong number.

    A row of data that was cut short looks much the same, so it takes an empty row above the notes,
    or else a sentence alone on its line.
    """
    rows = frame.tail(_MOST_NOTES + 2).to_dicts()[::-1]
    steps = [row[LINE] - above[LINE] for row, above in pairwise(rows)]
    count, only_sentences = 0, len(names) > 2
    for below, (row, step) in enumerate(zip(rows, steps[:_MOST_NOTES], strict=False), 1):
        cells = list(map(str, _filled(row, names)))
        is_sparse = len(cells) <= min(2, len(names) - 1) or (row.get(FLAW) and " " in cells[0])
        if not is_sparse or not any(map(str.isalpha, "".join(cells))):
            break
        only_sentences &= len(cells) == 1 and bool(re.search(r"\d \w|: |(\w+ ){4}|\.$", cells[0]))
        # Some files have an empty line after every row.
        if only_sentences or step > min(steps):
            count = below
    return count


def _is_called(words: re.Pattern[str], frame: pl.DataFrame, names: list[str]) -> bool:
    """Whether the last row, and no other, starts with one of the words."""
    cells = next(cells for cells in map(frame.get_column, names) if cells[-1] is not None)
    word = cells[-1]
    matches = isinstance(word, str) and words.fullmatch(match_key(word).rstrip(":"))
    return bool(matches and (cells == word).sum() == 1)


def _is_total(frame: pl.DataFrame, names: list[str], is_whole: bool) -> bool:
    """Whether the last row is called a total, or holds the sums of the rows above it."""
    if _is_called(_TOTALS, frame, names):
        return True
    *above, last = frame.tail(_LEAST_ROWS_SUMMED + 1).to_dicts()
    if len(above) < _LEAST_ROWS_SUMMED:
        return False
    summed = frame.head(-1) if is_whole else frame.head(-1).tail(MAX_FOOTER_ROWS)
    needed = 1 if last[names[0]] is None else 2
    if not is_whole:
        needed = max(2, len(_filled(last, names)) // 2)
    for name in names:
        for mark in ".,":
            # The few rows just above rule out nearly every row of data, at little cost.
            total, others = _number(last[name], mark), [_number(row[name], mark) for row in above]
            stands_out = abs(total) >= 0.99 * sum(map(abs, others)) and total
            if stands_out and _sums_to(summed[name], mark, total, is_whole):
                needed -= 1
                break
        if not needed:
            return True
    return False


def _number(cell: object, mark: str) -> float:
    """Roughly, with 0 for what is none: the cells have no types yet."""
    with suppress(ValueError):
        if isinstance(cell, float):
            return cell
        return float(re.sub(f"[^-0-9{mark}]", "", str(cell)).replace(",", "."))
    return 0


def _sums_to(cells: pl.Series, mark: str, total: float, is_whole: bool) -> bool:
    if not cells.dtype.is_numeric():
        digits = cells.cast(pl.String).str.replace_all(f"[^-0-9{mark}]", "")
        cells = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    found, size = float(cells.sum()), float(cells.abs().sum())
    # One value that dwarfs the rest, such as a code of nines, may simply come twice.
    if (cells != 0).sum() < _LEAST_ROWS_SUMMED or (cells.abs() > 0.99 * abs(found)).any():
        return False
    # Each figure may have been rounded. A long file's earlier rows are no longer at hand.
    return abs(total - found) <= 1e-4 * abs(total) if is_whole else total >= size

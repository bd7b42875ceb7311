"""Leaving out what stands among and below the rows of a report: empty rows, notes and totals."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import polars as pl

from wscore.tabular.options import MAX_FOOTER_ROWS
from wscore.tabular.source import FLAW, LINE, Source, positions
from wscore.tabular.totals import subtotals, without_last_totals

MOST_NOTES = 20
# "60 rows", "Source: ...", five words, a full stop, "# ..." or "End of report".
_SENTENCE = re.compile(r"\d \w|: |(\w+ ){4}|\.$|^[#*]+ |(?i:^end of |^eof$)")


def data_rows(source: Source, footer_rows: int | None) -> Iterator[tuple[pl.DataFrame, float]]:
    """The chunks of a source that has lines. What is left out goes into its notes."""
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

    def whole_file() -> Iterator[pl.DataFrame]:
        return iter([frame]) if is_whole else (chunk for chunk, _ in source.chunks())

    if footer_rows is None:
        kept = frame.head(frame.height - _notes_below(frame, names))
        kept = without_last_totals(kept, names, whole_file)
        if is_whole:
            kept = kept.filter(~subtotals(kept, names))
    else:
        kept = frame.head(max(frame.height - footer_rows, 0))
    if kept.height < frame.height:
        note = left_out_note(frame[LINE].filter(~frame[LINE].is_in(kept[LINE].implode())).to_list())
        if note not in source.notes:
            source.notes.append(note)
    yield kept, 1.0


def left_out_note(lines: Sequence[int]) -> str:
    subject = f"Line {lines[0]:,} was"
    if len(lines) > 1:
        subject = f"{len(lines):,} lines, the first {lines[0]:,} and the last {lines[-1]:,}, were"
    return f"{subject} left out as totals or notes. `read.footer_rows` changes that."


def _without_empty_rows(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    empty = pl.repeat(True, frame.height, eager=True)
    for cells in map(frame.get_column, names):
        is_text = cells.dtype == pl.String
        empty &= (cells.str.strip_chars() == "").fill_null(True) if is_text else cells.is_null()
        if not empty.any():
            return frame
    return frame.filter(~empty)


def _notes_below(frame: pl.DataFrame, names: list[str]) -> int:
    """How many of the last rows are notes: words that fill few cells, or the wrong number.

    A row of data that was cut short looks much the same, so it takes an empty row above the notes,
    or else a sentence alone on its line.
    """
    rows = frame.tail(MOST_NOTES + 2).to_dicts()[::-1]
    steps = [row[LINE] - above[LINE] for row, above in pairwise(rows)]
    count, only_sentences = 0, len(names) > 2
    for below, (row, step) in enumerate(zip(rows, steps[:MOST_NOTES], strict=False), 1):
        cells = [
            str(row[name]) for name in names if row[name] is not None and str(row[name]).strip()
        ]
        is_sparse = len(cells) <= min(2, len(names) - 1) or (row.get(FLAW) and " " in cells[0])
        if not is_sparse or not any(map(str.isalpha, "".join(cells))):
            break
        only_sentences &= len(cells) == 1 and bool(_SENTENCE.search(cells[0]))
        # Some files have an empty line after every row.
        if only_sentences or step > min(steps):
            count = below
    return count

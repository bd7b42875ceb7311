"""The applicants of a recorded decision, as a model reads them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wscore.errors import Fault, NotFound
from wscore.server.db.database import Database
from wscore.server.models.store import StoredScorer
from wscore.server.record import row_sets
from wscore.server.record.records import LEGACY, Record, whole
from wscore.server.scored_files.stored_rows import logged_chunks
from wscore.server.scoring import batch, single
from wscore.stats.arrays import Floats, Ints


class Logged(NamedTuple):
    # Their numbers in the decision, from 1.
    rows: Ints
    raw: Floats
    # Why some were refused. These count rows from 1 in `raw`, as `Scorer.score` takes them.
    faults: list[Fault]


def as_it_read(scorer: StoredScorer, record: Record) -> StoredScorer:
    return scorer.legacy if record.format == LEGACY else scorer


def logged_applicants(db: Database, scorer: StoredScorer, record: Record) -> Iterator[Logged]:
    """In parts, in row order, without those that have been erased.

    `scorer` is the model that made the decision, or one that reads more of the fields sent.
    """
    scorer = as_it_read(scorer, record)
    # The decision may have been erased since it was found.
    with suppress(NotFound):
        record = whole(db, record)
        if record.kind == "single":
            row = single.read(scorer, record.request).row
            yield Logged(np.ones(1, np.int64), np.array([row], dtype=np.float64), [])
            return
        erased, done = row_sets.as_mask(record.erased_rows, record.row_count), 0
        for raw, faults in _parts(db, scorer, record):
            kept = ~erased[done : done + len(raw)]
            rows, done = np.flatnonzero(kept) + done + 1, done + len(raw)
            if len(rows) < len(raw):
                numbers, raw = np.cumsum(kept), raw[kept]
                places = ((fault, (fault.row or 0) - 1) for fault in faults)
                faults = [replace(f, row=int(numbers[at])) for f, at in places if kept[at]]
            yield Logged(rows, raw, faults)


def _parts(
    db: Database, scorer: StoredScorer, record: Record
) -> Iterator[tuple[Floats, list[Fault]]]:
    if record.kind == "file":
        yield from ((chunk.raw, chunk.causes) for chunk in logged_chunks(db, scorer, record))
    else:
        applicants = batch.read_recorded(scorer, record)
        yield applicants.raw, applicants.faults

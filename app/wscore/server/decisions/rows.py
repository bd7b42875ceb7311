"""One applicant of a batch or a file, as asked and as answered."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from wscore.server.db.database import Database
from wscore.server.record import bodies, reference_writing
from wscore.server.record.records import Record, whole
from wscore.server.record.search import Entry
from wscore.server.record.showing import Contents, whole_contents
from wscore.server.scored_files.stored_rows import FileRows


class Row(NamedTuple):
    features: Any
    answer: dict[str, Any]


class RowReader:
    """Keeps the last decision open, since rows of one decision are mostly read together."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._open: dict[str, Callable[[int], tuple[Any, dict[str, Any]]]] = {}

    def row(self, record: Record, row: int) -> Row:
        if record.id not in self._open:
            self._open = {record.id: self._opened(whole(self._db, record))}
        return Row(*self._open[record.id](row))

    def contents(self, entry: Entry) -> Contents:
        record, column = entry.record, entry.record.reference_column
        if entry.row is None:
            return whole_contents(self._db, record)
        features, answer = self.row(record, entry.row)
        cell = features.get(column) if isinstance(features, dict) else None
        # JSON's integers may be longer than any that polars holds.
        cells = pl.Series([str(cell) if type(cell) is int else cell])
        reference = reference_writing.of_cells(cells, column or "").item()
        return Contents(reference, bodies.as_json({"features": features}), bodies.as_json(answer))

    def _opened(self, record: Record) -> Callable[[int], tuple[Any, dict[str, Any]]]:
        if record.kind == "file":
            return FileRows(self._db, record).row
        request, answer = bodies.values_of(record.request), bodies.values_of(record.response)
        return lambda row: (bodies.asked_in_row(request, row), bodies.answered_in_row(answer, row))

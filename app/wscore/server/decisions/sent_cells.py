"""Cells of a recorded decision as they were sent, whether or not its model read them."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from wscore.model.applicant_file import cleaned_text
from wscore.model.features import Feature
from wscore.model.frame_inputs import plain_cells
from wscore.model.monitoring.traffic import ABSENT, Sent
from wscore.server.db.database import Database
from wscore.server.models.store import StoredScorer
from wscore.server.record import bodies
from wscore.server.record.records import Record
from wscore.server.scored_files.schemas import FileRequest
from wscore.server.scored_files.stored_rows import answer_of, scored_rows
from wscore.tabular.labels import match_key
from wscore.tabular.source import fits_in_a_cell


def sent_cells(
    db: Database, scorer: StoredScorer, record: Record, rows: list[int], wanted: Sequence[Feature]
) -> dict[str, list[Sent]]:
    """By feature. `record` is whole, and `rows` are ones that `scorer` scored, in order."""
    if record.kind == "file":
        found = _from_file(db, record, rows, wanted)
    else:
        request = bodies.values_of(record.request)
        found = _from_request(scorer, request, rows, [feature.name for feature in wanted])
    return {feature.name: found.get(feature.name) or [ABSENT] * len(rows) for feature in wanted}


def _from_request(
    scorer: StoredScorer, request: bodies.Values, rows: list[int], names: list[str]
) -> dict[str, list[Any]]:
    if columns := request.get("columns"):
        return {name: [columns[name][row - 1] for row in rows] for name in names if name in columns}
    given = request.get("rows") or [request["features"]]
    by_name = [
        cells if isinstance(cells, dict) else scorer.inputs.named(cells)
        for cells in (given[row - 1] for row in rows)
    ]
    return {name: [cells.get(name, ABSENT) for cells in by_name] for name in names}


def _from_file(
    db: Database, record: Record, rows: list[int], wanted: Sequence[Feature]
) -> dict[str, list[Any]]:
    answer, options = answer_of(record), FileRequest.model_validate_json(record.request).read
    own = {match_key(name): name for name in answer.own_columns}
    columns = {f.name: answer.inputs.get(f.name) or own.get(match_key(f.name)) for f in wanted}
    present = [(feature, column) for feature in wanted if (column := columns[feature.name])]
    found: dict[str, list[Any]] = {feature.name: [] for feature, _ in present}
    places, done = pl.Series(rows) - 1, 0
    for chunk in scored_rows(db, record, [column for _, column in present]) if present else ():
        here = places.filter(places.is_between(done, done + len(chunk), "left")) - done
        done += len(chunk)
        for feature, column in present:
            if fits_in_a_cell((cells := chunk.get_column(column).gather(here)).dtype):
                if not cells.dtype.is_numeric():
                    cells = cleaned_text(cells, feature, options)
                found[feature.name] += plain_cells(cells, feature)
    return found

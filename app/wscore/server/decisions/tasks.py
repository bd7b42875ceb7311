"""Reading, exporting and replaying decisions, which may take long."""

from typing import Any

from wscore.errors import Problem
from wscore.limits import MIB
from wscore.server.db import events
from wscore.server.decisions.applicants import as_it_read
from wscore.server.decisions.rows import RowReader
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.models.store import StoredScorer
from wscore.server.record import bodies, row_sets, search, showing
from wscore.server.record.records import Record, is_arrow, whole
from wscore.server.record.schemas import Filter, Replay
from wscore.server.scored_files.stored_rows import replays_exactly
from wscore.server.scoring import batch, single

_EXPORT_STEP_BYTES = 4 * MIB


def show(work: TaskContext, decision_id: str, row: int | None) -> bytes:
    entry = search.get(work.db, work.caller, decision_id, row)
    return showing.one(work.db, entry, RowReader(work.db).contents)


def export(work: TaskContext, wanted: dict[str, Any], step: list[Any] | None) -> Reply:
    """The next lines, which the event counts before they are sent."""
    db, filter_ = work.db, Filter(**wanted)
    event_id, count, cursor = step or (None, 0, None)
    found = search.entries(db, work.caller, filter_, cursor, newest_first=False)
    lines, last = bytearray(), None
    for entry, line in showing.shown(db, found, RowReader(db).contents):
        lines += line + b"\n"
        count += 1
        if len(lines) >= _EXPORT_STEP_BYTES:
            last = entry
            break
    details = filter_.model_dump(include={"since", "before"})
    details |= {"by_reference": bool(filter_.reference), "exported": count}
    with work.commit() as connection:
        event_id = events.write_step(
            connection, event_id, work.caller.id, "decisions.export", filter_.model, **details
        )
    return Reply(
        bytes(lines),
        media_type=showing.JSON_LINES,
        headers={"content-disposition": 'attachment; filename="decisions.jsonl"'},
        next_step=last and [event_id, count, last.cursor],
    )


def replay(work: TaskContext, decision_id: str) -> Replay:
    record = whole(work.db, search.get(work.db, work.caller, decision_id).record)
    scorer = as_it_read(store.load_scorer(work.db, record.model_id), record)
    if record.kind == "file":
        identical = replays_exactly(work.db, scorer, record)
        return Replay(decision_id=record.id, identical=identical, response=None)
    recorded = bodies.values_of(record.response)
    again = _single(scorer, record) if record.kind == "single" else _batch(scorer, record, recorded)
    return Replay(decision_id=record.id, identical=again == recorded, response=again)


def _single(scorer: StoredScorer, record: Record) -> Any:
    (answer,) = single.answer([single.read(scorer, record.request)])
    if isinstance(answer, Problem):
        raise answer
    return answer | {"decision_id": record.id}


def _batch(scorer: StoredScorer, record: Record, recorded: dict[str, Any]) -> Any:
    # An Arrow request has its options in the query, so the answer tells what was asked.
    canonical = "canonical" in recorded or "canonical_1" in recorded.get("columns", ())
    applicants = batch.read_recorded(scorer, record)
    scored = scorer.score(applicants.raw, applicants.faults, canonical=canonical)
    answer = batch.answer(scorer, scored, record.id, arrow=is_arrow(record.response)).sent
    return bodies.answer_without(
        bodies.values_of(answer), row_sets.rows(record.erased_rows).tolist()
    )

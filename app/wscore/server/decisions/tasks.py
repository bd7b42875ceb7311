"""Work on the record that may be long."""

from dataclasses import replace
from typing import Any

from wscore.errors import Problem
from wscore.server.decisions import batch, service, single
from wscore.server.decisions.file_record import replays_exactly
from wscore.server.decisions.logged_inputs import logged_applicants
from wscore.server.decisions.record import Record, is_arrow
from wscore.server.decisions.schemas import Erased, Erasure, Filter, Replay
from wscore.server.decisions.scoring_schemas import ScoreOptions
from wscore.server.jobs.task_context import Reply, TaskContext
from wscore.server.models import store
from wscore.server.models.store import StoredScorer

JSON_LINES = "application/jsonl"


def show(work: TaskContext, decision_id: str) -> bytes:
    return service.as_line(service.get(work.db, work.caller, decision_id))


def export(work: TaskContext, wanted: dict[str, Any]) -> Reply:
    with (path := work.scratch / "decisions").open("wb") as file:
        file.writelines(map(service.as_line, service.scan(work.db, Filter(**wanted))))
    return Reply(path, media_type=JSON_LINES, filename="decisions.jsonl")


def erase(work: TaskContext, erasure: dict[str, Any]) -> Erased:
    return Erased(erased=service.erase(work.db, Erasure(**erasure)))


def replay(work: TaskContext, decision_id: str) -> Replay:
    record = service.get(work.db, work.caller, decision_id)
    scorer = store.load_scorer(work.db, record.model_id)
    if record.kind == "file":
        identical = replays_exactly(work.db, scorer, record)
        return Replay(decision_id=record.id, identical=identical, response=None)
    recorded = service.as_json(record.response)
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
    options = ScoreOptions(canonical=canonical)
    applicants = replace(logged_applicants(scorer, record), options=options)
    answer = batch.answer(scorer, applicants, record.id, arrow=is_arrow(record.response))
    return service.as_json(answer)

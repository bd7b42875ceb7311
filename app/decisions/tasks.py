"""Work on the record that may be long."""

from dataclasses import replace
from typing import Any

from app.decisions import service
from app.decisions.inputs import logged_applicants
from app.decisions.record import Record, is_arrow
from app.decisions.schemas import Erased, Erasure, Filter, Replay
from app.errors import Problem
from app.jobs.work import Reply, Work
from app.models import store
from app.scoring import batch, single
from app.scoring.engine import Scorer
from app.scoring.schemas import ScoreOptions

JSON_LINES = "application/jsonl"


def show(work: Work, decision_id: str) -> bytes:
    return service.as_line(service.get(work.db, work.caller, decision_id))


def export(work: Work, wanted: dict[str, Any]) -> Reply:
    with (path := work.scratch / "decisions").open("wb") as file:
        file.writelines(map(service.as_line, service.scan(work.db, Filter(**wanted))))
    return Reply(path, media_type=JSON_LINES, filename="decisions.jsonl")


def erase(work: Work, erasure: dict[str, Any]) -> Erased:
    return Erased(erased=service.erase(work.db, Erasure(**erasure)))


def replay(work: Work, decision_id: str) -> Replay:
    record = service.get(work.db, work.caller, decision_id)
    scorer = Scorer(store.load(work.db, record.model_id))
    if record.kind == "file":
        from app.portfolios.record import replays_exactly

        identical = replays_exactly(work.db, scorer, record)
        return Replay(decision_id=record.id, identical=identical, response=None)
    recorded = service.as_json(record.response)
    again = _single(scorer, record) if record.kind == "single" else _batch(scorer, record, recorded)
    return Replay(decision_id=record.id, identical=again == recorded, response=again)


def _single(scorer: Scorer, record: Record) -> Any:
    (answer,) = single.answer([single.read(scorer, record.request)])
    if isinstance(answer, Problem):
        raise answer
    return answer | {"decision_id": record.id}


def _batch(scorer: Scorer, record: Record, recorded: dict[str, Any]) -> Any:
    # An Arrow request has its options in the query, so the answer tells what was asked.
    canonical = "canonical" in recorded or "canonical_1" in recorded.get("columns", ())
    options = ScoreOptions(canonical=canonical)
    applicants = replace(logged_applicants(scorer, record), options=options)
    answer = batch.answer(scorer, applicants, record.id, arrow=is_arrow(record.response))
    return service.as_json(answer)

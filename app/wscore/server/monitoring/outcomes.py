"""Recording what became of applicants."""

import time
from collections import defaultdict
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError

from wscore.errors import Conflict, Fault, Invalid, listing
from wscore.server.db.database import Database
from wscore.server.db.tables import decisions, outcomes
from wscore.server.jobs.task_context import TaskContext
from wscore.server.models import store
from wscore.server.monitoring.schemas import Outcome, OutcomesCreate, OutcomesRecorded
from wscore.tabular.labels import match_key


def record(work: TaskContext) -> OutcomesRecorded:
    """All or nothing. A later outcome for the same applicant replaces the earlier."""
    posted = work.body.json(OutcomesCreate).outcomes
    named = _decisions_named(work.db, posted)
    model_ids = {decision.model_id for found in named.values() for decision in found}
    classes = {model_id: store.find(work.db, model_id).classes for model_id in model_ids}
    rows: dict[tuple[str, int], dict[str, Any]] = {}
    faults, now = [], time.time()
    for number, outcome in enumerate(posted, 1):
        try:
            found = named.get((outcome.decision_id, outcome.reference))
            if not found:
                field = "decision_id" if outcome.decision_id else "reference"
                raise Invalid.at(field, f"No decision has that `{field}`. It may have been erased.")
            for decision in found:
                row = _row(outcome, decision, classes[decision.model_id])
                row["recorded_at"] = now
                if rows.setdefault((decision.id, row["row"]), row) != row:
                    raise Invalid.at("class", "This applicant is listed twice, with two classes.")
        except Invalid as problem:
            faults.append(Fault(problem.detail, problem.errors[0].field, number))
    if faults:
        detail = f"Nothing was recorded. Outcome {faults[0].row}: {faults[0].message}"
        raise Invalid(detail, errors=faults[:100])

    insert = work.db.upsert(outcomes)
    changed = {"label": insert.excluded.label, "recorded_at": now}
    upsert = insert.on_conflict_do_update(index_elements=["decision_id", "row"], set_=changed)
    try:
        with work.commit() as connection:
            # In key order, so that two calls cannot deadlock.
            connection.execute(upsert, [rows[key] for key in sorted(rows)])
    except IntegrityError:
        raise Conflict("A decision was erased meanwhile. Leave it out and try again.") from None
    return OutcomesRecorded(recorded=len(rows))


def _decisions_named(db: Database, posted: list[Outcome]) -> dict[tuple[Any, Any], list[Any]]:
    """By (id, None) and by (None, reference)."""
    table = decisions.c
    ids, references = {o.decision_id for o in posted}, {o.reference for o in posted}
    latest = (
        select(func.max(table.id))
        .where(table.reference.in_(references - {None}))
        .group_by(table.reference, table.model_id)
    )
    brief = select(table.id, table.reference, table.model_id, table.row_count)
    named: dict[tuple[Any, Any], list[Any]] = defaultdict(list)
    for decision in db.all(brief.where(table.id.in_(ids - {None}))):
        named[decision.id, None].append(decision)
    for decision in db.all(brief.where(table.id.in_(latest))):
        named[None, decision.reference].append(decision)
    return named


def _row(outcome: Outcome, decision: Any, classes: list[str]) -> dict[str, Any]:
    label = {match_key(name): name for name in classes}.get(match_key(outcome.label))
    if label is None:
        raise Invalid.at("class", f"`class` must be one of {listing(classes)}.")
    if (outcome.row or 1) > decision.row_count or (not outcome.row and decision.row_count > 1):
        raise Invalid.at("row", f"Give a `row` from 1 to {decision.row_count}.")
    place = {"decision_id": decision.id, "row": outcome.row or 1}
    return place | {"model_id": decision.model_id, "label": label}

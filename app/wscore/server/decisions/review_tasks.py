"""Referrals, and what people finally decide."""

import time
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from wscore.errors import Conflict, Invalid
from wscore.server.db import events
from wscore.server.db.tables import decisions, reviews
from wscore.server.decisions.rows import RowReader
from wscore.server.jobs.task_context import TaskContext
from wscore.server.models import store
from wscore.server.record import bodies, row_sets, search, showing
from wscore.server.record.records import Record, not_found, whole
from wscore.server.record.schemas import Filter, Review, ReviewCreate


def list_referrals(
    work: TaskContext, wanted: dict[str, Any], status: str, limit: int, cursor: str | None
) -> bytes:
    db, model = work.db, wanted["model"]
    conditions = search.matching(db, work.caller, Filter(**wanted | {"model": None}))
    if model:
        # A promotion must not take waiting applicants off an alias's list.
        by_its_model = decisions.c.model_id == store.find(db, model).id
        conditions.append(by_its_model | (decisions.c.alias == model))
    found = (
        search.open_referrals(db, conditions, cursor)
        if status == "open"
        else search.settled_referrals(db, conditions, cursor, limit + 1)
    )
    return showing.page(showing.shown(db, found, RowReader(db).contents), limit)


def review(work: TaskContext, decision_id: str, posted: dict[str, Any]) -> Review:
    wanted = ReviewCreate(**posted)
    record = search.get(work.db, work.caller, decision_id, wanted.row).record
    if wanted.row is None and record.row_count != 1:
        raise Invalid.at("row", f"Give a `row` from 1 to {record.row_count}.")
    row = wanted.row or 1
    said = wanted.model_dump(include={"outcome", "reason", "reviewer"}) | {"key_id": work.caller.id}
    place = {"decision_id": record.id, "row": row}
    by_model = {"model_id": record.model_id, "model_outcome": _model_outcome(work, record, row)}
    with work.commit() as connection:
        _settle(connection, record.id, row)
        stored = connection.execute(select(reviews).filter_by(**place)).first()
        # The same review again is a retry.
        if not (stored and said.items() <= stored._asdict().items()):
            if stored and not wanted.replace:
                raise Conflict(
                    f"This applicant has been reviewed already, as '{stored.outcome}'. Set "
                    "`replace` to change that.",
                    code="already_reviewed",
                )
            if stored:
                connection.execute(delete(reviews).filter_by(**place))
                replaced = {"row": row, "previous_key_id": stored.key_id}
                events.write(connection, work.caller.id, "review.replace", record.id, **replaced)
            values = place | by_model | said | {"reviewed_at": time.time()}
            stored = connection.execute(insert(reviews).values(values).returning(reviews)).one()
    return Review(**showing.review_of(stored))


def _model_outcome(work: TaskContext, record: Record, row: int) -> str:
    if record.kind == "single":
        answer = bodies.values_of(whole(work.db, record).response)
    else:
        answer = RowReader(work.db).row(record, row).answer
    if outcome := answer.get("credit", answer).get("outcome"):
        return str(outcome)
    raise Conflict(
        "There is no outcome to review: the model has no `bad_class`, or the row was not scored.",
        code="no_outcome",
    )


def _settle(connection: Connection, decision_id: str, row: int) -> None:
    """Close the referral, if it is one. The lock also holds back other reviews, and erasure."""
    sets = select(decisions.c.open_referrals, decisions.c.erased_rows).filter_by(id=decision_id)
    found = connection.execute(sets.with_for_update(key_share=True)).first()
    if found is None or row_sets.has(found.erased_rows, row):
        raise not_found()
    if row_sets.has(found.open_referrals, row):
        still_open = row_sets.changed(found.open_referrals, [row], to=False)
        settle = update(decisions).filter_by(id=decision_id).values(open_referrals=still_open)
        connection.execute(settle)

"""Recording outcomes. Every one is checked before any is stored."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import Connection, select

from wscore.errors import Fault, Invalid, TooLarge, listing
from wscore.limits import MAX_FAULTS
from wscore.server.db import events
from wscore.server.db.bulk import in_groups, insert_rows
from wscore.server.db.pacing import Pace
from wscore.server.db.tables import decisions
from wscore.server.jobs.task_context import TaskContext
from wscore.server.outcomes.matching import Matcher
from wscore.server.outcomes.schemas import (
    MAX_OUTCOMES_IN_A_FILE,
    MAX_UNMATCHED_LISTED,
    OutcomesCreate,
    OutcomesForm,
    OutcomesFromFile,
    OutcomesRecorded,
    Unmatched,
)
from wscore.server.record import reference_writing, row_sets
from wscore.tabular.formats import open_source
from wscore.tabular.inference import cleaned, gap_texts
from wscore.tabular.labels import label_of
from wscore.tabular.source import FLAW, fits_in_a_cell

# By decision and row: the model, the class, and the `applicant` of the table.
Labels = dict[tuple[str, int], tuple[str, str, str | None]]
_ROW_BYTES = 128


class Posted(NamedTuple):
    number: int
    reference: str | None
    label: str
    decision_id: str | None = None
    row: int | None = None


def from_json(work: TaskContext) -> OutcomesRecorded:
    posted = [
        Posted(number, each.reference, label_of(each.label), each.decision_id, each.row)
        for number, each in enumerate(work.body.json(OutcomesCreate).outcomes, 1)
    ]
    labels, _ = _match(work, posted, must_match=True)
    return OutcomesRecorded(recorded=_store(work, labels, in_steps=False))


def from_file(work: TaskContext) -> OutcomesFromFile:
    rows = list(_rows_of_file(work))
    posted = [Posted(number, *row) for number, row in enumerate(rows, 1) if row[1] is not None]
    labels, unmatched = _match(work, posted, must_match=False)
    listed = unmatched[:MAX_UNMATCHED_LISTED]
    return OutcomesFromFile(
        recorded=_store(work, labels, in_steps=True),
        without_class=len(rows) - len(posted),
        unmatched_count=len(unmatched),
        unmatched=[Unmatched(row=each.number, reference=each.reference) for each in listed],
    )


def _rows_of_file(work: TaskContext) -> Iterator[tuple[str | None, Any]]:
    """Each row's reference and class. Cells are taken as text, so that 007 stays 007."""
    upload, form = work.body.form(OutcomesForm)
    source = open_source(upload.path, upload.filename, form.read, work.scratch)
    reference_at = reference_writing.position_of(
        source.names, form.reference_column, "reference_column"
    )
    class_at = reference_writing.position_of(source.names, form.class_column, "class_column")
    done = 0
    for chunk, _ in source.chunks():
        if FLAW in chunk.columns and (flawed := chunk[FLAW].is_not_null()).any():
            row = flawed.arg_true()[0]
            raise Invalid.at(None, f"Row {done + row + 1}: {chunk[FLAW][row]}", row=done + row + 1)
        if not fits_in_a_cell(chunk[class_at].dtype):
            raise Invalid.at("class_column", f"{listing([form.class_column])} must hold labels.")
        named = reference_writing.of_cells(chunk[reference_at], form.reference_column, done + 1)
        if (done := done + len(chunk)) > MAX_OUTCOMES_IN_A_FILE:
            raise TooLarge(
                f"A file may hold {MAX_OUTCOMES_IN_A_FILE:,} outcomes. Send it in parts."
            )
        labels = cleaned(chunk[class_at].cast(pl.String), gap_texts(form.read))
        yield from zip(named.to_list(), labels.to_list(), strict=True)


def _match(
    work: TaskContext, posted: list[Posted], *, must_match: bool
) -> tuple[Labels, list[Posted]]:
    """The labels to store, and the outcomes that match nothing."""
    ids = {each.decision_id for each in posted if each.decision_id}
    matcher = Matcher(
        work.db, work.caller, ids, {each.reference for each in posted if each.reference}
    )
    labels: Labels = {}
    unmatched: list[Posted] = []
    problems: list[tuple[int, Invalid]] = []
    for outcome in posted:
        try:
            if not _add(matcher, outcome, labels):
                unmatched.append(outcome)
                if must_match:
                    field = "decision_id" if outcome.decision_id else "reference"
                    raise Invalid.at(
                        field, f"No decision has that `{field}`. It may have been erased."
                    )
        except Invalid as problem:
            problems.append((outcome.number, problem))
            if len(problems) == MAX_FAULTS:
                break
    if problems:
        faults = [Fault(each.detail, each.errors[0].field, number) for number, each in problems]
        detail = f"Nothing was recorded. Outcome {faults[0].row}: {faults[0].message}"
        raise Invalid(detail, code=problems[0][1].code, errors=faults)
    return labels, unmatched


def _add(matcher: Matcher, outcome: Posted, labels: Labels) -> bool:
    if outcome.decision_id:
        places = matcher.by_id(outcome.decision_id, outcome.row)
    else:
        places = matcher.by_reference(outcome.reference or "", outcome.row)
    # Not the reference, which would then be in one more place to erase.
    applicant = max(f"{head.id}-{row}" for head, row in places) if len(places) > 1 else None
    for head, row in places:
        label = matcher.label(head.model_id, outcome.label)
        _, listed, known_as = labels.get((head.id, row), (None, label, None))
        if listed != label:
            raise Invalid.at("class", "This applicant is listed twice, with two classes.")
        labels[head.id, row] = (head.model_id, label, applicant or known_as)
    return bool(places)


def _store(work: TaskContext, labels: Labels, *, in_steps: bool) -> int:
    """Scoring waits for each transaction, so a file takes many. Sending it again does no harm."""
    # In key order, so that two calls cannot deadlock.
    places, pace, now = iter(sorted(labels)), Pace(work.db), time.time()
    recorded, event_id = 0, None
    while step := list(islice(places, pace.step_bytes // _ROW_BYTES if in_steps else None)):
        with pace.step(), work.commit() as connection:
            for some in in_groups(step):
                rows = [(*place, *labels[place], now) for place in _not_erased(connection, some)]
                recorded += _upsert(connection, rows)
            event_id = events.write_step(
                connection, event_id, work.caller.id, "outcomes.record", recorded=recorded
            )
    return recorded


def _not_erased(connection: Connection, places: Sequence[tuple[str, int]]) -> list[tuple[str, int]]:
    """Some may have been erased since they were matched. The lock holds back any more."""
    query = select(decisions.c.id, decisions.c.erased_rows).order_by(decisions.c.id)
    query = query.where(decisions.c.id.in_({id_ for id_, _ in places})).with_for_update(read=True)
    erased = {found.id: found.erased_rows for found in connection.execute(query)}
    return [
        (id_, row) for id_, row in places if id_ in erased and not row_sets.has(erased[id_], row)
    ]


def _upsert(connection: Connection, rows: list[tuple[Any, ...]]) -> int:
    replace = (
        'ON CONFLICT (decision_id, "row") '
        "DO UPDATE SET label = excluded.label, recorded_at = excluded.recorded_at, "
        "applicant = coalesce(excluded.applicant, outcomes.applicant)"
    )
    into = 'outcomes (decision_id, "row", model_id, label, applicant, recorded_at)'
    return insert_rows(connection, into, rows, replace) if rows else 0

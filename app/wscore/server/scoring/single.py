"""One applicant for each request. Requests that arrive together are scored as one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from wscore.errors import Invalid, Problem
from wscore.model import answers
from wscore.parsing import parse_json, validate
from wscore.server.ids import new_ids
from wscore.server.models.store import StoredScorer
from wscore.server.record import row_sets
from wscore.server.record.records import Origin, Record
from wscore.server.scoring.schemas import ScoreOptions


@dataclass(slots=True)
class Applicant:
    scorer: StoredScorer
    row: list[float]
    reference: str | None
    canonical: bool
    body: bytes


def read(scorer: StoredScorer, body: bytes) -> Applicant:
    request = parse_json(body)
    if not isinstance(request, dict) or "features" not in request:
        raise Invalid.at("features", 'The body needs `features`, as in {"features": {"age": 35}}.')
    row = scorer.inputs.row(request.pop("features"))
    if not request:
        return Applicant(scorer, row, None, False, body)
    options = validate(ScoreOptions, request)
    if options.canonical:
        scorer.require_canonical()
    return Applicant(scorer, row, options.reference, options.canonical, body)


def answer(applicants: list[Applicant]) -> list[answers.Answer | Problem]:
    """For applicants who share a model and their options."""
    scorer = applicants[0].scorer
    raw = np.array([applicant.row for applicant in applicants], dtype=np.float64)
    scored = scorer.score(raw, [], canonical=applicants[0].canonical, first_row=0)
    results: list[answers.Answer | Problem] = list(answers.by_row(scorer, raw, scored, scorer.id))
    for fault in scored.faults:
        results.insert(fault.row or 0, Invalid.at(fault.field, fault.message))
    return results


def decide(waiting: Sequence[tuple[Applicant, Origin]]) -> list[Record | Problem]:
    """The record of each applicant's decision, in order."""
    groups: dict[tuple[StoredScorer, bool], list[int]] = {}
    for place, (applicant, _) in enumerate(waiting):
        groups.setdefault((applicant.scorer, applicant.canonical), []).append(place)
    records: list[Any] = [None] * len(waiting)
    ids = new_ids(len(waiting))
    for places in groups.values():
        for place, result in zip(places, answer([waiting[p][0] for p in places]), strict=True):
            records[place] = (
                result
                if isinstance(result, Problem)
                else _record(ids[place], *waiting[place], result)
            )
    return records


def _record(
    decision_id: str, applicant: Applicant, origin: Origin, result: answers.Answer
) -> Record:
    result["decision_id"] = decision_id
    credit = result.get("credit")
    return Record(
        decision_id,
        applicant.scorer.id,
        "single",
        1,
        applicant.reference,
        applicant.body,
        orjson.dumps(result),
        None,
        *origin,
        row_sets.FIRST_ROW if credit and credit["outcome"] == "refer" else None,
    )

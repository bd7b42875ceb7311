"""From the way an outcome names its applicant to the rows of decisions that it means."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from sqlalchemy import select

from wscore.errors import Invalid, listing
from wscore.server.callers import Caller
from wscore.server.db import reach
from wscore.server.db.bulk import in_groups
from wscore.server.db.database import Database
from wscore.server.db.tables import decisions
from wscore.server.models import store
from wscore.server.record import references, row_sets
from wscore.tabular.labels import match_key


class Head(NamedTuple):
    id: str
    model_id: str
    row_count: int
    reference: str | None
    erased_rows: bytes | None


Place = tuple[Head, int]


class Matcher:
    def __init__(
        self, db: Database, caller: Caller, ids: Collection[str], named: Collection[str]
    ) -> None:
        """Looks up these decision ids and references, all at once."""
        self._db, self._caller = db, caller
        by_row = references.find(db, named)
        self._by_id = {head.id: head for head in self._heads(decisions.c.id, {*ids, *by_row})}
        # The row is None where the reference is that of a whole decision.
        self._named: dict[str, list[tuple[Head, int | None]]] = defaultdict(list)
        for head in self._heads(decisions.c.reference, named):
            self._named[head.reference or ""].append((head, None))
        for decision_id in by_row.keys() & self._by_id.keys():
            for reference, row in by_row[decision_id]:
                self._named[reference].append((self._by_id[decision_id], row))
        self.label = cache(partial(_label, cache(partial(store.find, db))))

    def by_id(self, decision_id: str, row: int | None) -> list[Place]:
        head = self._by_id.get(decision_id)
        return [_place(head, row)] if head else []

    def by_reference(self, reference: str, row: int | None) -> list[Place]:
        """The applicant in each model's latest decision on them."""
        found = self._named.get(reference, [])
        if len(found) == 1:
            ((head, own_row),) = found
            if own_row is None or row is None:
                return [_place(head, own_row or row)]
        if any(own_row is None and head.row_count != 1 for head, own_row in found):
            raise _ambiguous("is that of a whole batch or file, and of another decision too")
        latest: dict[str, str] = {}
        for head, _ in found:
            latest[head.model_id] = max(head.id, latest.get(head.model_id, ""))
        places = [(head, own or 1) for head, own in found if head.id == latest[head.model_id]]
        if row and places and not (places := [place for place in places if place[1] == row]):
            raise Invalid.at("row", "That row has another reference. Leave `row` out.")
        if len({head.id for head, _ in places}) < len(places):
            raise _ambiguous("is on more than one row of a batch or file")
        return places

    def _heads(self, column: Any, values: Collection[str]) -> Iterator[Head]:
        query = select(*(decisions.c[name] for name in Head._fields))
        query = query.where(reach.within(self._caller, decisions))
        for some in in_groups(sorted(values)):
            yield from (Head(*found) for found in self._db.all(query.where(column.in_(some))))


def _place(head: Head, row: int | None) -> Place:
    if (row or 1) > head.row_count or (not row and head.row_count > 1):
        raise Invalid.at(
            "row", f"That is a batch or file. Give a `row` from 1 to {head.row_count}."
        )
    if head.erased_rows and row_sets.has(head.erased_rows, row or 1):
        raise Invalid.at("row", "That row has been erased. Leave it out.")
    return head, row or 1


def _ambiguous(why: str) -> Invalid:
    return Invalid.at(
        "reference",
        f"The reference {why}, so it could mean different people. Name the applicant by "
        "`decision_id` and `row`.",
        code="ambiguous_reference",
    )


def _label(find_model: Any, model_id: str, given: str) -> str:
    """The model's own spelling of a class."""
    classes: list[str] = find_model(model_id).classes
    for name in classes:
        if match_key(name) == match_key(given):
            return name
    raise Invalid.at("class", f"The class must be one of {listing(classes)}.")

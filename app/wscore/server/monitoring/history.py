"""Whose decisions a report reads: one model's, or those of an alias through its changes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from sqlalchemy import Table, and_, func, or_, select

from wscore.errors import NotFound
from wscore.model.document import ModelDocument
from wscore.server.callers import Caller
from wscore.server.db import reach
from wscore.server.db.database import Database
from wscore.server.db.paging import made_during
from wscore.server.db.tables import alias_changes, decisions, outcomes, refusals
from wscore.server.ids import first_id_at, is_id
from wscore.server.models import store
from wscore.server.models.store import StoredScorer
from wscore.server.monitoring.schemas import Period
from wscore.server.record.search import Condition


@dataclass(frozen=True)
class Stint:
    """One model's part in the history."""

    scorer: StoredScorer
    # The change that took the alias away from it; None for the model that was asked about.
    ended: str | None
    # The ids of its first and last decision or refusal; empty if it has none.
    span: tuple[str, ...]


class History:
    def __init__(self, db: Database, caller: Caller, model: str) -> None:
        """`model` is an id or an alias."""
        self.db, self._caller, self._name = db, caller, model
        self.current = store.load_scorer(db, model)
        self.stints = [self._stint(self.current, None), *self._earlier()]

    def during(self, period: Period, table: Table) -> Iterator[list[Condition]]:
        """For each stint that the period may touch, the conditions that pick its rows of a table.

        A table with a `decision_id` must be joined to the decisions.
        """
        id_, source = (table.c.id, table) if "id" in table.c else (table.c.decision_id, decisions)
        for stint in self.stints:
            too_old = period.since and stint.span and stint.span[-1] < first_id_at(period.since)
            too_new = period.before and stint.span and stint.span[0] >= first_id_at(period.before)
            if stint.span and not too_old and not too_new:
                yield [
                    table.c.model_id == stint.scorer.id,
                    *made_during(id_, period.since, period.before),
                    *self._belonging(stint.ended, source),
                    *(self.once_each() if table is outcomes else ()),
                ]

    def span(self, period: Period) -> tuple[str, ...]:
        """The ids of the period's first and last decision or refusal; empty if it has none."""
        return self._span(
            (table, conditions)
            for table in (decisions, refusals)
            for conditions in self.during(period, table)
        )

    def once_each(self) -> Iterator[Condition]:
        """An outcome that several of the models share counts for the latest decision only."""
        if len(self.stints) > 1:
            other, its = outcomes.alias(), cast(Table, decisions.alias())
            in_history = (
                and_(its.c.model_id == stint.scorer.id, *self._belonging(stint.ended, its))
                for stint in self.stints
            )
            later = select(1).join_from(other, its, its.c.id == other.c.decision_id)
            later = later.where(other.c.applicant == outcomes.c.applicant, or_(*in_history))
            yield ~later.where(other.c.decision_id > outcomes.c.decision_id).exists()

    def _earlier(self) -> Iterator[Stint]:
        if is_id(self._name):
            return
        changes = select(alias_changes.c.previous_model_id, func.max(alias_changes.c.id))
        changes = changes.filter_by(name=self._name).group_by(alias_changes.c.previous_model_id)
        changes = changes.where(alias_changes.c.previous_model_id != self.current.id)
        for model_id, ended in self.db.all(changes.order_by(func.max(alias_changes.c.id).desc())):
            # A model that was deleted without having decided anything is gone.
            with suppress(NotFound):
                model = store.load(self.db, model_id)
                if _score_of(model.document) == _score_of(self.current.document):
                    yield self._stint(StoredScorer(model), ended)

    def _stint(self, scorer: StoredScorer, ended: str | None) -> Stint:
        rows = (
            (table, [table.c.model_id == scorer.id, *self._belonging(ended, table)])
            for table in (decisions, refusals)
        )
        return Stint(scorer, ended, self._span(rows))

    def _span(self, rows: Iterable[tuple[Table, list[Condition]]]) -> tuple[str, ...]:
        ends = [
            row.id
            for table, conditions in rows
            for order in (table.c.id, table.c.id.desc())
            for row in self.db.all(select(table.c.id).where(*conditions).order_by(order).limit(1))
        ]
        return (min(ends), max(ends)) if ends else ()

    def _belonging(self, ended: str | None, table: Table) -> list[Condition]:
        conditions = [reach.within(self._caller, table)]
        if ended:
            # What the model goes on to decide for other callers is no part of this alias.
            conditions.append((table.c.id < ended) | (table.c.alias == self._name))
        return conditions


def _score_of(document: ModelDocument) -> object:
    """All that W depends on, and the class whose risk it measures. Policy and wording are not."""
    fields = [(f.name, f.type, f.levels) for f in document.features if f.used]
    rule = document.rule.model_copy(update={"costs": None})
    bad_class = document.credit and document.credit.bad_class
    return document.classes, bad_class, fields, document.terms, rule

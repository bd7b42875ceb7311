"""Lists, newest first, paged by id."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Row, Select

from wscore.schema import Schema
from wscore.server.callers import ADMIN, Caller
from wscore.server.db import reach
from wscore.server.db.database import Database
from wscore.server.ids import first_id_at

Item = TypeVar("Item")
DbRow = Row[*tuple[Any, ...]]


class Page(Schema, Generic[Item]):
    items: list[Item]
    next_cursor: str | None
    """Pass it as `cursor` for the next page; null on the last."""


@dataclass(frozen=True)
class Window:
    limit: int
    cursor: str | None = None
    caller: Caller = ADMIN


def page(
    db: Database, query: Select[*tuple[Any, ...]], window: Window, read: Callable[[DbRow], Item]
) -> Page[Item]:
    """One page of a query that selects a column named `id`, less what the key does not reach."""
    id_ = query.selected_columns.id
    query = query.where(reach.within(window.caller, id_.table))
    if window.cursor:
        query = query.where(id_ < window.cursor)
    rows = db.all(query.order_by(id_.desc()).limit(window.limit + 1))
    shown = rows[: window.limit]
    cursor = shown[-1].id if len(rows) > window.limit else None
    return Page(items=[read(row) for row in shown], next_cursor=cursor)


def made_during(
    id_: ColumnElement[str], since: datetime | None, before: datetime | None
) -> list[ColumnElement[bool]]:
    """Conditions on a column of ids. `since` is inclusive."""
    conditions = [id_ >= first_id_at(since)] if since else []
    return [*conditions, id_ < first_id_at(before)] if before else conditions

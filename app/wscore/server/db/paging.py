"""Lists, newest first, paged by id."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import Row, Select

from wscore.schema import Schema
from wscore.server.db.database import Database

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


def page(
    db: Database, query: Select[*tuple[Any, ...]], window: Window, read: Callable[[DbRow], Item]
) -> Page[Item]:
    """One page of a query that selects a column named `id`."""
    id_ = query.selected_columns.id
    if window.cursor:
        query = query.where(id_ < window.cursor)
    rows = db.all(query.order_by(id_.desc()).limit(window.limit + 1))
    shown = rows[: window.limit]
    cursor = shown[-1].id if len(rows) > window.limit else None
    return Page(items=[read(row) for row in shown], next_cursor=cursor)

"""Aliases change one at a time, each change with its history and its event in one transaction."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete, func, insert, select

from wscore.errors import Conflict, Invalid, NotFound, listing
from wscore.server.callers import Caller
from wscore.server.db import events, reach
from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow, Page, Window, page
from wscore.server.db.tables import alias_changes, aliases, models
from wscore.server.ids import ALIAS_PATTERN, id_after, is_id, time_of
from wscore.server.models import store
from wscore.server.models.alias_schemas import Action, AliasChange, AliasRead
from wscore.server.models.compatibility import require_compatible

_is_name = re.compile(ALIAS_PATTERN).fullmatch
_LOCK = 0x616C696173  # "alias"
_EVENTS: dict[Action, events.Action] = {
    "promote": "alias.promote",
    "rollback": "alias.rollback",
    "delete": "alias.delete",
}


def promote(db: Database, caller: Caller, name: str, model_id: str, force: bool) -> AliasRead:
    if not _is_name(name) or is_id(name):
        raise Invalid.at(
            "name",
            "An alias's `name` is up to 64 letters, digits, dots, dashes and underscores, and "
            "does not look like an id.",
        )
    store.require_active(store.find(db, model_id))
    # Otherwise a limited key would reach another alias's model by promoting it to its own.
    if db.first(select(aliases.c.name).filter_by(model_id=model_id).limit(1)):
        reach.require(db, caller, "models", model_id)
    while True:
        # Comparing large models takes too long to hold the lock. If the alias moves, start again.
        with db.read() as connection:
            live = _current(connection, name)
        if live and live != model_id and not force:
            require_compatible(db, name, live, model_id)
        with _changing(db) as connection:
            if _current(connection, name) == live:
                return _point(db, connection, caller, "promote", name, model_id, live, force=force)


def roll_back(db: Database, caller: Caller, name: str) -> AliasRead:
    """Undo the latest promotion that still stands, so that repeated calls walk further back."""
    with _changing(db) as connection:
        current = _existing(connection, name)
        changes = select(alias_changes).filter_by(name=name).order_by(alias_changes.c.id)
        standing: list[str] = []
        for change in connection.execute(changes):
            if change.action == "promote":
                standing.append(change.model_id)
            else:
                standing = standing[:-1] if change.action == "rollback" else []
        if len(standing) < 2:
            raise Conflict(f"{listing([name])} has no earlier model to go back to.")
        return _point(db, connection, caller, "rollback", name, standing[-2], current)


def remove(db: Database, caller: Caller, name: str) -> None:
    with _changing(db) as connection:
        _record(connection, caller, "delete", name, None, _existing(connection, name))
        connection.execute(delete(aliases).filter_by(name=name))


def get(db: Database, name: str) -> AliasRead:
    if found := db.first(select(aliases).filter_by(name=name)):
        return _read(found)
    raise _unknown(name)


def list_aliases(db: Database, window: Window) -> Page[AliasRead]:
    return page(db, select(aliases), window, _read)


def history(db: Database, name: str, window: Window) -> Page[AliasChange]:
    def read(row: DbRow) -> AliasChange:
        stored = {
            field: value for field, value in row._asdict().items() if field not in ("id", "name")
        }
        return AliasChange(changed_at=time_of(row.id), **stored)

    changes = page(db, select(alias_changes).filter_by(name=name), window, read)
    if not changes.items and not window.cursor:
        raise _unknown(name)
    return changes


@contextmanager
def _changing(db: Database) -> Iterator[Connection]:
    with db.write() as connection:
        # A row lock would not do: the alias may not exist yet. SQLite has one writer anyway.
        if not db.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        yield connection


def _point(
    db: Database,
    connection: Connection,
    caller: Caller,
    action: Action,
    name: str,
    model_id: str,
    previous: str | None,
    **details: bool,
) -> AliasRead:
    # The lock holds off a deletion of the model until the alias is there to stop it.
    active = select(models.c.id).filter_by(id=model_id, retired_at=None).with_for_update()
    if connection.scalar(active) is None:
        raise Conflict(f"The model {model_id} was deleted. Promote another.", code="model_retired")
    if action == "rollback" or model_id != previous:
        change_id = _record(connection, caller, action, name, model_id, previous, **details)
        target = {"id": change_id, "model_id": model_id}
        pointing = db.upsert(aliases).values(name=name, **target)
        connection.execute(pointing.on_conflict_do_update(index_elements=["name"], set_=target))
    return _read(connection.execute(select(aliases).filter_by(name=name)).one())


def _record(
    connection: Connection,
    caller: Caller,
    action: Action,
    name: str,
    model_id: str | None,
    previous: str | None,
    **details: bool,
) -> str:
    latest = connection.scalar(select(func.max(alias_changes.c.id)).filter_by(name=name))
    change = insert(alias_changes).values(
        id=(change_id := id_after(latest)),
        name=name,
        action=action,
        model_id=model_id,
        previous_model_id=previous,
        key_id=caller.id,
        key_name=caller.name,
    )
    connection.execute(change)
    models_involved = {"model_id": model_id, "previous_model_id": previous}
    events.write(connection, caller.id, _EVENTS[action], name, **models_involved, **details)
    return change_id


def _current(connection: Connection, name: str) -> str | None:
    current: str | None = connection.scalar(select(aliases.c.model_id).filter_by(name=name))
    return current


def _existing(connection: Connection, name: str) -> str:
    if current := _current(connection, name):
        return current
    raise _unknown(name)


def _unknown(name: str) -> NotFound:
    return NotFound(f"There is no alias {listing([name])}. `GET /v1/aliases` lists them.")


def _read(row: DbRow) -> AliasRead:
    return AliasRead(name=row.name, model_id=row.model_id, changed_at=time_of(row.id))

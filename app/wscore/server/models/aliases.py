"""Every change to an alias is written to its history in the same transaction."""

import re

from sqlalchemy import Connection, delete, insert, select

from wscore.errors import Conflict, Invalid, NotFound, listing
from wscore.server.callers import Caller
from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow, Page, Window, page
from wscore.server.db.tables import alias_changes, aliases, models
from wscore.server.ids import is_id, new_id, time_of
from wscore.server.models import store
from wscore.server.models.alias_schemas import Action, AliasChange, AliasRead

_is_name = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}").fullmatch


def promote(db: Database, caller: Caller, name: str, model_id: str) -> AliasRead:
    if not _is_name(name) or is_id(name):
        raise Invalid.at(
            "name",
            "An alias's `name` is up to 64 letters, digits, dots, dashes and underscores, and "
            "does not look like an id.",
        )
    store.require_active(store.find(db, model_id))
    with db.write() as connection:
        return _point(db, connection, caller, "promote", name, model_id, _current(connection, name))


def roll_back(db: Database, caller: Caller, name: str) -> AliasRead:
    """Undo the latest promotion that still stands, so that repeated calls walk further back."""
    with db.write() as connection:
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
    with db.write() as connection:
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


def _point(
    db: Database,
    connection: Connection,
    caller: Caller,
    action: Action,
    name: str,
    model_id: str,
    previous: str | None,
) -> AliasRead:
    # The lock holds off a deletion of the model until the alias is there to stop it.
    active = select(models.c.id).filter_by(id=model_id, retired_at=None).with_for_update()
    if connection.scalar(active) is None:
        raise Conflict(f"The model {model_id} was deleted. Promote another.", code="model_retired")
    if action == "rollback" or model_id != previous:
        change_id = _record(connection, caller, action, name, model_id, previous)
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
) -> str:
    change = insert(alias_changes).values(
        id=(change_id := new_id()),
        name=name,
        action=action,
        model_id=model_id,
        previous_model_id=previous,
        key_id=caller.id,
        key_name=caller.name,
    )
    connection.execute(change)
    return change_id


def _current(connection: Connection, name: str) -> str | None:
    found = connection.execute(select(aliases).filter_by(name=name).with_for_update()).first()
    return found.model_id if found else None


def _existing(connection: Connection, name: str) -> str:
    if current := _current(connection, name):
        return current
    raise _unknown(name)


def _unknown(name: str) -> NotFound:
    return NotFound(f"There is no alias {listing([name])}. `GET /v1/aliases` lists them.")


def _read(row: DbRow) -> AliasRead:
    return AliasRead(name=row.name, model_id=row.model_id, changed_at=time_of(row.id))

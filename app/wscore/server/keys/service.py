"""Keys are random and long, so a plain SHA-256 is enough to store them safely."""

import hashlib
import os
import secrets
import time
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import insert, select, update

from wscore.errors import NotFound, Unauthorized
from wscore.server.callers import ADMIN, Caller
from wscore.server.db import events, reach
from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow, Page, Window, page
from wscore.server.db.tables import aliases, keys
from wscore.server.ids import new_id, time_of
from wscore.server.keys.schemas import KeyCreate, KeyCreated, KeyRead, OwnKey
from wscore.server.settings import Settings

_LAST_SECOND = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()
ADMIN_KEY_FILE = "admin.key"
# Stands for a key in the events of `wscore keys`, which needs none.
COMMAND_LINE = "command-line"


def admin_key(settings: Settings) -> str:
    if settings.admin_key:
        return settings.admin_key.get_secret_value()
    path = settings.data_dir / ADMIN_KEY_FILE
    if not path.exists():
        _write_once(path, _new_secret() + "\n")
    return path.read_text().strip()


def _write_once(path: Path, text: str) -> None:
    """Of processes that start together the first wins, and none sees half a file."""
    draft = path.with_suffix(f".{new_id()}")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    try:
        path.hardlink_to(draft)
    except FileExistsError:
        pass
    finally:
        draft.unlink()


def identify(db: Database, admin: str, secret: str) -> Caller:
    digest = _digest(secret)
    if secrets.compare_digest(digest, _digest(admin)):
        return ADMIN
    found = db.first(select(keys).where(keys.c.sha256 == digest, keys.c.revoked_at.is_(None)))
    if found is None:
        raise Unauthorized("The key is unknown or revoked. Ask an administrator for a new one.")
    names = found.aliases and frozenset(found.aliases.split())
    live = db.all(select(aliases.c.model_id).where(aliases.c.name.in_(names))) if names else []
    scopes, models = frozenset(found.scopes.split()), frozenset(row.model_id for row in live)
    return Caller(found.id, found.name, scopes, names, models, found.expires_at)


def create(db: Database, request: KeyCreate, by: str = COMMAND_LINE) -> KeyCreated:
    secret = _new_secret()
    values = {
        "id": new_id(),
        "name": request.name,
        "sha256": _digest(secret),
        "scopes": " ".join(dict.fromkeys(request.scopes)),
        "expires_at": request.expires_at and request.expires_at.timestamp(),
        "aliases": request.aliases and " ".join(dict.fromkeys(request.aliases)),
    }
    with db.write() as connection:
        key = _read(connection.execute(insert(keys).values(values).returning(keys)).one())
        details = key.model_dump(include=set(KeyCreate.model_fields))
        events.write(connection, by, "key.create", key.id, **details)
    return KeyCreated(key=secret, **dict(key))


def list_keys(db: Database, window: Window) -> Page[KeyRead]:
    return page(db, select(keys), window, _read)


def describe(db: Database, caller: Caller) -> OwnKey:
    usable = select(aliases.c.name).where(reach.within(caller, aliases))
    return OwnKey(
        id=caller.id,
        name=caller.name,
        scopes=sorted(caller.scopes),
        expires_at=_moment(caller.expires_at),
        aliases=caller.aliases and sorted(caller.aliases),
        usable_aliases=sorted(row.name for row in db.all(usable)),
    )


def revoke(db: Database, key_id: str, by: str = COMMAND_LINE) -> None:
    found = db.first(select(keys.c.name).filter_by(id=key_id))
    if found is None:
        raise NotFound("No key has that id. `GET /v1/keys` lists them.")
    revoking = update(keys).filter_by(id=key_id, revoked_at=None).values(revoked_at=time.time())
    with db.write() as connection:
        if connection.execute(revoking).rowcount:
            events.write(connection, by, "key.revoke", key_id, name=found.name)


def _read(row: DbRow) -> KeyRead:
    return KeyRead(
        id=row.id,
        name=row.name,
        scopes=row.scopes.split(),
        expires_at=_moment(row.expires_at),
        aliases=row.aliases and row.aliases.split(),
        created_at=time_of(row.id),
        revoked_at=row.revoked_at,
    )


def _new_secret() -> str:
    return "wsk_" + secrets.token_hex(24)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _moment(seconds: float | None) -> datetime | None:
    """Given the number itself, pydantic would take a far-off time for milliseconds."""
    return None if seconds is None else datetime.fromtimestamp(min(seconds, _LAST_SECOND), UTC)

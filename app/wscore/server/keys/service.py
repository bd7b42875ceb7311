"""Keys are random and long, so a plain SHA-256 is enough to store them safely."""

import hashlib
import os
import secrets
import time
from pathlib import Path

from sqlalchemy import func, insert, select, update

from wscore.errors import NotFound, Unauthorized
from wscore.server.callers import ADMIN, Caller
from wscore.server.db.database import Database
from wscore.server.db.paging import DbRow, Page, Window, page
from wscore.server.db.tables import keys
from wscore.server.ids import new_id, time_of
from wscore.server.keys.schemas import KeyCreate, KeyCreated, KeyRead
from wscore.server.settings import Settings

ADMIN_KEY_FILE = "admin.key"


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
    return Caller(found.id, found.name, frozenset(found.scopes.split()))


def create(db: Database, request: KeyCreate) -> KeyCreated:
    secret, scopes = _new_secret(), " ".join(dict.fromkeys(request.scopes))
    values = {"id": new_id(), "name": request.name, "sha256": _digest(secret), "scopes": scopes}
    (stored,) = db.all(insert(keys).values(values).returning(keys))
    return KeyCreated(key=secret, **dict(_read(stored)))


def list_keys(db: Database, window: Window) -> Page[KeyRead]:
    return page(db, select(keys), window, _read)


def revoke(db: Database, key_id: str) -> None:
    first_time = func.coalesce(keys.c.revoked_at, time.time())
    if not db.execute(update(keys).where(keys.c.id == key_id).values(revoked_at=first_time)):
        raise NotFound("No key has that id. `GET /v1/keys` lists them.")


def _read(row: DbRow) -> KeyRead:
    return KeyRead(
        id=row.id,
        name=row.name,
        scopes=row.scopes.split(),
        created_at=time_of(row.id),
        revoked_at=row.revoked_at,
    )


def _new_secret() -> str:
    return "wsk_" + secrets.token_hex(24)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()

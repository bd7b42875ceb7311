"""The commands that work on the database directly, whether or not a server is running."""

from argparse import Namespace
from pathlib import Path

from wscore.errors import NotFound
from wscore.parsing import validate
from wscore.server.db.database import Database
from wscore.server.db.migrate import migrate, revision
from wscore.server.db.paging import Window
from wscore.server.keys import service as keys
from wscore.server.keys.schemas import KeyCreate
from wscore.server.operations import backups
from wscore.server.settings import Settings


def back_up(settings: Settings, options: Namespace) -> None:
    backups.back_up(_existing(settings), options.file)
    print(f"Backed up to {options.file}.")


def restore(settings: Settings, options: Namespace) -> None:
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    migrate(db := Database(settings.database))
    checked = backups.restore(db, options.file, settings.data_dir)
    db.close()
    caveat = "" if checked else " It has no checksum, so only its structure was checked."
    print(f"Restored {options.file}.{caveat}")


def create_key(settings: Settings, options: Namespace) -> None:
    limits = {"aliases": options.alias, "expires_at": options.expires_at}
    request = validate(KeyCreate, {"name": options.name, "scopes": options.scopes} | limits)
    print(keys.create(_existing(settings), request).model_dump_json())


def list_keys(settings: Settings, _options: Namespace) -> None:
    db, cursor = _existing(settings), None
    while True:
        page = keys.list_keys(db, Window(1000, cursor))
        for key in page.items:
            print(key.model_dump_json())
        if not (cursor := page.next_cursor):
            return


def revoke_key(settings: Settings, options: Namespace) -> None:
    keys.revoke(_existing(settings), options.id)
    print(f"Revoked {options.id}.")


def _existing(settings: Settings) -> Database:
    """Run in the wrong folder, a command must not make an empty database and report success."""
    db = Database(settings.database)
    if not db.is_sqlite or Path(db.engine.url.database or "").exists():
        with db.read() as connection:
            if revision(connection):
                return db
    raise NotFound(
        f"there is no wscore database at {db.engine.url.database or 'WSCORE_DATABASE_URL'}; "
        "set WSCORE_DATA_DIR or WSCORE_DATABASE_URL as for the server"
    )

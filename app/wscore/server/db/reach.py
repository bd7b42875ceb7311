"""What a key reaches if it is limited to aliases: those, what lies behind them, and what it made.

Every path is checked as its caller is admitted, and every list as it is paged. Code that finds
things in another way, such as by an id in a body, applies `require` or `within` itself.
"""

from sqlalchemy import ColumnElement, Table, select, true

from wscore.errors import Forbidden, listing
from wscore.server.callers import Caller
from wscore.server.db import tables
from wscore.server.db.database import Database
from wscore.server.ids import is_id


def within(caller: Caller, table: Table) -> ColumnElement[bool]:
    """The rows of a table that the key reaches."""
    if caller.aliases is None:
        return true()
    names = sorted(caller.aliases)
    if table in (tables.aliases, tables.alias_changes):
        return table.c.name.in_(names)
    if table is tables.clusterings:
        return table.c.id.in_(select(tables.jobs.c.id).where(within(caller, tables.jobs)))
    own = table.c.key_id == caller.id
    if table is tables.models:
        # A key that only scores must not go on using a model that has been replaced.
        source = tables.alias_changes if caller.may("train", "audit") else tables.aliases
        return own | table.c.id.in_(select(source.c.model_id).where(source.c.name.in_(names)))
    if table is tables.events:
        return own | table.c.subject.in_(names)
    return own | table.c.alias.in_(names) if "alias" in table.c else own


def is_plainly_within(caller: Caller, collection: str, name: str) -> bool:
    """True if the cached key alone shows that this is within reach, with no query."""
    if caller.aliases is None:
        return True
    if collection == "models":
        return name in caller.aliases or name in caller.live_models
    return collection == "aliases" and name in caller.aliases


def require(db: Database, caller: Caller, collection: str, name: str) -> None:
    """Refuse what is out of reach, whether or not it exists. `collection` is a table's name."""
    if is_plainly_within(caller, collection, name):
        return
    table = tables.metadata.tables[collection]
    if not (is_id(name) and db.first(select(1).where(table.c.id == name, within(caller, table)))):
        raise Forbidden(
            f"This key is limited to the aliases {listing(sorted(caller.aliases or ()))}, their "
            f"models and decisions, and what it made itself. {listing([name])} needs another key.",
            code="outside_aliases",
        )

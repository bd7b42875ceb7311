"""Many values or rows in few statements."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import Connection

Value = TypeVar("Value")
_VALUES_IN_A_GROUP = 500


def in_groups(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    """Few enough at a time to stay well under both databases' limits on parameters."""
    for start in range(0, len(values), _VALUES_IN_A_GROUP):
        yield values[start : start + _VALUES_IN_A_GROUP]


def insert_rows(
    connection: Connection, into: str, rows: Sequence[Sequence[Any]], on_conflict: str = ""
) -> int:
    """One statement for all the rows, which is several times quicker than one for each.

    `into` is the table with its columns, as SQL. Returns how many rows were written.
    """
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    # Binding is most of the work, so a name or number that all the rows share is bound once.
    first, *others = zip(*rows, strict=True)
    selected, shared, varying = ["column1"], [], [first]
    for column in others:
        if isinstance(column[0], bytes) or column.count(column[0]) < len(rows):
            varying.append(column)
            selected.append(f"column{len(varying)}")
        elif column[0] is None:
            selected.append("NULL")
        else:
            shared.append(column[0])
            selected.append(mark)
    table = ",".join([f"({','.join([mark] * len(varying))})"] * len(rows))
    # Without a WHERE, SQLite would take the ON for that of a join.
    source = f"SELECT {','.join(selected)} FROM (VALUES {table}) AS given WHERE true"
    values = (*shared, *chain.from_iterable(zip(*varying, strict=True)))
    return connection.exec_driver_sql(f"INSERT INTO {into} {source} {on_conflict}", values).rowcount

"""Many values or rows in few statements."""

from collections.abc import Iterator, Sequence
from itertools import chain, compress, cycle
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
    # Binding a null is slow in sqlite3, so a column that holds only nulls is written as such.
    columns = list(zip(*rows, strict=True))
    is_bound = [column.count(None) < len(rows) for column in columns]
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    marks = ",".join([mark if bound else "NULL" for bound in is_bound])
    sql = f"INSERT INTO {into} VALUES {','.join([f'({marks})'] * len(rows))} {on_conflict}"
    values = compress(chain.from_iterable(rows), cycle(is_bound))
    return connection.exec_driver_sql(sql, tuple(values)).rowcount

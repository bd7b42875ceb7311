"""Ids: 32 hex digits that sort by time of creation, so the key's index also serves time ranges."""

import os
import re
import time
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
ID_PATTERN = "^[0-9a-f]{32}$"
ALIAS_PATTERN = "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
is_id = re.compile(ID_PATTERN).fullmatch


def new_id() -> str:
    return new_ids(1)[0]


def new_ids(count: int) -> list[str]:
    """Ascending ids from one reading of the clock, a microsecond apart."""
    now, noise = time.time_ns() // 1000, os.urandom(9 * count).hex(" ", 9).split()
    return [f"{now + place:014x}{tail}" for place, tail in enumerate(noise)]


def id_after(earlier: str | None) -> str:
    """A new id that sorts after `earlier`, even if a clock that runs ahead made that one."""
    return max(new_id(), f"{int(earlier or '0', 16) + 1:032x}")


def time_of(id_: str) -> datetime:
    return _EPOCH + int(id_[:14], 16) * _MICROSECOND


def first_id_at(moment: datetime) -> str:
    """A bound below every id made at `moment` or later. A time with no zone is UTC."""
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return f"{min(max(elapsed // _MICROSECOND, 0), 16**14 - 1):014x}"

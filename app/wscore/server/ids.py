"""Ids: 32 hex digits that sort by time of creation, so the key's index also serves time ranges."""

import os
import re
import time
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
ID_PATTERN = "^[0-9a-f]{32}$"
is_id = re.compile(ID_PATTERN).fullmatch


def new_id() -> str:
    return f"{time.time_ns() // 1000:014x}{os.urandom(9).hex()}"


def time_of(id_: str) -> datetime:
    return _EPOCH + int(id_[:14], 16) * _MICROSECOND


def first_id_at(moment: datetime) -> str:
    """A bound below every id made at `moment` or later. A time with no zone is UTC."""
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return f"{min(max(elapsed // _MICROSECOND, 0), 16**14 - 1):014x}"

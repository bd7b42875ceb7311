"""A backup's checksum, in the two fields that SQLite's header leaves to the application."""

import hashlib
import os
from pathlib import Path
from typing import BinaryIO

# The offsets of `user_version` and `application_id`, of four bytes each.
_FIELDS = (60, 68)
_HEADER_BYTES = 100


def seal(path: Path) -> None:
    with path.open("r+b") as file:
        for offset, part in zip(_FIELDS, _computed(file), strict=True):
            file.seek(offset)
            file.write(part)
        file.flush()
        os.fsync(file.fileno())


def matches(path: Path) -> bool | None:
    """None for a file that has no checksum, as the backups of 0.1.0."""
    with path.open("rb") as file:
        stored = tuple(os.pread(file.fileno(), 4, offset) for offset in _FIELDS)
        return stored == _computed(file) if any(b"".join(stored)) else None


def _computed(file: BinaryIO) -> tuple[bytes, bytes]:
    header = bytearray(file.read(_HEADER_BYTES))
    for offset in _FIELDS:
        header[offset : offset + 4] = bytes(4)
    digest = hashlib.sha256(header)
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.digest()[:4], digest.digest()[4:8]

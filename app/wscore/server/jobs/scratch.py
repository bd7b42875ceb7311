"""Temporary folders. Each process locks its own, so an unlocked one is a dead process's."""

import fcntl
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from wscore.server.ids import new_id


class Scratch:
    def __init__(self, root: Path) -> None:
        self._own = root / new_id()
        self._own.mkdir(0o700, parents=True)
        self._lock = os.open(self._own, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def folder(self) -> Path:
        (folder := self._own / new_id()).mkdir()
        return folder

    def sweep(self) -> None:
        for folder in self._own.parent.iterdir():
            with suppress(OSError):
                # A new folder may not be locked yet.
                if time.time() - folder.stat().st_mtime > 5:
                    _remove_unless_locked(folder)

    def close(self) -> None:
        remove(self._own)
        os.close(self._lock)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _remove_unless_locked(folder: Path) -> None:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        remove(folder)
    finally:
        os.close(handle)

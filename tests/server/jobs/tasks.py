"""Tasks that misbehave on cue, so that a test can strike at a known moment."""

import os
import signal
import time
from pathlib import Path

from sqlalchemy import insert

from wscore.server.db.tables import facts
from wscore.server.ids import new_id


def held(work, folder):
    """Says where it runs, waits to be released, then stores one row for each time that it ends."""
    work.progress(0.5)
    Path(folder, f"started-{os.getpid()}").touch()
    while not Path(folder, "released").exists():
        time.sleep(0.02)
    with work.commit({"pid": os.getpid()}) as connection:
        connection.execute(insert(facts).values(name=new_id(), value=work.lease.job_id))


def greedy(work):
    """Stops at 1 GiB, so that a broken limit fails the test and not the machine."""
    hoard = []
    for _ in range(64):
        hoard.append(b"x" * (16 << 20))
        time.sleep(0.02)
    with work.commit():
        pass


def killed(work):
    """As by the kernel, when the machine runs out of memory."""
    os.kill(os.getpid(), signal.SIGKILL)


def broken(work, secret):
    os.write(2, secret.encode())
    raise ValueError(secret)


def process_id(_work):
    return os.getpid()

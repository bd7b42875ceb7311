"""Keeping a core free for scoring.

A low priority is not enough: the kernel lets a running thread finish its slice of a few
milliseconds, and a decision waits for a core several times.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


def confine(pid: int, *, spare_one: bool) -> None:
    """Hold a child's threads to all of this process's cores, or to all but one."""
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        allowed = (spare_one and cores[1:]) or cores
        # A thread, or the child, may end meanwhile.
        with suppress(OSError, psutil.Error):
            for thread in psutil.Process(pid).threads():
                os.sched_setaffinity(thread.id, allowed)


@contextmanager
def unconfined() -> Iterator[None]:
    """Let this thread of a child use all its parent's cores, while it holds a lock that decisions
    need. Otherwise they wait while it queues behind the other children."""
    if sys.platform != "linux":
        yield
        return
    allowed = os.sched_getaffinity(0)
    with suppress(OSError):
        os.sched_setaffinity(0, os.sched_getaffinity(os.getppid()))
    widened = os.sched_getaffinity(0)
    try:
        yield
    finally:
        # The parent may have confined it meanwhile.
        if os.sched_getaffinity(0) == widened:
            os.sched_setaffinity(0, allowed)

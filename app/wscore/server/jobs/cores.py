"""Keeping a core free for scoring.

A low priority is not enough: the kernel lets a running thread finish its slice of a few
milliseconds, and a decision waits for a core several times.
"""

import os
import sys
from contextlib import suppress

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

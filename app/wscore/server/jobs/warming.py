"""Slow preparations, done before a request needs them.

Compiling happens once for an installation, in a process of its own. Loading happens in each child
while it is idle.
"""

import hashlib
import os
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

from wscore.server.jobs.task_context import TaskContext
from wscore.server.settings import Settings

_KERNELS = Path(__file__).parents[2] / "stats" / "clustering"
# The most used come first, in short steps, since a new task waits for the step under way.
_COMMON = (
    "wscore.server.datasets.tasks",
    "wscore.server.models.training_tasks",
    "wscore.server.scored_files.tasks",
    "wscore.server.decisions.tasks",
    "wscore.server.clusterings.tasks",
    "wscore.stats.clustering.fit",
)
_RARE = (
    "scipy.stats",
    "wscore.stats.clustering.density",
    "matplotlib.figure",
)
# The highest values that glibc would reach by itself. Until it does, it gives each chunk's memory
# back and takes it afresh, which makes reading a blob five times as slow.
_REUSED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    # Otherwise each thread would keep that much of its own.
    "MALLOC_ARENA_MAX": "1",
}


def cache_folder(settings: Settings) -> Path:
    """The user's cache; for a user without one, a folder beside the data."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wscore"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return settings.data_dir.absolute() / "cache"


def child_environment(settings: Settings) -> dict[str, str]:
    """Left to themselves these libraries write beside their code, which may be read-only."""
    folder = cache_folder(settings)
    caches = {"NUMBA_CACHE_DIR": str(folder / "numba"), "MPLCONFIGDIR": str(folder / "matplotlib")}
    return {**_REUSED_MEMORY, **os.environ, **caches}


def stamp(settings: Settings) -> Path:
    """A file that exists once this code is compiled for this Python, Numba and machine."""
    numba = find_spec("numba")
    sources = [*sorted(_KERNELS.glob("*.py")), Path((numba and numba.origin) or __file__)]
    state = [sys.version, platform.node(), *((str(s), s.stat().st_mtime) for s in sources)]
    digest = hashlib.sha256(repr(state).encode()).hexdigest()
    return cache_folder(settings) / "numba" / f"compiled-{digest[:16]}"


def compile_everything(work: TaskContext) -> None:
    """A task. It fills the caches of kernels, fonts and bytecode."""
    _load_kernels()
    for module in (*_COMMON, *_RARE):
        import_module(module)
    stamp(work.settings).touch()


def loading_steps(settings: Settings) -> Iterator[Callable[[], object] | None]:
    """None means that there is nothing to do for now."""
    yield from (partial(import_module, module) for module in _COMMON)
    # With cold caches the rest would keep a task waiting for many seconds.
    while not stamp(settings).exists():
        yield None
    yield _load_kernels
    yield from (partial(import_module, module) for module in _RARE)


def _load_kernels() -> None:
    resolve_name("wscore.stats.clustering.warm:warm")()

"""What a task is given, and what it gives back.

A task is a function `task(work, **arguments)`, named as "module:function" and run in a child
process. Its arguments are JSON.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from wscore.server.callers import Caller
from wscore.server.db import blobs
from wscore.server.db.database import Database
from wscore.server.ids import new_id
from wscore.server.jobs import queue
from wscore.server.jobs.body import Body
from wscore.server.jobs.schemas import JobRead
from wscore.server.settings import Settings


@dataclass(frozen=True)
class Reply:
    """An answer other than a schema with status 200. A path must lie in `TaskContext.scratch`."""

    content: Any  # a schema, plain JSON values, bytes or a path
    status: int = 200
    media_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)
    filename: str | None = None
    # For `call.stream`: where the next run goes on, as JSON values; None after the last.
    next_step: Any = None


def accepted(job: JobRead, under: str = "/v1/jobs") -> Reply:
    return Reply(job, 202, headers={"Location": f"{under}/{job.id}"})


@dataclass
class TaskContext:
    db: Database
    settings: Settings
    caller: Caller
    # A private folder, removed when the work ends.
    scratch: Path
    # The request's body, for a route that passes it on unread.
    body: Body
    # Takes the share of the work that is done.
    progress: Callable[[float], None]
    lease: queue.Lease | None = None
    written_blobs: list[str] = field(default_factory=list)

    def write_blob(self, chunks: Iterable[bytes]) -> str:
        writer = self.new_blob()
        writer.put_all(chunks)
        return writer.id

    def new_blob(self) -> blobs.Writer:
        """It is removed when the work ends, unless `blobs.claim` has kept it."""
        self.written_blobs.append(blob_id := new_id())
        writer = blobs.Writer(self.db, blob_id)
        if self.lease:
            queue.hold_blob(self.db, self.lease, blob_id)
        return writer

    @contextmanager
    def commit(self, result: dict[str, Any] | None = None) -> Iterator[Connection]:
        """The one transaction that stores the product. In a job it also records success."""
        with self.db.write() as connection:
            if self.lease:
                queue.succeed(connection, self.lease, result)
            yield connection

    def submit(
        self, connection: Connection, kind: str, keep: Iterable[str] = (), **arguments: Any
    ) -> JobRead:
        """Queue a job of a kind in `JOB_TASKS`, which holds the blobs in `keep` until it ends."""
        job = queue.submit(connection, kind=kind, key_id=self.caller.id, arguments=arguments)
        for blob_id in keep:
            blobs.claim(connection, blob_id, job.id)
        return job

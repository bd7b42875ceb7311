import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, update

from wscore.errors import Conflict, NotFound, Unavailable
from wscore.server.callers import ADMIN, Caller
from wscore.server.db.tables import jobs
from wscore.server.jobs import queue


def submit(db, count=1, key_id="admin"):
    with db.write() as connection:
        details = {"kind": "test", "key_id": key_id, "arguments": {"name": "Ada"}}
        return [queue.submit(connection, **details).id for _ in range(count)]


def lease(db):
    job = queue.claim(db)
    return job and queue.Lease(job.id, job.lease)


def test_rival_runners_take_each_job_once(db):
    submitted = submit(db, 40)
    with ThreadPoolExecutor(4) as runners:
        taken = runners.map(lambda _: list(iter(lambda: lease(db), None)), range(4))
    assert sorted(held.job_id for some in taken for held in some) == submitted


def test_only_the_present_holder_can_end_a_job(db):
    (job_id,) = submit(db)
    first = lease(db)
    assert lease(db) is None
    db.execute(update(jobs).values(leased_until=time.time() - 1))
    second = lease(db)
    assert not queue.renew(db, first, 0.5)
    with pytest.raises(Conflict), db.write() as connection:
        queue.succeed(connection, first, {"by": "first"})
    with db.write() as connection:
        queue.succeed(connection, second, {"by": "second"})
    queue.fail(db, first, Unavailable("late"))
    job = queue.cancel(db, ADMIN, job_id)
    assert (job.status, job.attempts, job.result) == ("succeeded", 2, {"by": "second"})


def test_a_cancelled_job_stores_nothing_and_forgets_its_arguments(db):
    (job_id,) = submit(db)
    held = lease(db)
    queue.cancel(db, ADMIN, job_id)
    with pytest.raises(Conflict), db.write() as connection:
        queue.succeed(connection, held, None)
    assert db.first(select(jobs.c.status, jobs.c.arguments)) == ("cancelled", "{}")


def test_a_key_reaches_only_the_jobs_that_its_scope_allows(db):
    (job_id,) = submit(db, key_id="owner")
    stranger, auditor = (Caller("other", "", frozenset({s})) for s in ("score", "audit"))
    assert queue.get(db, auditor, job_id).status == "queued"
    for act, caller in [(queue.get, stranger), (queue.cancel, auditor), (queue.remove, auditor)]:
        with pytest.raises(NotFound):
            act(db, caller, job_id)
    assert queue.cancel(db, Caller("owner", "", frozenset({"score"})), job_id).ended


def test_a_key_gets_at_most_half_of_the_places_that_others_leave(db, monkeypatch):
    monkeypatch.setattr(queue, "MAX_QUEUED", 16)
    for key_id, share in (("first", 8), ("second", 4), ("third", 2)):
        submit(db, share, key_id)
        with pytest.raises(Unavailable, match="add a worker"):
            submit(db, 1, key_id)


def test_a_key_with_a_long_queue_does_not_hold_up_another(db):
    many, few = submit(db, 6, "busy"), submit(db, 2, "modest")
    assert [lease(db).job_id for _ in range(5)] == [few[0], many[0], few[1], many[1], many[2]]

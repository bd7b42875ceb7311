"""Erasure beyond the decisions themselves: jobs, SQLite's files, events and retention."""

import sqlite3
from collections import deque
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, insert, select

from tests.server.decisions.portfolio import book, credit_model, decide, erase, places
from tests.servers import wait_until
from tests.shortcuts import bank_model, ok, problem, score, unique
from wscore.errors import NotFound
from wscore.server.callers import ADMIN
from wscore.server.db import blobs, tables
from wscore.server.erasure import job_erasure, retention
from wscore.server.erasure.eraser import Eraser
from wscore.server.ids import first_id_at, new_id
from wscore.server.jobs import queue as job_queue
from wscore.server.jobs.task_context import TaskContext
from wscore.server.record import records

VECTOR = [0, 1, 0, 5, 4]


def on_disk(server, text):
    return any(text.encode() in file.read_bytes() for file in server.data_dir.glob("wscore.db*"))


def in_a_table(server, text):
    with server.database() as db:
        stored = (db.all(select(table)) for table in tables.metadata.sorted_tables)
        return any(text in repr(tuple(row)) for rows in stored for row in rows)


def queue(api, model, content, **fields):
    sent = {"files": {"file": ("a.csv", content)}, "data": fields}
    headers = {"Prefer": "respond-async"}
    return ok(api.post(f"/v1/models/{model}/score/file", **sent, headers=headers))["id"]


def test_an_erased_decision_or_row_leaves_no_trace_in_the_sqlite_files(sqlite_server):
    api, rows, single = sqlite_server.client, book(3), unique("private")
    score(api, bank_model(api), VECTOR, reference=single)
    for way in ("rows", "arrow", "csv"):
        decide(api, credit_model(api), way, rows)
    for reference in (single, rows[1]["loan"]):
        # A batch is compressed, so the start that references share is stored only once.
        own_end = reference[-10:]
        assert on_disk(sqlite_server, own_end)
        erase(api, reference=reference)
        assert not on_disk(sqlite_server, own_end)


@pytest.mark.slow
def test_with_a_reader_open_scoring_goes_on_and_the_overwrite_follows(sqlite_server):
    api, reference = sqlite_server.client, unique("private")
    score(api, model := bank_model(api), VECTOR, reference=reference)
    with closing(sqlite3.connect(sqlite_server.data_dir / "wscore.db")) as backup:
        backup.executescript("BEGIN; SELECT count(*) FROM decisions")
        assert erase(api, reference=reference) == {"erased": 1, "overwrite_pending": True}
        score(api, model, VECTOR)
    wait_until(lambda: not on_disk(sqlite_server, reference))


@pytest.mark.slow
def test_erasure_reaches_waiting_jobs_and_spares_those_of_others(new_process):
    server = new_process(WSCORE_JOB_SLOTS="0").start()
    api = server.client
    model = bank_model(api, coefficients={"income": 1})
    own = queue(api, model, "name,income\nKowalska,5200", reference="K-1")
    among = queue(api, model, "id,name,income\nK-1,Kowalska,5200\nN,Nowak,1", reference_column="id")
    other = queue(api, model, "id,name,income\nK-10,Lis,5200", reference_column="id")

    expected = {"erased": 0, "cancelled_jobs": [own, among]}
    assert erase(api, reference="K-1", dry_run=True) == expected | {"dry_run": True}
    assert in_a_table(server, "Kowalska")
    assert erase(api, reference="K-1") == expected
    assert not any(in_a_table(server, gone) for gone in ("Kowalska", "'K-1'"))
    assert ok(api.get(f"/v1/jobs/{other}"))["status"] == "queued"
    assert erase(api, before=datetime.now(UTC).isoformat())["cancelled_jobs"] == [other]
    assert not in_a_table(server, "Lis")


def test_the_rows_that_a_running_job_has_scored_go_when_it_is_cancelled(db, tmp_path):
    with db.write() as connection:
        job_queue.submit(connection, kind="scoring", key_id="key", arguments={})
    job = job_queue.claim(db)
    lease = job_queue.Lease(job.id, job.lease)
    scored = TaskContext(db, None, ADMIN, tmp_path, None, None, lease).new_blob()
    scored.put(0, b"Kowalska")
    # Its process is killed, so only the queue can let go of the blob.
    job_erasure.cancel(Eraser(db, "admin"), [job.id])
    with pytest.raises(NotFound):
        scored.put(1, b"Nowak")
    blobs.sweep(db)
    assert db.all(select(tables.blob_pieces)) == []


def test_erasure_clears_errors_that_may_quote_the_applicant(api):
    model, mine, theirs = bank_model(api, coefficients={"income": 1}), unique("K"), unique("N")

    def error(job_id):
        return ok(api.get(f"/v1/jobs/{job_id}", params={"wait": 60}))["error"]

    # Without a header, the first applicant is taken for one and quoted as the columns.
    content = "Kowalska,Gdynia\nNowak,Radom"
    named = [{"reference": mine}, {"reference_column": "id"}, {"reference": theirs}]
    jobs = [queue(api, model, content, **fields) for fields in named]
    assert all("Kowalska" in str(error(job)) for job in jobs)
    erase(api, reference=mine)
    assert ["Kowalska" in str(error(job)) for job in jobs] == [False, False, True]
    assert error(jobs[0])["code"] == "missing_column"


def test_erasures_and_exports_are_events_with_counts_and_no_reference(api):
    model, reference = bank_model(api), unique("private")
    for _ in range(2):
        score(api, model, VECTOR, reference=reference)
    api.get("/v1/decisions/export", params={"reference": reference}).raise_for_status()
    erase(api, reference=reference, dry_run=True)
    erase(api, reference=reference)
    erased, exported = ok(api.get("/v1/events", params={"limit": 2}))["items"]
    assert (erased["action"], erased["details"]["erased"]) == ("decisions.erase", 2)
    assert (exported["action"], exported["details"]["exported"]) == ("decisions.export", 2)
    assert reference not in str([erased, exported])


def test_retention_erases_only_what_is_old_in_steps_and_gives_the_space_back(db):
    db.allow_shrinking()
    now = datetime.now(UTC)

    def record(id_, kind="single", rows=1):
        asked = (None, b"x" * 2000, b"{}", None, "key", None, None, None)
        return records.Record(id_, "model", kind, rows, *asked)

    then = first_id_at(now - timedelta(days=2))
    old = [record(f"{then}{n:018x}") for n in range(2000)] + [
        record(then + "f" * 18, "batch", 40_000)
    ]
    known = {"decision_id": old[-1].id, "model_id": "model", "label": "bad", "recorded_at": 0}
    with db.write() as connection:
        records.write(connection, [*old, new := record(new_id())])
        connection.execute(insert(tables.outcomes), [known | {"row": n} for n in range(1, 101)])
    full = db.size_bytes()

    steps = retention.expire(db, now - timedelta(days=1))
    next(steps)
    assert 1 < db.all(select(func.count()).select_from(tables.decisions))[0][0] < 2000
    deque(steps, maxlen=0)
    assert [row.id for row in db.all(select(tables.decisions))] == [new.id]
    assert db.all(select(tables.outcomes)) == []
    (event,) = db.all(select(tables.events))
    assert event.key_id == "retention" and '"erased":2001' in event.details
    assert db.size_bytes() < full / 4 or not db.is_sqlite


@pytest.mark.slow
def test_the_retention_setting_works_on_a_database_made_without_it(new_process):
    first = new_process().start()
    model = bank_model(first.client, coefficients={"a": 1})
    rows = [{"a": n / 7, "loan": f"loan-{n}"} for n in range(50_000)]
    decision_id = decide(first.client, model, "rows", rows)
    first.stop()
    with first.database() as db:
        full = db.size_bytes()

    server = new_process(WSCORE_RETENTION_DAYS=str(1 / 86_400)).start()
    wait_until(lambda: not places(server.client))
    problem(server.client.get(f"/v1/decisions/{decision_id}"), 404)
    wait_until(lambda: not in_a_table(server, "loan-7"))
    if (file := server.data_dir / "wscore.db").exists():
        wait_until(lambda: file.stat().st_size < full / 4)

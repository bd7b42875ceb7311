import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from sqlalchemy import select, text

from tests.server.faults.load import Load
from tests.server.jobs.support import job, small_clustering
from tests.servers import WSCORE, Server, environment, wait_until, wscore
from tests.shortcuts import APPLICANTS, LOANS, bank_model, loans_model, ok, score
from wscore.errors import Conflict, Invalid
from wscore.limits import MIB
from wscore.server.db import blobs
from wscore.server.db.database import Database
from wscore.server.db.tables import events, keys, metadata
from wscore.server.demo.data import as_csv
from wscore.server.keys import service
from wscore.server.keys.schemas import KeyCreate
from wscore.server.operations import checksums
from wscore.server.operations.backups import back_up, restore


def contents(db):
    return {t.name: db.all(select(t).order_by(*t.primary_key)) for t in metadata.sorted_tables}


@pytest.mark.slow
@pytest.mark.parametrize("target_kind", ["sqlite", "postgres"])
def test_a_backup_taken_under_load_restores_into_either_database(
    new_process, new_database, target_kind, postgres, tmp_path
):
    old = new_process().start()
    api, file = old.client, tmp_path / "backup.db"
    ok(api.put("/v1/aliases/live", json={"model_id": loans_model(api, bad_class="bad")}))
    secret = ok(api.post("/v1/keys", json={"name": "form", "scopes": ["score"]}))["key"]
    decision = score(api, "live", APPLICANTS[0])
    dataset = ok(api.post("/v1/datasets", files={"file": ("a.csv", as_csv(LOANS))}))["id"]
    clustering = job(old, small_clustering(api))["id"]
    pages = [
        *("models/live", "models/live/analysis", "aliases/live/history", "keys", "jobs"),
        f"decisions/{decision['decision_id']}",
        f"datasets/{dataset}/rows",
        f"clusterings/{clustering}/labels",
    ]
    before = [api.get(f"/v1/{page}").raise_for_status().content for page in pages]
    load = Load(old, bank_model(api))
    with load.running(load.score, load.score):
        load.until_more_are_answered()
        answered_before = dict(load.answered)
        done = wscore(old.data_dir, "backup", file, **new_database)
        assert done.returncode == 0, done.stderr
    old.stop()
    assert not load.refusals and not file.stat().st_mode & 0o077

    settings = {"WSCORE_DATABASE_URL": postgres.new_database()} if target_kind == "postgres" else {}
    done = wscore(tmp_path / "new", "restore", file, **settings)
    assert done.returncode == 0, done.stderr
    new = Server(tmp_path / "new", **settings).start()
    try:
        assert [new.client.get(f"/v1/{page}").content for page in pages] == before
        assert score(new.client_with(secret), "live", APPLICANTS[0])["w"] == decision["w"]
        load.server, load.answered = new, answered_before
        load.check()
    finally:
        new.stop()


def test_a_backup_holds_every_row_and_overwrites_nothing(db, tmp_path):
    service.create(db, KeyCreate(name="form", scopes=["score"]))
    blobs.Writer(db, "blob").put_all([bytes([number]) * MIB for number in range(9)])
    back_up(db, file := tmp_path / "backup.db")
    with closing(Database.at(file)) as backup:
        assert contents(backup) == contents(db)
    with pytest.raises(Conflict, match="exists"):
        back_up(db, file)
    with pytest.raises(Conflict, match="holds data"):
        restore(db, file, tmp_path)


def test_a_damaged_or_foreign_file_restores_nothing(db, tmp_path):
    service.create(db, KeyCreate(name="form", scopes=["score"]))
    back_up(db, whole := tmp_path / "whole")
    db.execute(keys.delete())
    db.execute(events.delete())
    (tmp_path / "cut").write_bytes(whole.read_bytes()[:-5000])
    (tmp_path / "halved").write_bytes(whole.read_bytes()[: 8 << 14])
    (tmp_path / "text").write_text("a,b\n1,2\n" * 100)
    with closing(sqlite3.connect(tmp_path / "foreign")) as foreign:
        foreign.execute("CREATE TABLE other (x)")
    for name in ("cut", "halved", "text", "foreign", "absent"):
        with pytest.raises(Invalid, match=name):
            restore(db, tmp_path / name, tmp_path)
    assert not any(contents(db).values())


def test_a_backup_from_a_later_version_is_refused(db, tmp_path):
    back_up(db, file := tmp_path / "backup")
    with closing(Database.at(file)) as backup:
        backup.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    checksums.seal(file)
    with pytest.raises(Conflict, match="upgrade wscore"):
        restore(db, file, tmp_path)


def test_a_flipped_bit_anywhere_is_noticed(db, tmp_path):
    blobs.Writer(db, "blob").put_all([b"coefficients" * 1000])
    back_up(db, file := tmp_path / "backup")
    for table in reversed(metadata.sorted_tables):
        db.execute(table.delete())
    whole = file.read_bytes()
    for place in (*range(58, 74), whole.index(b"coefficients"), *range(0, len(whole), 99_991)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        file.write_bytes(damaged)
        with pytest.raises(Invalid, match="damaged"):
            restore(db, file, tmp_path)
    file.write_bytes(whole)
    assert restore(db, file, tmp_path)
    assert file.read_bytes() == whole


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("database_kind", ["postgres"])
def test_an_interrupted_backup_leaves_nothing(db, new_database, how, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    with db.write() as connection:
        # The backup waits here, part of the way through.
        connection.exec_driver_sql("LOCK TABLE outcomes")
        command = [WSCORE, "backup", folder / "monday.db"]
        with subprocess.Popen(command, env=environment(tmp_path, **new_database)) as backup:
            try:
                wait_until(lambda: list(folder.glob("monday.db.*.partial/backup")))
            finally:
                backup.send_signal(how)
    wait_until(lambda: not list(folder.iterdir()))

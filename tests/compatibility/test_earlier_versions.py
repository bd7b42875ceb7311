"""What any released version stored must open and score the same. See `freeze.py`."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, insert, select

from tests.server.operations.test_backups import contents
from tests.servers import wscore
from tests.shortcuts import ok, score, slow_on_postgres
from wscore.server.db.database import Database
from wscore.server.db.migrate import MIGRATIONS, migrate, revision

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
each_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


def assert_holds(new, old):
    """Later versions may add fields, and other processors round differently."""
    if isinstance(old, dict):
        for name in old.keys() - {"decision_id", "model_id"}:
            assert_holds(new[name], old[name])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    elif isinstance(old, float):
        assert new == pytest.approx(old, rel=1e-10, abs=1e-12)
    else:
        assert new == old


def expected_of(folder, name="expected"):
    return json.loads((folder / f"{name}.json").read_text())


def test_the_first_version_is_kept():
    assert "0.1.0" in [folder.name for folder in VERSIONS]


@pytest.fixture
def upgraded(new_process, new_database, tmp_path):
    """Starts a server on a frozen database."""

    def start(frozen):
        server = new_process()
        server.data_dir.mkdir(exist_ok=True)
        # SQLite's is opened where it lies, as in an upgrade; Postgres's is restored.
        file = tmp_path / "backup" if new_database else server.data_dir / "wscore.db"
        file.write_bytes(gzip.decompress(frozen.read_bytes()))
        if new_database:
            wscore(server.data_dir, "restore", file, **new_database).check_returncode()
        return server.start().client

    return start


@each_version
@slow_on_postgres
def test_an_earlier_record_reads_and_replays_and_its_queued_jobs_finish(folder, upgraded):
    api, expected = upgraded(folder / "in_use.gz"), expected_of(folder, "in_use")
    made = {}
    for job_id in expected["queued"].values():
        job = ok(api.get(f"/v1/jobs/{job_id}", params={"wait": 80}))
        assert job["status"] == "succeeded", job
        made |= job["result"]
    assert ok(api.get(f"/v1/models/{made['model_id']}"))["training"]["rows"] == 200
    assert (made["row_count"], made["error_count"]) == (200, 0)
    assert ok(api.get(f"/v1/clusterings/{made['clustering_id']}"))["result"]["sizes"] == [3, 3]

    # The job's decision is no part of what was frozen.
    before = {"before": ok(api.get(f"/v1/decisions/{made['decision_id']}"))["created_at"]}
    for page, answer in expected["pages"].items():
        assert_holds(ok(api.get(page, params=before if "/models/" in page else {})), answer)
    *others, file = [ok(api.post(f"/v1/decisions/{id_}/replay")) for id_ in expected["decisions"]]
    for replay in others:
        recorded = expected["pages"][f"/v1/decisions/{replay['decision_id']}"]["response"]
        assert_holds(replay["response"], recorded)
        assert_holds(recorded, replay["response"])
    for id_ in expected["decisions"]:
        rows = ok(api.get(f"/v1/decisions/{id_}"))["row_count"]
        last = ok(api.get(f"/v1/decisions/{id_}", params={"row": rows}))
        assert "features" in last["request"] and "class" in last["response"]
    # On a processor that rounds differently, nothing is identical to the last bit.
    assert file["identical"] or not all(replay["identical"] for replay in others)


@each_version
@pytest.mark.parametrize("database_kind", ["postgres"])
def test_postgres_is_migrated_in_place_to_the_same_rows_as_sqlite(folder, empty_db, tmp_path):
    (file := tmp_path / "old").write_bytes(gzip.decompress((folder / "in_use.gz").read_bytes()))
    with closing(Database.at(file)) as frozen:
        with frozen.read() as source, empty_db.write() as target:
            config = Config(attributes={"connection": target})
            config.set_main_option("script_location", str(MIGRATIONS))
            command.upgrade(config, revision(source))
            (old := MetaData()).reflect(target, only=lambda name, _: name != "alembic_version")
            for table in old.sorted_tables:
                for row in source.execute(select(table)):
                    target.execute(insert(table), row._asdict())
        migrate(frozen)
        migrate(empty_db)
        migrated = contents(empty_db)
        assert migrated["decisions"] and migrated["outcomes"] and migrated["jobs"]
        assert migrated == contents(frozen)


@each_version
@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_cells_are_replayed_and_monitored_as_they_were_first_read(folder, upgraded):
    api, expected = upgraded(folder / "odd_cells.gz"), expected_of(folder, "odd_cells")
    model, (file_id, content) = expected["model"], expected["file"]
    replays = [ok(api.post(f"/v1/decisions/{id_}/replay")) for id_ in expected["responses"]]
    for replay, recorded in zip(replays, expected["responses"].values(), strict=True):
        assert_holds(replay["response"], recorded)
    file = ok(api.post(f"/v1/decisions/{file_id}/replay"))
    assert file["identical"] == all(replay["identical"] for replay in replays)
    assert ok(api.get(f"{model}/drift"))["applicants"] == expected["applicants"]
    again = {"files": {"file": content}, "headers": {"Idempotency-Key": "1"}}
    assert api.post(f"{model}/score/file", **again).headers["x-decision-id"] == file_id


@pytest.mark.parametrize("folder", VERSIONS[1:], ids=lambda folder: folder.name)
@slow_on_postgres
def test_references_reviews_and_events_read_as_they_did(folder, upgraded):
    """Version 0.1.0 had none of these."""
    api, expected = upgraded(folder / "references.gz"), expected_of(folder, "references")
    for page, answer in expected["pages"].items():
        assert_holds(ok(api.get(page)), answer)
    job = ok(api.get(f"/v1/jobs/{expected['queued']}", params={"wait": 80}))
    assert (job["status"], job["result"]["row_count"]) == ("succeeded", 60)


@each_version
@slow_on_postgres
def test_an_earlier_database_opens_and_scores_the_same(folder, upgraded):
    api, expected = upgraded(folder / "database.gz"), expected_of(folder)
    for alias, answers in expected["answers"].items():
        ok(api.get(f"/v1/models/{alias}/analysis"))
        for features, answer in answers:
            assert_holds(score(api, alias, features), answer)
            assert ok(api.get(f"/v1/decisions/{answer['decision_id']}"))["response"] == answer
    assert {page: api.get(page).text for page in expected["tables"]} == expected["tables"]
    assigned = api.post(
        f"/v1/clusterings/{expected['clustering']}/assign", json={"features": {"x": 2}}
    )
    assert ok(assigned)["cluster"] == expected["cluster_of_2"]
    assert "What sets it apart" in api.get(f"/v1/clusterings/{expected['clustering']}/report").text


@each_version
def test_an_earlier_export_imports_and_scores_the_same(folder, sqlite_api):
    for alias, answers in expected_of(folder)["answers"].items():
        file = (folder / f"{alias}.json").read_bytes()
        model = ok(sqlite_api.post("/v1/models/import", content=file))["id"]
        for features, answer in answers:
            assert_holds(score(sqlite_api, model, features), answer)

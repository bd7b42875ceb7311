"""What any released version stored must open and score the same. See `freeze.py`."""

import gzip
import json
from pathlib import Path

import pytest

from tests.servers import wscore
from tests.shortcuts import ok, score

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


def expected_of(folder):
    return json.loads((folder / "expected.json").read_text())


def test_the_first_version_is_kept():
    assert "0.1.0" in [folder.name for folder in VERSIONS]


@each_version
def test_an_earlier_database_opens_and_scores_the_same(folder, new_process, new_database, tmp_path):
    server, expected = new_process(), expected_of(folder)
    server.data_dir.mkdir(exist_ok=True)
    # SQLite's is opened where it lies, as in an upgrade; Postgres's is restored.
    file = tmp_path / "backup" if new_database else server.data_dir / "wscore.db"
    file.write_bytes(gzip.decompress((folder / "database.gz").read_bytes()))
    if new_database:
        wscore(server.data_dir, "restore", file, **new_database).check_returncode()
    api = server.start().client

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


@each_version
def test_an_earlier_export_imports_and_scores_the_same(folder, sqlite_api):
    for alias, answers in expected_of(folder)["answers"].items():
        file = (folder / f"{alias}.json").read_bytes()
        model = ok(sqlite_api.post("/v1/models/import", content=file))["id"]
        for features, answer in answers:
            assert_holds(score(sqlite_api, model, features), answer)

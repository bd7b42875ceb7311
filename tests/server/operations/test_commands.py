import json
import os
import re
import socket
import stat

import pytest

from tests.servers import ROOT, free_port, wait_until, wscore
from tests.shortcuts import ok, problem
from wscore.server.cli import main
from wscore.server.settings import Settings

MANUAL = ROOT / "docs" / "operations.md"


@pytest.fixture
def refusal(monkeypatch, tmp_path):
    """Runs a command that must stop, and returns its one line."""
    monkeypatch.setattr(os, "environ", {"WSCORE_DATA_DIR": str(tmp_path / "data")})
    mask = os.umask(0o022)

    def run(*arguments, **settings):
        os.environ.update(settings)
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        assert re.fullmatch("wscore: .*", stop.value.code)
        return stop.value.code

    yield run
    os.umask(mask)


@pytest.mark.parametrize(
    "name, value",
    [
        ("WSCORE_ADMIN_KEY", "hunter2"),
        ("WSCORE_ADMIN_KEY", "hunter2 is long but has spaces"),
        ("WSCORE_DATABASE_URL", "mysql://user:hunter2@127.0.0.1/db"),
        ("WSCORE_DATABASE_URL", "postgresql://user:hunter2/db"),
        ("WSCORE_DATABASE_URL", "postgresql://user:hunter2@127.0.0.1:{closed}/db"),
        ("WSCORE_DATABASE_URL", "sqlite:///:memory:"),
        ("WSCORE_DATABSE_URL", "postgresql://user:hunter2@127.0.0.1/db"),
        ("WSCORE_DATA_DIR", "/dev/null/data"),
        ("WSCORE_JOB_SLOTS", "many"),
        ("WSCORE_JOB_SLOTS", "0"),
        ("WSCORE_MAX_JSON_MIB", "-1"),
        ("WSCORE_LOG_LEVEL", "loud"),
    ],
)
def test_a_bad_setting_stops_the_start_with_one_line_and_no_secret(refusal, name, value):
    line = refusal("worker", **{name: value.format(closed=free_port())})
    assert name in line and "hunter2" not in line


def test_a_port_in_use_stops_the_start(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        # Kubernetes sets this one, so it is no misspelling.
        assert "--port" in refusal("serve", "--port", taken.getsockname()[1], WSCORE_PORT="80")


def test_a_command_in_the_wrong_folder_makes_no_database(refusal, tmp_path):
    assert "no wscore database" in refusal("backup", tmp_path / "backup")
    assert "no wscore database" in refusal("keys", "create", "rescue", "admin")
    assert not list(tmp_path.iterdir())


def test_the_data_folder_is_private(sqlite_server):
    for path in (sqlite_server.data_dir, *sqlite_server.data_dir.iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path


@pytest.mark.slow
def test_a_lost_admin_key_is_replaced_from_the_command_line(new_process, new_database):
    server = new_process().start()

    def keys(*arguments):
        done = wscore(server.data_dir, "keys", *arguments, **new_database)
        assert done.returncode == 0, done.stderr
        return done.stdout

    made = json.loads(keys("create", "rescue", "admin"))
    rescuer = server.client_with(made["key"])
    assert [key["name"] for key in ok(rescuer.get("/v1/keys"))["items"]] == ["rescue"]
    keys("revoke", made["id"])
    assert json.loads(keys("list"))["revoked_at"]
    form = json.loads(keys("create", "form", "score", "--alias", "a", "--expires-at", "2999-01-31"))
    assert (form["aliases"], form["expires_at"]) == (["a"], "2999-01-31T00:00:00Z")
    problem(wait_until(lambda: (answer := rescuer.get("/v1/keys")).is_error and answer), 401)


def test_the_manual_names_every_setting_and_no_other():
    listed = re.findall(r"^\| `WSCORE_(\w+)`", MANUAL.read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


def test_the_tests_that_the_manual_cites_exist():
    cited = set(re.findall(r"`(test_\w+)`", MANUAL.read_text()))
    code = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert cited and not cited - set(re.findall(r"def (test_\w+)", code))

"""Schemathesis over the whole OpenAPI document: no 500, and no answer outside the schema."""

import subprocess
import sys
from pathlib import Path

import orjson
import pytest

from tests.servers import ADMIN_KEY
from wscore.server.db import key_values

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)
# These go last, so that the others meet the demo's real models and decisions.
DESTRUCTIVE = "^DELETE |/erase$"


@pytest.mark.slow
def test_no_request_gets_a_500_or_an_undocumented_answer(new_process, database_kind, tmp_path):
    server = new_process("--demo").start()
    with server.database() as db:
        ids = orjson.loads(key_values.get(db, "demo"))
    real = {"model": "loans"} | {
        f"{kind}_id": ids[f"demo-{kind}-id"] for kind in ("clustering", "dataset", "decision")
    }
    lines = [f'"path.{name}" = "{value}"' for name, value in real.items()]
    (tmp_path / "real.toml").write_text("\n".join(["[parameters]", *lines]))

    def fuzz(*options, config=()):
        command = [SCHEMATHESIS, *config, "run", f"{server.url}/openapi.json", *options]
        command += ["--header", f"Authorization: Bearer {ADMIN_KEY}", "--checks", CHECKS]
        command += ["--seed", "1", "--max-redirects", "0", "--generation-database", "none"]
        command += ["--suppress-health-check", "all", "--request-timeout", "60"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    # Every boundary on Postgres, which is stricter about what it stores; random input on both.
    phases = "examples,fuzzing" + ",coverage" * (database_kind == "postgres")
    with_real_ids = ["--config-file", "real.toml"]
    fuzz("--phases", phases, "-n", "15", "--exclude-name-regex", DESTRUCTIVE, config=with_real_ids)
    fuzz("--phases", "examples,fuzzing", "-n", "5")
    assert "unexpected error" not in server.log.read_text()

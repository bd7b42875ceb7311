import re
import shutil
import subprocess
from pathlib import Path

from tests.servers import Server, require
from tests.shortcuts import slow_on_postgres
from wscore.server.demo.data import as_csv, synthetic_loans
from wscore.server.demo.loading import LOANS_FILE

TUTORIAL = (Path(__file__).parent.parent / "docs" / "tutorial.md").read_text()


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL))


@slow_on_postgres
def test_the_tutorial_prints_what_it_shows(tmp_path, new_database):
    for program in ("curl", "jq"):
        require(shutil.which(program), program)
    server = Server(tmp_path / "wscore-data", **new_database)
    del server.environment["WSCORE_ADMIN_KEY"]
    script = blocks("sh").replace("http://127.0.0.1:8000", server.url)
    try:
        server.start()
        # The file is all that the tutorial needs of `--demo`, which has its own tests.
        (server.data_dir / LOANS_FILE).write_bytes(as_csv(synthetic_loans()))
        run = subprocess.run(
            ["bash", "-eu", "-c", script], cwd=tmp_path, capture_output=True, text=True
        )
    finally:
        server.stop()
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout == blocks("text")
    assert "decline" in run.stdout

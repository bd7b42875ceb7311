import subprocess
import sys

import pytest

from tests.server.jobs.support import job, noise_dataset
from tests.servers import wait_until
from tests.shortcuts import ok


@pytest.mark.slow
def test_a_cold_cache_is_filled_once_and_no_job_compiles_after_that(start_server, tmp_path):
    cache = tmp_path / "cache"
    server = start_server(XDG_CACHE_HOME=str(cache))
    wait_until(lambda: list(cache.rglob("compiled-*")), 180)
    wait_until(lambda: not server.children())
    compiled = {path: path.stat().st_mtime for path in cache.rglob("*.nbc")}
    assert compiled

    server.stop()
    assert not server.start().children()
    dataset_id = noise_dataset(server.client, 300, 3)
    requests = [
        *({"method": method} for method in ("kmeans", "density", "mixture")),
        {"method": "kmeans", "initial_centers": [[1, 1, 1], [900, 900, 900]]},
        {"method": "kmeans", "features": ["x0"]},
        *({"method": "hierarchical", "linkage": s} for s in ("ward", "complete", "single")),
        {"method": "hierarchical", "linkage": "average", "metric": "manhattan"},
    ]
    for request in requests:
        made = ok(server.client.post("/v1/clusterings", json={"dataset_id": dataset_id} | request))
        assert job(server, made["id"])["status"] == "succeeded"
        assert {path: path.stat().st_mtime for path in cache.rglob("*.nbc")} == compiled, request


def test_the_server_itself_imports_no_heavy_library():
    code = "import sys; from wscore.server import cli, main; main.create_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"polars", "scipy", "numba", "sklearn", "matplotlib", "alembic"} & set(loaded)

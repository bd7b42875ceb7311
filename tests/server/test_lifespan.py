import asyncio
from contextlib import closing
from pathlib import Path

import psutil

from tests.servers import ROOT
from wscore.server import lifespan
from wscore.server.callers import ADMIN
from wscore.server.db.database import Database
from wscore.server.db.migrate import migrate
from wscore.server.jobs import pool
from wscore.server.settings import Settings


def test_all_but_one_idle_child_end(monkeypatch, tmp_path):
    monkeypatch.setenv("WSCORE_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(lifespan, "_SWEEP_SECONDS", 0.05)
    monkeypatch.setattr(pool, "_SPARE_SECONDS", 0)
    settings = Settings()
    with closing(Database(settings.database)) as db:
        migrate(db)

    async def survivors():
        async with lifespan.running(settings) as shared, asyncio.timeout(30):
            state, task = shared["service"], "tests.server.jobs.tasks:process_id"
            requests = [pool.TaskRequest(task, {}, ADMIN, state.scratch.folder()) for _ in "ab"]
            replies = await asyncio.gather(*map(state.pool.run, requests))
            children = {int(Path(reply.content).read_text()) for reply in replies}
            while len(alive := list(filter(psutil.pid_exists, children))) > 1:
                await asyncio.sleep(0.05)
            return len(children), len(alive)

    assert asyncio.run(survivors()) == (2, 1)

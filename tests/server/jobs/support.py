import numpy as np
import psutil
from sqlalchemy import select

from tests.servers import wait_until
from tests.shortcuts import ok
from wscore.server.db.tables import facts
from wscore.server.jobs import queue


def submit(server, kind, **arguments):
    with server.database() as db, db.write() as connection:
        return queue.submit(connection, kind=kind, key_id="admin", arguments=arguments).id


def job(server, job_id, wait=60):
    return ok(server.client.get(f"/v1/jobs/{job_id}", params={"wait": wait}))


class HeldJob:
    """A job that runs until it is released."""

    def __init__(self, server, folder):
        folder.mkdir(exist_ok=True)
        self._folder, self._seen = folder, set()
        self.id = submit(server, "held", folder=str(folder))

    def next_start(self, seconds=30):
        """The process of the next attempt."""
        new = wait_until(lambda: set(self._folder.glob("started-*")) - self._seen, seconds).pop()
        self._seen.add(new)
        return psutil.Process(int(new.name.removeprefix("started-")))

    def release(self):
        (self._folder / "released").touch()

    def times_ended(self, server):
        with server.database() as db:
            return len(db.all(select(facts).filter_by(value=self.id)))


def noise_dataset(api, rows, columns):
    values = np.random.default_rng(0).integers(0, 1000, (rows, columns))
    lines = [[f"x{column}" for column in range(columns)], *values.tolist()]
    text = "\n".join(",".join(map(str, line)) for line in lines)
    return ok(api.post("/v1/datasets", files={"file": ("noise.csv", text)}))["id"]


def small_clustering(api):
    rows = [{"x": x} for x in (1, 2, 3, 50, 51, 52)]
    return ok(api.post("/v1/clusterings", json={"rows": rows, "method": "kmeans", "k": 2}))["id"]

"""Clients that keep calling, and note what they were told."""

import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

import httpx
from sqlalchemy import select

from tests.servers import ADMIN_KEY, wait_until
from wscore.server.db.tables import decisions
from wscore.server.record.packing import unpacked

VECTOR = {"features": [0, 1, 0, 5, 4]}


class Load:
    def __init__(self, server, model):
        self.server, self.model = server, model
        self.answered = {}  # the exact answer, by the decision's id
        self.statuses = Counter()
        self.refusals = []

    def note(self, response):
        self.statuses[response.status_code] += 1
        if not response.is_success:
            self.refusals.append(response)
        return response.is_success

    def score(self, api, **options):
        return self._decide(api.post(f"/v1/models/{self.model}/score", json=VECTOR | options))

    def score_batch(self, api):
        names = api.get(f"/v1/models/{self.model}/schema")
        if self.note(names):
            columns = {feature["name"]: [1] * 200 for feature in names.json()["features"]}
            url = f"/v1/models/{self.model}/score/batch"
            self._decide(api.post(url, json={"columns": columns}))

    def _decide(self, response):
        if self.note(response):
            self.answered[response.headers["x-decision-id"]] = response.content
        return response

    def until_more_are_answered(self, count=30):
        goal = len(self.answered) + count
        wait_until(lambda: len(self.answered) >= goal, 60)

    @contextmanager
    def running(self, *calls):
        """One client for each call, which repeats it until the block ends."""
        done = threading.Event()

        def repeat(call):
            with self.server.client_with(ADMIN_KEY) as api:
                while not done.wait(0.003):
                    with suppress(httpx.TransportError):
                        call(api)
                        continue
                    time.sleep(0.1)

        threads = [threading.Thread(target=repeat, args=[call]) for call in calls]
        for thread in threads:
            thread.start()
        try:
            yield self
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def check(self):
        """Each answer is on record as it was sent, and each refusal said when to try again."""
        with self.server.database() as db:
            stored = {row.id: unpacked(row.response) for row in db.all(select(decisions))}
        assert self.answered and self.answered.items() <= stored.items()
        for refusal in self.refusals:
            assert refusal.status_code in (429, 503), refusal.text
            assert refusal.headers["retry-after"]


def half_sent(server, path, body, content_type="application/json", key=ADMIN_KEY):
    """A connection that has sent all but the end of a request."""
    connection = socket.create_connection(("127.0.0.1", server.port), 30)
    head = (
        f"POST {path} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    connection.sendall(head.encode() + body[:-1])
    return connection

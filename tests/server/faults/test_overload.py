import asyncio
import time
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import select

from tests.server.faults.load import Load
from tests.shortcuts import bank_model, ok, problem
from wscore.errors import Unavailable
from wscore.server.db.tables import decisions
from wscore.server.ids import new_id
from wscore.server.record.records import Record
from wscore.server.scoring.group_commit import (
    MAX_WAITING,
    MAX_WAITING_BYTES,
    DecisionWriter,
    GroupCommitter,
)

pytestmark = pytest.mark.slow


def test_a_key_over_its_rate_is_refused_and_others_are_not(start_server):
    server = start_server(WSCORE_RATE_LIMIT="5")
    greedy, modest = server.client_for("audit"), server.client_for("audit")
    answers = [greedy.get("/v1/jobs") for _ in range(30)]
    assert all(answer.is_success for answer in answers[:5])
    refused = next(answer for answer in answers if not answer.is_success)
    problem(refused, 429)
    ok(modest.get("/v1/jobs"))
    time.sleep(float(refused.headers["retry-after"]))
    ok(greedy.get("/v1/jobs"))


@contextmanager
def decisions_blocked(server):
    with server.database() as db, db.write() as connection:
        if not db.is_sqlite:
            connection.exec_driver_sql("LOCK TABLE decisions")
        yield


def test_decisions_are_turned_away_while_the_database_is_stuck(new_process):
    server = new_process().start()
    load = Load(server, bank_model(server.client))
    with load.running(load.score, load.score):
        load.until_more_are_answered()
        with decisions_blocked(server):
            time.sleep(3.5)
            answered = len(load.answered)
            problem(load.score(server.client), 503)
            assert len(load.answered) == answered
        load.until_more_are_answered()
    load.check()


@pytest.mark.parametrize(
    "size, most", [(1, MAX_WAITING), (MAX_WAITING_BYTES // 4 + 1, 4)], ids=["count", "bytes"]
)
def test_only_so_many_decisions_may_wait(db, size, most):
    def record():
        return Record(new_id(), "model", "batch", 1, None, b"", b"", None, "key", None, None, None)

    async def flood(groups):
        accepted = [groups.submit(record(), size) for _ in range(most)]
        with pytest.raises(Unavailable):
            groups.submit(record(), size)
        await asyncio.gather(*accepted)

    with closing(DecisionWriter(db)) as writer:
        asyncio.run(flood(GroupCommitter(writer, list)))
    assert len(db.all(select(decisions.c.id))) == most

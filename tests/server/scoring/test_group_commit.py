import asyncio
from contextlib import closing

import pytest
from sqlalchemy import select

from wscore.errors import Problem
from wscore.server.db.tables import decisions
from wscore.server.ids import new_id
from wscore.server.record.records import Record
from wscore.server.scoring.group_commit import DecisionWriter, GroupCommitter


def prepare(changes):
    usual = Record("", "model", "single", 1, None, b"{}", b"{}", None, "key", None, None, None)
    return [usual._replace(id=new_id(), **each) for each in changes]


@pytest.mark.parametrize(
    "bad",
    [{"row_count": 2**70}, {"reference": "\ud800"}, {"unknown": 1}],
    ids=["refused by the database", "refused by its driver", "fails in scoring"],
)
def test_one_bad_record_fails_no_other_of_its_group(db, bad):
    async def submit_all(group):
        waiting = [group.submit(bad if place == 7 else {}, 1) for place in range(20)]
        return await asyncio.gather(*waiting, return_exceptions=True)

    with closing(DecisionWriter(db)) as writer:
        results = asyncio.run(submit_all(GroupCommitter(writer, prepare)))
    assert isinstance(results.pop(7), Problem)
    assert {result.id for result in results} == {row.id for row in db.all(select(decisions.c.id))}

import numpy as np
from sqlalchemy import select

from wscore.server.db.bulk import insert_rows
from wscore.server.db.tables import decisions
from wscore.server.ids import new_id
from wscore.server.record.records import COLUMNS, Record


def test_rows_are_stored_whole_whichever_values_they_share(db):
    random, expected = np.random.default_rng(0), []
    usual = Record("", "model", "single", 1, None, b"{}", b"{}", None, "key", None, None, None)
    others = {"row_count": 2**40, "reference": "007", "request": b"\0", "open_referrals": b"\1"}
    with db.read() as connection:
        for share in [0, 0.5, 1] * 5:
            rows = []
            for _ in range(random.integers(1, 5)):
                changes = {name: value for name, value in others.items() if random.random() < share}
                rows.append(usual._replace(id=new_id(), **changes))
            into = f"{decisions.name} ({','.join(Record._fields)})"
            assert insert_rows(connection, into, rows) == len(rows)
            expected += rows
    assert sorted(map(tuple, db.all(select(*COLUMNS)))) == sorted(expected)

"""One process's queues of decisions that wait to be committed."""

from wscore.server.db.database import Database
from wscore.server.record.records import Record
from wscore.server.scoring import single
from wscore.server.scoring.group_commit import DecisionWriter, GroupCommitter
from wscore.server.scoring.refusals import RefusalLog


class Recorder:
    def __init__(self, db: Database) -> None:
        self._writer = DecisionWriter(db)
        self.singles = GroupCommitter(self._writer, single.decide)
        self.batches: GroupCommitter[Record] = GroupCommitter(self._writer, list)
        self.refusals = RefusalLog(db)

    def close(self) -> None:
        self._writer.close()

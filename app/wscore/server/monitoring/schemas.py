from datetime import datetime
from typing import Literal

from wscore.model.monitoring.schemas import Coverage
from wscore.schema import Moment, Schema

DEFAULT_APPLICANTS, MAX_APPLICANTS = 50_000, 500_000
MAX_MONTHS = 60


class Period(Schema):
    since: Moment | None
    before: Moment | None
    limit: int

    def within(self, since: datetime, before: datetime | None = None) -> "Period":
        ends = [end for end in (before, self.before) if end]
        since = max(since, self.since or since)
        return Period(since=since, before=min(ends, default=None), limit=self.limit)


class Swap(Schema):
    decision_id: str
    row: int
    champion: str
    challenger: str


class Comparison(Coverage):
    challenger_id: str
    compared: Literal["outcome", "class"]
    """Outcomes if both models have `bad_class`."""
    unscorable: int
    """Applicants left out because they lack a value that one of the models needs or knows."""
    counts: dict[str, dict[str, int]]
    """By the champion's answer, then by the challenger's."""
    swapped: int
    swaps: list[Swap]
    """The newest 100."""

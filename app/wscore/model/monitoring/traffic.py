"""The applicants that a live model was sent, and what it made of them."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from types import EllipsisType

from wscore.errors import Fault
from wscore.model.monitoring.schemas import Coverage, Refusal, RefusalCause
from wscore.schema import Cell
from wscore.stats.arrays import Floats, Ints

Grounds = tuple[str | None, RefusalCause]
# A field that was left out, which is not the same as one sent empty.
ABSENT = ...
Sent = Cell | EllipsisType


def grounds_of(faults: Iterable[Fault], fields: Collection[str]) -> list[Grounds]:
    """Why one applicant was refused. Unknown field names are the client's text, so none is kept."""
    found: dict[Grounds, None] = {
        (fault.field if fault.field in fields else None, fault.cause or "malformed"): None
        for fault in faults
    }
    return list(found) or [(None, "malformed")]


@dataclass
class Refused:
    applicants: int = 0
    by_grounds: Counter[Grounds] = field(default_factory=Counter)

    def add(self, grounds: Iterable[Grounds], applicants: int = 1) -> None:
        self.applicants += applicants
        for each in grounds:
            self.by_grounds[each] += applicants

    def by_field(self) -> Counter[str | None]:
        counts: Counter[str | None] = Counter()
        for (name, _), count in self.by_grounds.items():
            counts[name] += count
        return counts

    def listed(self) -> list[Refusal]:
        return [
            Refusal(field=name, cause=cause, applicants=count)
            for (name, cause), count in self.by_grounds.most_common()
        ]


@dataclass(frozen=True)
class Traffic:
    """Each array has a row for each scored applicant, as judged by the model of the day."""

    coverage: Coverage
    # The decision's id, and the row in it.
    places: list[tuple[str, int]]
    # The raw values of each field that the score uses.
    columns: dict[str, Floats]
    # The cells of further fields, as they were sent.
    sent: dict[str, list[Sent]]
    score: Floats
    decided: Floats  # a position in the classes, or NaN for a tie
    probability: Floats | None
    outcome: Ints | None
    refused: Refused

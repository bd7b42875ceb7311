from datetime import datetime
from typing import Any, Literal

from wscore.schema import Schema
from wscore.server.problem_details import ProblemRead

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class JobStatus(Schema):
    id: str
    status: Status
    progress: float
    """From 0 to 1."""
    attempts: int
    created_at: datetime
    finished_at: datetime | None
    error: ProblemRead | None

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class JobRead(JobStatus):
    kind: str
    result: dict[str, Any] | None
    """The ids of what the job made, such as `model_id` or `decision_id`."""

"""The applicants in a recorded single or batch decision, as a model would read them."""

import numpy as np

from app.decisions.record import Record
from app.scoring import batch, single
from app.scoring.engine import Scorer
from app.scoring.schemas import ScoreOptions


def logged_applicants(scorer: Scorer, record: Record) -> batch.Applicants:
    """`scorer` is the model that made the decision."""
    if record.kind == "single":
        applicant = single.read(scorer, record.request)
        options = ScoreOptions(canonical=applicant.canonical)
        return batch.Applicants(np.array([applicant.row], dtype=np.float64), [], options)
    return batch.read(scorer, record.request, batch.parse(record.request), ScoreOptions())

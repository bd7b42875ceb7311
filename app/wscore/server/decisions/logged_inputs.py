"""The applicants in a recorded single or batch decision, as a model would read them."""

import numpy as np

from wscore.server.decisions import batch, single
from wscore.server.decisions.record import Record
from wscore.server.decisions.scoring_schemas import ScoreOptions
from wscore.server.models.store import StoredScorer


def logged_applicants(scorer: StoredScorer, record: Record) -> batch.Applicants:
    """`scorer` is the model that made the decision."""
    if record.kind == "single":
        applicant = single.read(scorer, record.request)
        options = ScoreOptions(canonical=applicant.canonical)
        return batch.Applicants(np.array([applicant.row], dtype=np.float64), [], options)
    return batch.read(scorer, record.request, batch.parse(record.request), ScoreOptions())

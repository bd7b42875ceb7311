"""How well a model foresaw the outcomes that have been posted."""

from collections import defaultdict
from typing import Any

import numpy as np
from sqlalchemy import select

from wscore.model.baseline import score_and_class
from wscore.model.credit.analysis import calibration_table
from wscore.server.db.database import Database
from wscore.server.db.tables import outcomes
from wscore.server.decisions.search import by_ids
from wscore.server.ids import first_id_at
from wscore.server.jobs.task_context import TaskContext
from wscore.server.models import store
from wscore.server.monitoring.schemas import Period, Realised
from wscore.server.monitoring.traffic import gather
from wscore.stats.arrays import Bools, Floats
from wscore.stats.binning_edges import bin_sums
from wscore.stats.metrics import brier, ranking


def report(work: TaskContext, model: str, period: dict[str, Any]) -> Realised:
    scorer, wanted = store.load_scorer(work.db, model), Period(**period)
    document, known = scorer.document, _known(work.db, scorer.id, wanted)
    picks = ((found, sorted(known[found.id])) for found in by_ids(work.db, list(known)))
    traffic = gather(work.db, scorer, picks, wanted.limit)
    position = {label: index for index, label in enumerate(document.classes)}
    places = zip(traffic.decision_ids, traffic.rows, strict=True)
    labels = np.array([position[known[id_][row]] for id_, row in places], np.int64)
    counts = np.bincount(labels, minlength=len(position))

    score, decided = score_and_class(traffic.scored)
    figures: dict[str, Any] = {"error_rate": np.mean(decided != labels) if len(labels) else None}
    if len(counts) == 2 and counts.all():
        ranked = ranking(score, labels == 0)
        figures |= {"auc": ranked.auc, "ks": ranked.ks}
    if document.credit and traffic.scored.credit and len(labels):
        probability = traffic.scored.credit.probability
        figures |= _calibration(probability, labels == position[document.credit.bad_class])
    return Realised(
        **traffic.heading(scorer.id),
        **figures,
        class_counts=dict(zip(document.classes, counts.tolist(), strict=True)),
        training_auc=document.validation.auc if document.validation else None,
    )


def _known(db: Database, model_id: str, period: Period) -> dict[str, dict[int, str]]:
    """Labels by decision, newest first, and by row: one more than the limit, if there is one."""
    id_ = outcomes.c.decision_id
    query = select(id_, outcomes.c.row, outcomes.c.label).filter_by(model_id=model_id)
    if period.since:
        query = query.where(id_ >= first_id_at(period.since))
    if period.before:
        query = query.where(id_ < first_id_at(period.before))
    known: dict[str, dict[int, str]] = defaultdict(dict)
    for decision_id, row, label in db.all(query.order_by(id_.desc()).limit(period.limit + 1)):
        known[decision_id][row] = label
    return known


def _calibration(probability: Floats, is_bad: Bools) -> dict[str, Any]:
    distinct, place = np.unique(probability, return_inverse=True)
    good, bad = (bin_sums(place[rows], None, len(distinct)) for rows in (~is_bad, is_bad))
    return {
        "predicted_bad_rate": probability.mean(),
        "observed_bad_rate": is_bad.mean(),
        "brier": brier(probability, is_bad),
        "calibration": calibration_table(distinct, good, bad),
    }

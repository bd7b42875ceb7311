"""How far live applicants have moved from the training rows."""

from typing import Any

import numpy as np
from scipy.special import chdtri

from wscore.errors import Conflict
from wscore.model.baseline import Distribution, bin_counts, score_and_class
from wscore.server.jobs.task_context import TaskContext
from wscore.server.models import store
from wscore.server.monitoring.schemas import Drift, DriftBin, Period, Stability
from wscore.server.monitoring.traffic import recent
from wscore.stats.arrays import Floats
from wscore.stats.binning_edges import GAP, bin_names

MODERATE, MAJOR = 0.1, 0.25
LEAST_SHARE = 1e-4


def report(work: TaskContext, model: str, period: dict[str, Any]) -> Drift:
    scorer = store.load_scorer(work.db, model)
    document, analysis = scorer.document, store.load_analysis(work.db, scorer.id)
    baseline = analysis.baseline if analysis else None
    if baseline is None:
        raise Conflict(
            "The model was not trained on rows here, so there is nothing to measure drift from. "
            "Train it from data.",
            code="no_baseline",
        )
    traffic = recent(work.db, scorer, Period(**period))
    if not traffic.rows:
        return Drift(**traffic.heading(scorer.id), score=None, classes=None, features={})
    score, decided = score_and_class(traffic.scored)
    features = {
        feature.name: stability(baseline.features[feature.name], column, feature.levels)
        for feature, column in zip(document.features, traffic.raw.T, strict=True)
        if feature.name in baseline.features
    }
    return Drift(
        **traffic.heading(scorer.id),
        score=stability(baseline.score, score),
        classes=stability(baseline.classes, decided, document.classes),
        features=dict(sorted(features.items(), key=lambda item: -item[1].psi)),
    )


def stability(training: Distribution, column: Floats, levels: list[str] | None = None) -> Stability:
    names = [*levels, GAP] if levels else bin_names(training.edges or [])
    expected = np.array(training.shares)
    live = bin_counts(column, training.edges, len(levels or [])) / len(column)
    # An empty bin would make the index infinite. Live, it counts as up to half an applicant.
    before = np.maximum(expected, LEAST_SHARE)
    after = np.maximum(live, np.minimum(before, 0.5 / len(column)))
    psi = float((after - before) @ np.log(after / before))
    # With no drift, the index times the applicants is about chi-square.
    by_chance = chdtri(max(np.count_nonzero(expected) - 1, 1), 0.001) / len(column)
    status = "major" if psi >= MAJOR else "moderate" if psi >= MODERATE else "stable"
    return Stability(
        psi=psi,
        status="too_few_applicants" if by_chance > max(psi, MODERATE) else status,
        bins=[
            DriftBin(bin=name, training=share, live=seen)
            for name, share, seen in zip(names, expected, live, strict=True)
            if share or seen
        ],
    )

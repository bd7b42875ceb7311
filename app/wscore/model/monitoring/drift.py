"""How far live applicants have moved from the training rows."""

from collections.abc import Iterable

import numpy as np
from scipy.special import chdtri

from wscore.model.baseline import Baseline, Distribution, bin_counts
from wscore.model.document import ModelDocument
from wscore.model.monitoring.schemas import Drift, DriftBin, Stability, Status
from wscore.model.monitoring.traffic import Traffic
from wscore.stats.arrays import Floats
from wscore.stats.binning_edges import GAP, bin_names

MODERATE_PSI, MAJOR_PSI = 0.1, 0.25
# Shares of refused applicants. In a bin that training never saw, they would give about the PSI of
# the same status.
MODERATE_REFUSED, MAJOR_REFUSED = 0.01, 0.05
# Fewer refusals than this may be one person's typing mistakes.
LEAST_REFUSED = 5
UNSEEN = "(not seen in training)"
_LEAST_SHARE = 1e-4
_RISING: list[Status] = ["stable", "too_few_applicants", "moderate", "major"]


def measure_drift(document: ModelDocument, baseline: Baseline, traffic: Traffic) -> Drift:
    refused, scored = traffic.refused.by_field(), len(traffic.score)
    came = scored + traffic.refused.applicants
    features = {}
    for feature in document.features:
        name, count = feature.name, refused[feature.name]
        if scored and name in baseline.features:
            found = _stability(baseline.features[name], traffic.columns[name], feature.levels)
        elif count:
            found = Stability(psi=None, status="too_few_applicants", bins=[])
        else:
            continue
        status = _worst([found.status, refusal_status(count, came)])
        features[name] = found.model_copy(update={"refused": count, "status": status})

    score = _stability(baseline.score, traffic.score) if scored else None
    statuses = [refusal_status(traffic.refused.applicants, came)]
    statuses += [score.status if score else "too_few_applicants"]
    # A field of many levels may be short of applicants long after the score has enough.
    statuses += [part.status for part in features.values() if _is_alarming(part.status)]
    return Drift(
        **dict(traffic.coverage),
        status=_worst(statuses),
        refused=traffic.refused.applicants,
        refusals=traffic.refused.listed(),
        score=score,
        classes=_stability(baseline.classes, traffic.decided, document.classes) if scored else None,
        features=dict(sorted(features.items(), key=lambda item: _gravity(item[1]), reverse=True)),
    )


def refusal_status(refused: int, came: int) -> Status:
    if refused < max(LEAST_REFUSED, MODERATE_REFUSED * came):
        return "stable"
    return "major" if refused >= MAJOR_REFUSED * came else "moderate"


def _stability(
    training: Distribution, column: Floats, levels: list[str] | None = None
) -> Stability:
    expected = np.array(training.shares)
    if levels:
        # A level that the policy refers, where training never saw it, has a code past the last.
        names, expected = [*levels, UNSEEN, GAP], np.insert(expected, -1, 0)
    else:
        names = bin_names(training.edges or [])
    live = bin_counts(column, training.edges, len(names) - 1) / len(column)
    # An empty bin would make the index infinite. Live, it counts as up to half an applicant.
    before = np.maximum(expected, _LEAST_SHARE)
    after = np.maximum(live, np.minimum(before, 0.5 / len(column)))
    psi = float((after - before) @ np.log(after / before))
    # With no drift, the index times the applicants is about chi-square.
    by_chance = chdtri(max(np.count_nonzero(expected) - 1, 1), 0.001) / len(column)
    status = "major" if psi >= MAJOR_PSI else "moderate" if psi >= MODERATE_PSI else "stable"
    return Stability(
        psi=psi,
        status="too_few_applicants" if by_chance > max(psi, MODERATE_PSI) else status,
        bins=[
            DriftBin(bin=name, training=share, live=seen)
            for name, share, seen in zip(names, expected, live, strict=True)
            if share or seen
        ],
    )


def _worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=_RISING.index)


def _is_alarming(status: Status) -> bool:
    return status in ("moderate", "major")


def _gravity(part: Stability) -> tuple[int, float]:
    return _RISING.index(part.status) * _is_alarming(part.status), part.psi or 0

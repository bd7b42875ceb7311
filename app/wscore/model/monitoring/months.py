"""A live model's figures, month by month."""

from collections.abc import Mapping, Sequence
from typing import Any

from wscore.model.baseline import Baseline
from wscore.model.credit.schemas import OUTCOMES
from wscore.model.document import ModelDocument
from wscore.model.monitoring.approval import outcome_rates
from wscore.model.monitoring.drift import measure_drift, refusal_status
from wscore.model.monitoring.schemas import Month, Realised
from wscore.model.monitoring.traffic import Traffic

ENOUGH_APPLICANTS = 500


def recent_months(months: Sequence[Month]) -> Sequence[Month]:
    """The fewest latest months that hold enough applicants to judge drift by.

    Over a longer time, calm months would hide a shift that has just begun.
    """
    start = len(months)
    while start and sum(month.volume for month in months[start:]) < ENOUGH_APPLICANTS:
        start -= 1
    return months[start:]


def measure_month(
    document: ModelDocument,
    baseline: Baseline | None,
    traffic: Traffic,
    realised: Realised,
    final: Mapping[tuple[str, int], str],
    month: str,
    volume: int,
) -> Month:
    """`final` holds what people decided, by decision and row."""
    scored, refused = traffic.coverage.applicants, traffic.refused
    outcomes = [] if traffic.outcome is None else traffic.outcome.tolist()
    reviews = [
        (OUTCOMES[outcome], final[place])
        for place, outcome in zip(traffic.places, outcomes, strict=False)
        if place in final
    ]
    overrides = sum(models not in ("refer", persons) for models, persons in reviews)
    return Month(
        month=month,
        volume=volume,
        applicants=scored,
        complete=traffic.coverage.complete and realised.complete,
        refused=refused.applicants,
        refusals=refused.listed(),
        **outcome_rates(traffic.outcome),
        reviewed=len(reviews),
        overrides=overrides,
        override_rate=overrides / scored if outcomes else None,
        **_stability(document, baseline, traffic),
        outcomes=realised.applicants,
        predicted_bad_rate=realised.predicted_bad_rate,
        observed_bad_rate=realised.observed_bad_rate,
        error_rate=realised.error_rate,
        auc=realised.auc,
    )


def _stability(
    document: ModelDocument, baseline: Baseline | None, traffic: Traffic
) -> dict[str, Any]:
    figures: dict[str, Any] = dict.fromkeys(("score_psi", "worst_field", "worst_field_psi"))
    if baseline is None:
        refused = traffic.refused.applicants
        status = refusal_status(refused, refused + traffic.coverage.applicants)
        return figures | {"status": None if status == "stable" else status}
    drift = measure_drift(document, baseline, traffic)
    if drift.features:
        name, worst = next(iter(drift.features.items()))
        figures |= {"worst_field": name, "worst_field_psi": worst.psi}
    return figures | {"status": drift.status, "score_psi": drift.score and drift.score.psi}

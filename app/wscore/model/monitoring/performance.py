"""How well a model predicted the outcomes that were posted later."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wscore.model.credit.measures import measure_lending
from wscore.model.document import ModelDocument
from wscore.model.monitoring.schemas import Realised
from wscore.model.monitoring.traffic import Traffic
from wscore.stats.metrics import ranking


def measure_performance(document: ModelDocument, traffic: Traffic, true: Sequence[str]) -> Realised:
    """`true` holds each applicant's class."""
    position = {label: index for index, label in enumerate(document.classes)}
    labels = np.array([position[label] for label in true], np.int64)
    counts = np.bincount(labels, minlength=len(position))
    figures: dict[str, Any] = {"error_rate": None}
    if len(labels) and document.credit:
        assert traffic.probability is not None and traffic.outcome is not None
        is_bad = labels == position[document.credit.bad_class]
        figures = dict(
            measure_lending(document.credit, traffic.probability, traffic.outcome, is_bad)
        )
    elif len(labels):
        figures = {"error_rate": np.mean(traffic.decided != labels)}
    # By the score, which unlike the probability is on one scale throughout an alias's history.
    if len(counts) == 2 and counts.all():
        ranked = ranking(traffic.score, labels == 0)
        figures |= {"auc": ranked.auc, "auc_interval": ranked.auc_interval(), "ks": ranked.ks}
    return Realised(
        **dict(traffic.coverage),
        **figures,
        class_counts=dict(zip(document.classes, counts.tolist(), strict=True)),
        training_auc=document.validation.auc if document.validation else None,
    )

"""Who would be treated differently if a challenger replaced the champion."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from wscore.errors import Conflict, listing
from wscore.model.credit.schemas import OUTCOMES
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.model.frame_inputs import raw_matrix
from wscore.model.scorer import Scored, Scorer
from wscore.server.jobs.task_context import TaskContext
from wscore.server.models import store
from wscore.server.monitoring.schemas import Comparison, Period, Swap
from wscore.server.monitoring.traffic import recent
from wscore.stats.arrays import Floats
from wscore.tabular.labels import match_key

MAX_SWAPS = 100


def report(work: TaskContext, model: str, challenger: str, period: dict[str, Any]) -> Comparison:
    champion, rival = store.load(work.db, model), store.load(work.db, challenger)
    by_outcome = bool(champion.document.credit and rival.document.credit)
    if not by_outcome and set(champion.document.classes) != set(rival.document.classes):
        raise Conflict("The models have different classes. Choose another `challenger`.")
    features = _features_of_both(champion.document, rival.document)
    reader = replace(champion, document=champion.document.model_copy(update={"features": features}))
    traffic = recent(work.db, store.StoredScorer(reader), Period(**period))

    raw, faults = raw_matrix(_as_frame(traffic.raw, features), rival.document.features, first_row=0)
    challenged = Scorer(rival.document).score(raw, faults, distances=False, first_row=0)
    kept = np.arange(len(raw)) if challenged.good is None else np.flatnonzero(challenged.good)
    as_logged = [
        own.type == read.type
        for own, read in zip(champion.document.features, features, strict=True)
    ]
    logged = np.where(as_logged, traffic.raw[kept], np.nan)
    defended = Scorer(champion.document).score(logged, distances=False)
    before = _answers(champion.document, defended, by_outcome)
    after = _answers(rival.document, challenged, by_outcome)
    swapped = [place for place in range(len(kept)) if before[place] != after[place]]
    pairs = Counter(zip(before, after, strict=True))
    names = OUTCOMES if by_outcome else sorted({*champion.document.classes, *before, *after})
    return Comparison(
        **traffic.heading(champion.id) | {"applicants": len(kept)},
        challenger_id=rival.id,
        compared="outcome" if by_outcome else "class",
        unscorable=traffic.unread + len(raw) - len(kept),
        counts={old: {new: pairs[old, new] for new in names} for old in names},
        swapped=len(swapped),
        swaps=[
            Swap(
                decision_id=traffic.decision_ids[kept[place]],
                row=traffic.rows[kept[place]],
                champion=before[place],
                challenger=after[place],
            )
            for place in swapped[:MAX_SWAPS]
        ],
    )


def _features_of_both(champion: ModelDocument, rival: ModelDocument) -> list[Feature]:
    """The champion's features, with those that it ignores read as the challenger would."""
    needed = {match_key(feature.name): feature for feature in rival.features if feature.used}
    features = []
    for own in champion.features:
        theirs = needed.pop(match_key(own.name), own)
        features.append(own if own.used else theirs.model_copy(update={"name": own.name}))
    if needed:
        raise Conflict(
            f"The challenger needs {listing(feature.name for feature in needed.values())}, which "
            "the champion's log does not hold. Score a file with both models instead.",
            code="field_not_logged",
        )
    return features


def _as_frame(raw: Floats, features: list[Feature]) -> pl.DataFrame:
    """Back to values and level names, since each model codes its levels in its own way."""
    columns = {}
    for feature, column in zip(features, raw.T, strict=True):
        cells = pl.Series(np.ascontiguousarray(column), nan_to_null=True)
        if feature.is_read and feature.type == "category":
            cells = pl.Series([*feature.known_levels, "(another level)"]).gather(
                cells.cast(pl.UInt32)
            )
        columns[feature.name] = cells
    return pl.DataFrame(columns)


def _answers(document: ModelDocument, scored: Scored, by_outcome: bool) -> list[str]:
    if by_outcome and scored.credit:
        return [OUTCOMES[outcome] for outcome in scored.credit.outcome.tolist()]
    # UNDECIDED, as an index, finds the last name.
    names = [*document.classes, "(tie)"]
    return [names[index] for index in scored.decided.tolist()]

"""Who would be treated differently if a challenger replaced the champion."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from app.credit.assessment import OUTCOMES, assess_rows
from app.errors import Conflict, listing
from app.jobs.work import Work
from app.models import store
from app.models.document import ModelDocument
from app.monitoring.baseline import score_and_class
from app.monitoring.schemas import Comparison, Period, Swap
from app.monitoring.traffic import recent
from app.scoring.engine import Scorer
from app.stats.arrays import Floats
from app.tabular.features import Feature
from app.tabular.labels import match_key
from app.tabular.raw import raw_matrix

MAX_SWAPS = 100


def report(work: Work, model: str, challenger: str, period: dict[str, Any]) -> Comparison:
    champion, rival = store.load(work.db, model), store.load(work.db, challenger)
    by_outcome = bool(champion.document.credit and rival.document.credit)
    if not by_outcome and set(champion.document.classes) != set(rival.document.classes):
        raise Conflict("The models have different classes. Choose another `challenger`.")
    features = _features_of_both(champion.document, rival.document)
    reader = replace(champion, document=champion.document.model_copy(update={"features": features}))
    traffic = recent(work.db, Scorer(reader), Period(**period))

    raw, faults = raw_matrix(_as_frame(traffic.raw, features), rival.document.features, first_row=0)
    kept = np.setdiff1d(np.arange(len(raw)), [fault.row or 0 for fault in faults])
    as_logged = [
        own.type == read.type
        for own, read in zip(champion.document.features, features, strict=True)
    ]
    before = _answers(champion.document, np.where(as_logged, traffic.raw[kept], np.nan), by_outcome)
    after = _answers(rival.document, raw[kept], by_outcome)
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
        if feature.used and feature.levels:
            cells = pl.Series(feature.levels).gather(cells.cast(pl.UInt32))
        columns[feature.name] = cells
    return pl.DataFrame(columns)


def _answers(document: ModelDocument, raw: Floats, by_outcome: bool) -> list[str]:
    if by_outcome:
        return [OUTCOMES[outcome] for outcome in assess_rows(document, raw).outcome.tolist()]
    names = [*document.classes, "(tie)"]
    _, decided = score_and_class(document, raw)
    return [names[int(index)] for index in np.nan_to_num(decided, nan=-1).tolist()]

"""Who would be treated differently if a challenger replaced the champion."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from wscore.errors import Conflict, listing
from wscore.model.credit.schemas import OUTCOMES
from wscore.model.document import ModelDocument
from wscore.model.features import Feature
from wscore.model.frame_inputs import raw_matrix
from wscore.model.monitoring.traffic import ABSENT, Traffic
from wscore.model.scorer import Scorer
from wscore.server.jobs.task_context import TaskContext
from wscore.server.models import store
from wscore.server.monitoring.history import History
from wscore.server.monitoring.schemas import Comparison, Period, Swap
from wscore.server.monitoring.traffic import recent
from wscore.tabular.labels import match_key

MAX_SWAPS = 100


def report(work: TaskContext, model: str, challenger: str, period: dict[str, Any]) -> Comparison:
    history = History(work.db, work.caller, model)
    champion, rival = history.current, store.load_scorer(work.db, challenger)
    by_outcome = bool(champion.document.credit and rival.document.credit)
    if not by_outcome and set(champion.classes) != set(rival.classes):
        raise Conflict("The models have different classes. Choose another `challenger`.")
    traffic = recent(history, Period(**period), _read_as_sent(champion.document, rival.document))
    before, after = (_answers(scorer, traffic, by_outcome) for scorer in (champion, rival))
    both = {
        place: (old, new)
        for place, old, new in zip(traffic.places, before, after, strict=True)
        if old and new
    }
    swapped = [place for place, (old, new) in both.items() if old != new]
    swapped.sort(key=lambda place: place[0], reverse=True)
    pairs = Counter(both.values())
    given = {answer for pair in pairs for answer in pair}
    names = OUTCOMES if by_outcome else sorted({*champion.classes, *given})
    return Comparison(
        **dict(traffic.coverage) | {"applicants": len(both)},
        challenger_id=rival.id,
        compared="outcome" if by_outcome else "class",
        unscorable=traffic.refused.applicants + len(traffic.places) - len(both),
        counts={old: {new: pairs[old, new] for new in names} for old in names},
        swapped=len(swapped),
        swaps=[
            Swap(decision_id=id_, row=row, champion=old, challenger=new)
            for id_, row in swapped[:MAX_SWAPS]
            for old, new in [both[id_, row]]
        ],
    )


def _read_as_sent(champion: ModelDocument, rival: ModelDocument) -> list[Feature]:
    """What either model reads, but for the champion's numbers, which its raw matrix holds."""
    own = {match_key(feature.name): feature for feature in champion.features}
    if lacking := [f.name for f in rival.features if f.used and match_key(f.name) not in own]:
        raise Conflict(
            f"The challenger needs {listing(lacking)}, which the champion's log does not hold. "
            "Score a file with both models instead.",
            code="field_not_logged",
        )
    read = {match_key(f.name): f for f in (*champion.features, *rival.features) if f.is_read}
    return [
        feature.model_copy(update={"name": logged.name})
        for key, feature in read.items()
        if not ((logged := own.get(key, feature)).used and logged.type == "number")
    ]


def _answers(scorer: Scorer, traffic: Traffic, by_outcome: bool) -> list[str | None]:
    """None for an applicant that the model refuses."""
    features = scorer.document.features
    needed = {match_key(feature.name) for feature in features if feature.used}
    columns = {name: pl.Series(cells, nan_to_null=True) for name, cells in traffic.columns.items()}
    for name, cells in traffic.sent.items():
        if match_key(name) not in needed:
            cells = [None if cell is ABSENT else cell for cell in cells]
        columns[name] = pl.Series(cells, dtype=pl.Object)
    raw, faults = raw_matrix(pl.DataFrame(columns), features, strict=scorer.inputs.strict)
    scored = scorer.score(raw, faults, distances=False)
    answers = np.full(len(raw), None, object)
    # UNDECIDED, as an index, finds the last name.
    names = np.array(OUTCOMES if by_outcome else [*scorer.classes, "(tie)"], object)
    decided = scored.credit.outcome if by_outcome and scored.credit else scored.decided
    answers[slice(None) if scored.good is None else scored.good] = names[decided]
    return list(answers)

"""From recorded decisions to `Traffic`. Each is read and scored by the model that made it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from wscore.errors import Fault
from wscore.model.baseline import score_and_class
from wscore.model.features import Feature
from wscore.model.monitoring.schemas import Coverage
from wscore.model.monitoring.traffic import Refused, Sent, Traffic, grounds_of
from wscore.model.scorer import Scored
from wscore.server.decisions.applicants import Logged, logged_applicants
from wscore.server.decisions.sent_cells import sent_cells
from wscore.server.ids import time_of
from wscore.server.models.store import StoredScorer
from wscore.server.monitoring.history import History
from wscore.server.record.records import Record, whole
from wscore.stats.arrays import Floats


@dataclass
class _Scorable:
    """The applicants of one model."""

    scorer: StoredScorer
    places: list[tuple[str, int]] = field(default_factory=list)
    parts: list[Floats] = field(default_factory=list)
    sent: dict[str, list[Sent]] = field(default_factory=lambda: defaultdict(list))
    columns: dict[str, Floats] = field(default_factory=dict)

    def score(self, refused: Refused) -> Scored:
        """Join `parts` into `columns`, less any applicant that is too large to score."""
        names = [feature.name for feature in self.scorer.document.features]
        raw, self.parts = np.concatenate([np.empty((0, len(names))), *self.parts]), []
        scored = self.scorer.score(raw, distances=False)
        if (good := scored.good) is not None:
            raw, self.places = raw[good], list(compress(self.places, good))
            self.sent |= {name: list(compress(cells, good)) for name, cells in self.sent.items()}
            for fault in scored.faults:
                refused.add([(fault.field, "too_large")])
        self.columns = dict(zip(names, raw.T, strict=True))
        return scored


class Gathering:
    def __init__(self, history: History, also: Sequence[Feature] = ()) -> None:
        self._history, self._also = history, also
        self._models = {stint.scorer.id: _Scorable(stint.scorer) for stint in history.stints}
        self.width = len(history.current.document.features)
        self.refused = Refused()

    def add(self, record: Record, wanted: list[int]) -> None:
        db, model = self._history.db, self._models[record.model_id]
        record = whole(db, record)
        rows: list[int] = []
        parts = []
        for logged in logged_applicants(db, model.scorer, record):
            if logged.faults or len(wanted) < record.row_count:
                logged = self._picked(model.scorer, logged, wanted)
            rows += logged.rows.tolist()
            parts.append(logged.raw)
        if rows and self._also:
            for name, cells in sent_cells(db, model.scorer, record, rows, self._also).items():
                model.sent[name] += cells
        model.parts += parts
        model.places += [(record.id, row) for row in rows]

    def finish(self, *, complete: bool) -> Traffic:
        models, document = list(self._models.values()), self._history.current.document
        scored = [model.score(self.refused) for model in models]
        score, decided = map(np.concatenate, zip(*map(score_and_class, scored), strict=True))
        credits = [each.credit for each in scored if each.credit]
        places = [place for model in models for place in model.places]
        coverage = Coverage(
            model_id=self._history.current.id,
            model_ids=list(self._models),
            applicants=len(places),
            oldest=time_of(min(places)[0]) if places else None,
            newest=time_of(max(places)[0]) if places else None,
            complete=complete,
        )
        used = [feature.name for feature in document.features if feature.used]
        return Traffic(
            coverage,
            places,
            {name: np.concatenate([model.columns[name] for model in models]) for name in used},
            {f.name: [cell for model in models for cell in model.sent[f.name]] for f in self._also},
            score,
            decided,
            np.concatenate([each.probability for each in credits]) if credits else None,
            np.concatenate([each.outcome for each in credits]) if credits else None,
            self.refused,
        )

    def _picked(self, scorer: StoredScorer, logged: Logged, wanted: list[int]) -> Logged:
        """The wanted rows that were scored. Those that were refused are counted."""
        kept = np.isin(logged.rows, wanted)
        faults: dict[int, list[Fault]] = defaultdict(list)
        for fault in logged.faults:
            if kept[place := (fault.row or 0) - 1]:
                faults[place].append(fault)
        fields = {feature.name for feature in scorer.document.features}
        for own in faults.values():
            self.refused.add(grounds_of(own, fields))
        kept[list(faults)] = False
        return Logged(logged.rows[kept], logged.raw[kept], [])

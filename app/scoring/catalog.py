"""Models ready to score, kept in memory."""

import threading
from functools import partial

from app.db.database import Database
from app.fresh import Fresh
from app.models import store
from app.scoring.engine import Scorer

# A model's size is counted in the numbers of its matrices, plus a share for everything else.
_MOST_NUMBERS = 12_000_000
_OVERHEAD_NUMBERS = 3_000


class Catalog:
    def __init__(self, db: Database) -> None:
        self._scorers: dict[str, Scorer] = {}
        self._numbers = 0
        self._lock = threading.Lock()
        # A model never changes; only what a name means, and whether it is retired, can.
        self._names = Fresh(partial(self._resolve, db))
        self.scorer = self._names.get
        self.forget_names = self._names.forget

    def _resolve(self, db: Database, model: str) -> Scorer:
        summary = store.find(db, model)
        store.require_active(summary)
        scorer = self._scorers.get(summary.id) or Scorer(store.load(db, summary.id))
        with self._lock:
            # Putting it in again makes it the last to be dropped.
            if self._scorers.pop(scorer.id, None) is None:
                self._numbers += _size(scorer)
            self._scorers[scorer.id] = scorer
            while self._numbers > _MOST_NUMBERS and len(self._scorers) > 1:
                self._numbers -= _size(self._scorers.pop(next(iter(self._scorers))))
        return scorer


def _size(scorer: Scorer) -> int:
    whiteners = scorer.rule.whiteners
    return _OVERHEAD_NUMBERS + (0 if whiteners is None else whiteners.size)

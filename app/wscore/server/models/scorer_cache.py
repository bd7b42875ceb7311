"""Models ready to score, kept in memory. The least recently used go first."""

import threading
from functools import partial

from cachetools import LRUCache

from wscore.limits import MAX_MODEL_NUMBERS
from wscore.server.db.database import Database
from wscore.server.models import store
from wscore.server.models.store import StoredScorer
from wscore.server.ttl_cache import TtlCache

# A model's size is counted in the numbers of its matrices, plus a share for everything else.
OVERHEAD_NUMBERS = 3_000
# The largest model fits beside a thousand small ones.
MOST_NUMBERS = MAX_MODEL_NUMBERS + 1_001 * OVERHEAD_NUMBERS


class ScorerCache:
    def __init__(self, db: Database, most_numbers: int = MOST_NUMBERS) -> None:
        self._scorers: LRUCache[str, StoredScorer] = LRUCache(most_numbers, _size)
        self._lock = threading.Lock()
        # A model never changes; only what a name means, and whether it is retired, can.
        self._names = TtlCache(partial(self._resolve, db))
        self.scorer = self._names.get
        self.cached_scorer = self._names.cached
        self.forget_names = self._names.forget

    def _resolve(self, db: Database, model: str) -> StoredScorer:
        summary = store.find(db, model)
        store.require_active(summary)
        with self._lock:
            scorer = self._scorers.get(summary.id)
        if scorer is None:
            scorer = store.load_scorer(db, summary.id)
            with self._lock:
                self._scorers[scorer.id] = scorer
        return scorer


def _size(scorer: StoredScorer) -> int:
    whiteners = scorer.rule.whiteners
    return OVERHEAD_NUMBERS + (0 if whiteners is None else whiteners.size)

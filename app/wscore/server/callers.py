"""Who makes a request, and what they may do."""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["score", "train", "audit", "review", "admin"]


@dataclass(frozen=True, slots=True)
class Caller:
    id: str
    name: str
    scopes: frozenset[str]
    # The aliases to which the key is limited, if it is. See `db.reach`.
    aliases: frozenset[str] | None = None
    # The models behind them when the key was looked up, so that scoring by id needs no query.
    live_models: frozenset[str] = frozenset()
    expires_at: float | None = None

    def may(self, *scopes: Scope) -> bool:
        """Whether the key has any of these scopes; `admin` has them all."""
        return "admin" in self.scopes or not self.scopes.isdisjoint(scopes)


# The key from the settings is in no table, so changing the setting is all it takes to replace it.
ADMIN = Caller("admin", "admin", frozenset({"admin"}))

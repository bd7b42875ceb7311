"""Who makes a request, and what they may do."""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["score", "train", "audit", "admin"]


@dataclass(frozen=True, slots=True)
class Caller:
    id: str
    name: str
    scopes: frozenset[str]

    def may(self, *scopes: Scope) -> bool:
        """Whether the key has any of these scopes; `admin` has them all."""
        return "admin" in self.scopes or not self.scopes.isdisjoint(scopes)


# The key from the settings is in no table, so changing the setting is all it takes to replace it.
ADMIN = Caller("admin", "admin", frozenset({"admin"}))

"""Ends the connections that are too slow, that hold too much memory, or whose key is revoked."""

import asyncio
import resource
from collections import defaultdict
from typing import Any

from wscore.errors import Unauthorized, Unavailable
from wscore.limits import MIB
from wscore.server.web.access import identify
from wscore.server.web.connection import Connection
from wscore.server.web.outer_layer import shutting_down
from wscore.server.web.problems import RequestTimeout
from wscore.server.web.state import State

MAX_HELD_BYTES = 512 * MIB
MAX_CONNECTIONS = 8_192
# Longer than the 60 s for which proxies commonly keep a connection, so that they close it first.
_IDLE_SECONDS = 65
_ROUND_SECONDS = 0.25


class Watchdog:
    def __init__(self, state: State) -> None:
        self._state = state
        self.connections: set[Connection] = set()
        self.discard = self.connections.discard
        # A connection counts as this much memory, so that one bound also limits their number.
        self._connection_bytes = MAX_HELD_BYTES // _room_for_connections()
        self._unweighed = 0

    def add(self, connection: Connection) -> None:
        self.connections.add(connection)
        self.note(self._connection_bytes)

    def note(self, received: int) -> None:
        """Count new bytes at once, since a flood can bring many between two checks."""
        self._unweighed += received
        if self._unweighed > MAX_HELD_BYTES // 16:
            self._shed()

    async def keep_deadlines(self) -> None:
        patience = self._state.settings.client_timeout_seconds
        late = f"The body stopped arriving for {patience} s. Send the request again."
        while True:
            await asyncio.sleep(_ROUND_SECONDS)
            for connection in list(self.connections):
                connection.count_wait(_ROUND_SECONDS)
                if connection.waited > (_IDLE_SECONDS if connection.is_idle else patience):
                    connection.cut_off(RequestTimeout(late))
            self._shed()

    async def follow_revocations(self) -> None:
        while True:
            await asyncio.sleep(_ROUND_SECONDS)
            for key_id, scope in dict(self._admitted().values()).items():
                try:
                    await identify(scope)
                except Unauthorized as refusal:
                    for connection, (its_key_id, _) in self._admitted().items():
                        if its_key_id == key_id:
                            connection.cut_off(refusal)
                except Exception:
                    # The database is away, which the requests will find out themselves.
                    break

    def _admitted(self) -> dict[Connection, tuple[str, Any]]:
        """The key's id and the scope of each request under way."""
        return {
            each: (scope["state"]["caller"].id, scope)
            for each in self.connections
            if each.answering and "caller" in (scope := each.answering.scope)["state"]
        }

    def close(self) -> None:
        for connection in list(self.connections):
            connection.cut_off(shutting_down())

    def _shed(self) -> None:
        """The key that holds the most loses the connections that have stalled the longest.
        Clients that have shown no key count as one."""
        self._unweighed = 0
        sizes = {each: self._connection_bytes + each.held_bytes() for each in self.connections}
        excess = sum(sizes.values()) - MAX_HELD_BYTES
        if excess <= 0:
            return
        by_key = defaultdict(list)
        for connection in sorted(sizes, key=lambda each: each.waited):
            by_key[connection.key_id].append(connection)
        groups = list(by_key.values())
        totals = [sum(sizes[each] for each in group) for group in groups]
        while excess > 0:
            largest = totals.index(max(totals))
            connection = groups[largest].pop()
            totals[largest] -= sizes[connection]
            excess -= sizes[connection]
            connection.cut_off(
                Unavailable("Too many requests are open at once. Try again.", code="overloaded")
            )


def _room_for_connections() -> int:
    """Each takes a file descriptor, and the database and the children need some too."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CONNECTIONS * 5 // 4
    if 0 < allowed < wanted:
        allowed = min(wanted, most) if most > 0 else wanted
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, most))
    return min(MAX_CONNECTIONS, allowed * 4 // 5) if allowed > 0 else MAX_CONNECTIONS

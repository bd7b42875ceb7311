"""Who is calling, and whether they may."""

import time
from collections.abc import Sequence

from wscore.errors import Forbidden, TooManyRequests, Unauthorized
from wscore.server.callers import Caller, Scope
from wscore.server.web.state import State


async def admit(state: State, authorization: str, scopes: Sequence[Scope]) -> Caller:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthorized("Send your key in the header `Authorization: Bearer KEY`.")
    caller = await state.callers.get(secret.strip())
    if not caller.may(*scopes):
        raise Forbidden(f"This needs a key with the scope {' or '.join(scopes)}.")
    _count(state, caller)
    return caller


def _count(state: State, caller: Caller) -> None:
    now = int(time.monotonic())
    second, calls = state.call_counts.get(caller.id, (now, 0))
    calls = calls + 1 if second == now else 1
    state.call_counts[caller.id] = (now, calls)
    if calls > state.settings.rate_limit:
        raise TooManyRequests(f"A key may make {state.settings.rate_limit} calls a second.")

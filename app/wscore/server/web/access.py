"""Who is calling, and whether they may."""

import time
from asyncio import to_thread
from collections.abc import Sequence

from starlette.types import Scope as Request

from wscore.errors import Forbidden, TooManyRequests, Unauthorized
from wscore.server.callers import Caller, Scope
from wscore.server.db import reach
from wscore.server.web.headers import header
from wscore.server.web.state import State


async def admit(request: Request, scopes: Sequence[Scope]) -> Caller:
    caller = await identify(request)
    permit(request["state"]["service"], caller, scopes)
    request["state"]["caller"] = caller
    return caller


async def identify(request: Request) -> Caller:
    """The holder of the request's key, if that key is good at this moment."""
    secret = _secret(header(request, b"authorization") or "")
    return _unexpired(await request["state"]["service"].callers.get(secret))


def cached_caller(state: State, authorization: str) -> Caller:
    """The same without waiting. Raises KeyError for a key that would have to be looked up."""
    return _unexpired(state.callers.cached(_secret(authorization)))


def _secret(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not (secret := secret.strip()):
        raise Unauthorized("Send your key in the header `Authorization: Bearer KEY`.")
    return secret


def _unexpired(caller: Caller) -> Caller:
    if caller.expires_at is not None and time.time() >= caller.expires_at:
        raise Unauthorized(
            "The key has expired. Ask an administrator for a new one.", code="key_expired"
        )
    return caller


async def require_reach(state: State, caller: Caller, collection: str, name: str) -> None:
    if not reach.is_plainly_within(caller, collection, name):
        await to_thread(reach.require, state.db, caller, collection, name)


def permit(state: State, caller: Caller, scopes: Sequence[Scope]) -> None:
    """Check the key's scopes, and count the call against its rate."""
    if not caller.may(*scopes):
        raise Forbidden(f"This needs a key with the scope {' or '.join(scopes)}.")
    now = int(time.monotonic())
    second, calls = state.call_counts.get(caller.id, (now, 0))
    calls = calls + 1 if second == now else 1
    state.call_counts[caller.id] = (now, calls)
    if calls > state.settings.rate_limit:
        raise TooManyRequests(f"A key may make {state.settings.rate_limit} calls a second.")

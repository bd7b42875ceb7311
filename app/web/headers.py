"""Request headers for the hot path: Starlette searches them all anew for each name."""

from starlette.types import Scope


def header(scope: Scope, name: bytes) -> str | None:
    if "wscore.headers" not in scope:
        scope["wscore.headers"] = dict(scope["headers"])
    value = scope["wscore.headers"].get(name)
    return None if value is None else str(value, "latin-1")

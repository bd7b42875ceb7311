"""Request headers, indexed once: Starlette searches them all anew for each name."""

from starlette.types import Scope


def header(scope: Scope, name: bytes) -> str | None:
    """Of a repeated header, the first, as in Starlette."""
    if "wscore.headers" not in scope:
        scope["wscore.headers"] = dict(reversed(scope["headers"]))
    value = scope["wscore.headers"].get(name)
    return None if value is None else str(value, "latin-1")

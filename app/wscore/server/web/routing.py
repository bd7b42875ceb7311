"""Routes that check the key and the size limit before they read the body."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Sequence
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import MutableHeaders

from wscore.errors import Invalid, Problem, listing
from wscore.limits import MAX_SINGLE_BODY_BYTES, MIB
from wscore.parsing import parse_json
from wscore.server.callers import Scope
from wscore.server.settings import Settings
from wscore.server.web import addresses, bodies
from wscore.server.web.access import admit, require_reach

# Bodies that the routes do not parse themselves, by name, for the OpenAPI document.
DEFERRED_BODIES: dict[str, type[BaseModel]] = {}


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=GuardedRoute)


def operation(
    *scopes: Scope,
    json: type[BaseModel] | None = None,
    form: type[BaseModel] | None = None,
    example: Any = None,
    errors: Sequence[type[Problem]] = (),
) -> dict[str, Any]:
    """A route's `openapi_extra`. Any one of `scopes` admits a caller.

    `json` or `form` describes a large body that a task will parse; a form also has a `file`. A
    body that FastAPI parses, as a typed parameter, is limited to 1 MiB. `errors` are those that
    the route can give besides the ones that follow from its key, its path and its body.
    """
    content: dict[str, Any] = {} if example is None else {"example": example}
    if shape := json or form:
        DEFERRED_BODIES[shape.__name__] = shape
        content["schema"] = {"$ref": f"#/components/schemas/{shape.__name__}"}
    extra: dict[str, Any] = {
        "x-scopes": list(scopes),
        "x-errors": [error.__name__ for error in errors],
        "x-body": "upload" if form else "large" if json else "small",
        "security": [{"key": []}],
    }
    media_type = "multipart/form-data" if form else "application/json"
    body = {"requestBody": {"required": True, "content": {media_type: content}}}
    return extra | body if content else extra


def body_limit(settings: Settings, size: str) -> int:
    limits = {"upload": settings.max_upload_mib * MIB, "large": settings.max_json_mib * MIB}
    return limits.get(size, MAX_SINGLE_BODY_BYTES)


class _LimitedRequest(Request):
    limit: int

    async def stream(self) -> AsyncGenerator[bytes, None]:
        async for block in bodies.blocks(self.scope, self.receive, self.limit):
            yield block

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await bodies.read_small(self.scope, self.receive)
        return self._body

    async def json(self) -> Any:
        return parse_json(await self.body())


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        # A route made without `operation` fails here, as it is imported.
        extra = self.openapi_extra or {}
        scopes, size = extra["x-scopes"], extra["x-body"]
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            state = request.state.service
            caller = await admit(request.scope, scopes)
            await state.turns.take(caller.id)
            if name := next(iter(request.path_params.values()), None):
                # Such a path starts /v1/COLLECTION/NAME.
                await require_reach(state, caller, self.path.split("/")[2], name)
            self._refuse_unknown_parameters(request)
            if self.body_field:
                # So that `curl -d` works without a header. No cookie ever admits a request.
                MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            limited = _LimitedRequest(request.scope, request.receive)
            limited.limit = body_limit(state.settings, size)
            bodies.check_headers(request.scope, limited.limit)
            request.state.is_for_admins = scopes == ["admin"]
            response = await handle(limited)
            addresses.add_prefix(request.scope, response)
            return response

        return guarded

    def _refuse_unknown_parameters(self, request: Request) -> None:
        """A misspelt filter must not silently widen a search, or an erasure."""
        if request.query_params:
            known = _query_names(self.dependant)
            if unknown := [name for name in request.query_params if name not in known]:
                remedy = f"Use {listing(known)}." if known else "This route takes none."
                raise Invalid.at(unknown[0], f"Unknown parameter {listing(unknown)}. {remedy}")


def _query_names(dependant: Any) -> list[str]:
    nested = [name for inner in dependant.dependencies for name in _query_names(inner)]
    return [parameter.alias for parameter in dependant.query_params] + nested

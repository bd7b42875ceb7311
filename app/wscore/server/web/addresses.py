"""The service's own addresses, which stay right behind a proxy that adds TLS and a path prefix.

None names a scheme or a host.
"""

import re

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from wscore.server.web.headers import header

_ASSETS = "static-offline-docs"
_is_path = re.compile(r"(/[\w.~%-]+)+", re.ASCII).fullmatch


def _prefix(scope: Scope) -> str:
    given = (header(scope, b"x-forwarded-prefix") or "").rstrip("/")
    return given if _is_path(given) else ""


def add_prefix(scope: Scope, response: Response) -> None:
    if (prefix := _prefix(scope)) and "location" in response.headers:
        response.headers["location"] = prefix + response.headers["location"]


def without_last_slash(scope: Scope) -> Response | None:
    """A redirect for a path that has a slash too many."""
    path, query = scope["raw_path"].decode(), scope["query_string"].decode("latin-1")
    last = path.removesuffix("/").rpartition("/")[2]
    if not (last and path.endswith("/")):
        return None
    return RedirectResponse(f"../{last}?{query}" if query else f"../{last}")


def add_docs(api: FastAPI) -> None:
    api.mount(f"/{_ASSETS}", StaticFiles(packages=[("fastapi_offline", "static")]))

    @api.get("/openapi.json", include_in_schema=False)
    async def document(request: Request) -> Response:
        servers = {"servers": [{"url": prefix}]} if (prefix := _prefix(request.scope)) else {}
        return Response(orjson.dumps(api.openapi() | servers), media_type="application/json")

    @api.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(
            title=f"{api.title} API",
            openapi_url="openapi.json",
            swagger_js_url=f"{_ASSETS}/swagger-ui-bundle.js",
            swagger_css_url=f"{_ASSETS}/swagger-ui.css",
            swagger_favicon_url=f"{_ASSETS}/favicon.png",
            swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": -1},
        )

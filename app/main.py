"""The application, put together."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import orjson
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from app import __version__, logs
from app.db import facts
from app.scoring.routes import FastLane
from app.settings import Settings
from app.state import running
from app.web import health, openapi, problems
from app.web.edge import Edge

FEATURES = (
    "training",
    "models",
    "scoring",
    "portfolios",
    "credit",
    "decisions",
    "aliases",
    "monitoring",
    "datasets",
    "clusterings",
    "reports",
    "exports",
    "jobs",
    "keys",
    "page",
)
_DESCRIPTION = """Discriminant analysis, credit scoring and clustering.

Press **Authorize** and paste a key. The examples run as shown on `wscore serve --demo`."""


def create_api(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_api: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with running(settings) as state:
            demo_ids = orjson.loads(facts.get(state.db, "demo") or "{}")
            api.openapi = cache(lambda: openapi.build(api, demo_ids))  # type: ignore[method-assign]
            yield {"service": state}

    api = FastAPIOffline(
        title="wscore",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": -1},
        generate_unique_id_function=lambda route: route.name,
        # Its records of failed validation would hold applicants' data.
        telemetry={"logs": False},
    )
    problems.install(api)
    for feature in FEATURES:
        if find_spec(f"app.{feature}") and find_spec(f"app.{feature}.routes"):
            api.include_router(import_module(f"app.{feature}.routes").router)
    api.include_router(health.router)
    api.include_router(health.guarded)
    return api


def create_app() -> ASGIApp:
    """What uvicorn serves."""
    settings = Settings()
    logs.configure()
    app: ASGIApp = FastLane(create_api(settings))
    if settings.cors_origins:
        app = CORSMiddleware(
            app,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
        )
    # Two causes of tail latency: full collections that walk everything imported, and the writer
    # thread waiting 5 ms for the GIL each time that it comes back from the database.
    gc.freeze()
    sys.setswitchinterval(0.0005)
    return Edge(app, log_requests=settings.log_level == "info")

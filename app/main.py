"""The application, put together."""

import gc
import sys
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import orjson
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from app import __version__, logs
from app.aliases import routes as aliases
from app.clusterings import routes as clusterings
from app.credit import routes as credit
from app.datasets import routes as datasets
from app.db import facts
from app.decisions import routes as decisions
from app.exports import routes as exports
from app.jobs import routes as jobs
from app.keys import routes as keys
from app.lifetime import running
from app.models import routes as models
from app.monitoring import routes as monitoring
from app.page import routes as page
from app.portfolios import routes as portfolios
from app.reports import routes as reports
from app.scoring import routes as scoring
from app.settings import Settings
from app.training import routes as training
from app.web import health, openapi, problems
from app.web.edge import Edge

# In the order of the docs page.
_FEATURES = (
    training,
    models,
    scoring,
    portfolios,
    credit,
    decisions,
    aliases,
    monitoring,
    datasets,
    clusterings,
    reports,
    exports,
    jobs,
    keys,
    page,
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

    # FastAPI hides this warning of its own making, but not for schemas that are built on first use.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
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
    for feature in _FEATURES:
        api.include_router(feature.router)
    api.include_router(health.router)
    api.include_router(health.guarded)
    return api


def create_app() -> ASGIApp:
    """What uvicorn serves."""
    settings = Settings()
    logs.configure()
    app: ASGIApp = scoring.FastLane(create_api(settings))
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

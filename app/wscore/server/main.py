"""The application, put together."""

import gc
import sys
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import orjson
from fastapi import FastAPI
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from wscore.limits import MIB
from wscore.server import logs
from wscore.server.clusterings import report_routes as clustering_reports
from wscore.server.clusterings import routes as clusterings
from wscore.server.datasets import routes as datasets
from wscore.server.db import key_values
from wscore.server.decisions import routes as decisions
from wscore.server.erasure import routes as erasure
from wscore.server.events import routes as events
from wscore.server.keys import routes as keys
from wscore.server.lifespan import Running, running
from wscore.server.models import alias_routes as aliases
from wscore.server.models import credit_routes as credit
from wscore.server.models import export_routes as exports
from wscore.server.models import report_routes as reports
from wscore.server.models import routes as models
from wscore.server.models import training_routes as training
from wscore.server.monitoring import routes as monitoring
from wscore.server.outcomes import routes as outcomes
from wscore.server.page import routes as page
from wscore.server.scored_files import routes as files
from wscore.server.scoring import routes as scoring
from wscore.server.settings import Settings
from wscore.server.web import addresses, health, openapi, problems
from wscore.server.web import job_routes as jobs
from wscore.server.web.outer_layer import OuterLayer
from wscore.version import __version__

# In the order of the docs page.
_FEATURES = (
    training,
    models,
    scoring,
    files,
    credit,
    decisions,
    erasure,
    aliases,
    monitoring,
    outcomes,
    datasets,
    clusterings,
    reports,
    clustering_reports,
    exports,
    jobs,
    keys,
    events,
    page,
)
_DESCRIPTION = """Discriminant analysis, credit scoring and clustering.

Press **Authorize** and paste a key. The examples run as shown on `wscore serve --demo`."""


def create_api(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_api: FastAPI) -> AsyncIterator[Running]:
        async with running(settings) as state:
            demo_ids = orjson.loads(key_values.get(state["service"].db, "demo") or "{}")
            api.openapi = cache(lambda: openapi.build(api, demo_ids))  # type: ignore[method-assign]
            yield state

    # FastAPI causes this warning and hides it, but not for schemas that are built on first use.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    api = FastAPI(
        title="wscore",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=lifespan,
        # FastAPI's own docs and redirects would ignore a proxy's prefix; see `addresses`.
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # Its records of failed validation would hold applicants' data.
        telemetry={"logs": False},
    )
    problems.install(api)
    addresses.add_docs(api)
    for feature in _FEATURES:
        api.include_router(feature.router)
    api.include_router(health.router)
    api.include_router(health.guarded)
    return api


def create_app() -> ASGIApp:
    """What uvicorn serves."""
    settings = Settings()
    logs.configure()
    app: ASGIApp = scoring.ScoringShortcut(create_api(settings))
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
    # Once glibc has freed a block this large, it keeps a batch's buffers for the next batch, and
    # does not hand them back to the kernel each time.
    bytes(8 * MIB)
    return OuterLayer(app)

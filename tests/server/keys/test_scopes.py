"""Every route against every scope. A new route fails here until it is given a place below."""

import re

from fastapi.routing import iter_route_contexts

from wscore.server.main import create_api
from wscore.server.settings import Settings

OPEN = """
GET /healthz, GET /readyz, GET /openapi.json, GET /docs,
GET /static-offline-docs, GET /, GET /page/_
"""
# Stated here by hand, so that widening a route's scopes takes two deliberate changes.
GUARDED = {
    "": "POST /v1/keys, GET /v1/keys, DELETE /v1/keys/_, POST /v1/decisions/erase",
    "score": """
        POST /v1/models/_/score, POST /v1/models/_/score/batch, POST /v1/models/_/score/file,
        POST /v1/models/_/score/dataset
    """,
    "review": "POST /v1/decisions/_/review",
    "audit review": "GET /v1/decisions, GET /v1/referrals",
    "score audit review": "GET /v1/decisions/_",
    "audit": """
        GET /v1/decisions/export, POST /v1/decisions/_/replay, GET /v1/events,
        GET /v1/models/_/drift, GET /v1/models/_/comparison, GET /v1/models/_/performance,
        GET /v1/models/_/monitoring, GET /v1/models/_/monitoring/report,
        GET /v1/models/_/monitoring/charts/_.svg
    """,
    "train": """
        POST /v1/models, POST /v1/models/from-file, POST /v1/models/from-statistics,
        POST /v1/models/from-coefficients, POST /v1/models/import, DELETE /v1/models/_,
        POST /v1/models/_/evaluate, POST /v1/models/_/derive, POST /v1/outcomes,
        POST /v1/outcomes/from-file, POST /v1/models/from-scorecard,
        PUT /v1/aliases/_, DELETE /v1/aliases/_, POST /v1/aliases/_/rollback,
        POST /v1/datasets, GET /v1/datasets, GET /v1/datasets/_, DELETE /v1/datasets/_,
        GET /v1/datasets/_/rows, POST /v1/clusterings, DELETE /v1/clusterings/_,
        POST /v1/clusterings/_/cancel, POST /v1/clusterings/_/dataset,
        GET /v1/clusterings/_/distances
    """,
    "train audit": """
        GET /v1/models, GET /v1/models/_, GET /v1/models/_/analysis, GET /v1/models/_/scorecard,
        GET /v1/models/_/report, GET /v1/models/_/charts/_.svg, GET /v1/models/_/export,
        GET /v1/aliases, GET /v1/aliases/_, GET /v1/aliases/_/history,
        GET /v1/clusterings, GET /v1/clusterings/_, GET /v1/clusterings/_/labels,
        GET /v1/clusterings/_/tree, GET /v1/clusterings/_/report,
        GET /v1/clusterings/_/charts/_.svg
    """,
    "score audit": "GET /v1/decisions/_/rows",
    "score train": """
        POST /v1/clusterings/_/assign, POST /v1/clusterings/_/assign/batch,
        POST /v1/jobs/_/cancel, DELETE /v1/jobs/_
    """,
    "score train audit": "GET /v1/jobs, GET /v1/jobs/_, GET /metrics",
    "score train audit review": "GET /v1/keys/me, GET /v1/models/_/schema",
}


def routes_in(text):
    return [tuple(route.split()) for route in text.split(",")]


ADMITS = {route: scopes.split() for scopes, text in GUARDED.items() for route in routes_in(text)}


def test_every_route_is_listed():
    served = {
        (method, re.sub(r"\{.*?\}", "_", route.path))
        for route in iter_route_contexts(create_api(Settings()).routes)
        for method in set(route.methods or ["GET"]) - {"HEAD"}
    }
    assert served == {*ADMITS, *routes_in(OPEN)}


def test_each_route_admits_its_scopes_and_no_other(sqlite_server):
    clients = {
        s: sqlite_server.client_for(s) for s in ("score", "train", "audit", "review", "admin")
    }
    stranger = sqlite_server.client_with(None)
    for (method, path), scopes in ADMITS.items():
        # An unknown parameter ends an admitted call early. Without one, scoring takes a short cut.
        for url in [f"{path}?unknown=1", *[path] * ("/score" in path)]:
            assert stranger.request(method, url).status_code == 401, url
            for scope, client in clients.items():
                status = client.request(method, url).status_code
                admitted = scope in (*scopes, "admin")
                assert status in ((404, 422) if admitted else (403,)), (method, url, scope)

import pytest

from tests.shortcuts import problem

SITE = "http://127.0.0.1:5173"
PREFLIGHT = {
    "Access-Control-Request-Method": "POST",
    "Access-Control-Request-Headers": "authorization,content-type",
}


def allowed_origins(server, origin):
    """In the answers to a preflight and to a call."""
    path, headers = "/v1/models/absent/score", {"Origin": origin}
    answers = [
        server.client_with(None).options(path, headers=headers | PREFLIGHT),
        server.client.post(path, headers=headers, json={"features": [1]}),
    ]
    return [answer.headers.get("access-control-allow-origin") for answer in answers]


def test_cors_is_off_by_default(sqlite_server):
    assert allowed_origins(sqlite_server, SITE) == [None, None]


def test_cors_admits_the_configured_origins_alone(start_server):
    server = start_server(WSCORE_CORS_ORIGINS=SITE)
    assert allowed_origins(server, SITE) == [SITE, SITE]
    assert allowed_origins(server, "http://127.0.0.1:5174") == [None, None]


def test_the_page_needs_no_key_and_allows_no_inline_code(sqlite_server):
    policy = sqlite_server.client_with(None).get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize("name", ["absent.js", "..%2Froutes.py"])
def test_only_the_static_files_are_served(sqlite_server, name):
    problem(sqlite_server.client.get(f"/page/{name}"), 404)

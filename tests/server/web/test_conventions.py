import json
import socket

from tests.servers import ADMIN_KEY, wait_until
from tests.shortcuts import bank_model, ok, problem, score, unique


def test_routing_and_access_errors_are_problems(sqlite_server):
    api = sqlite_server.client
    problem(api.get("/v1/nothing"), 404)
    assert "POST" in api.get("/v1/models/any/score").headers["allow"]
    for key in (None, "wrong"):
        refused = sqlite_server.client_with(key).post("/v1/models/any/score", json={})
        problem(refused, 401)
        assert refused.headers["www-authenticate"] == "Bearer"


def test_validation_names_the_field_without_repeating_its_value(sqlite_api):
    body = '{"name": NaN, "scopes": ["top-secret"], "extra": 1}'
    response = sqlite_api.post("/v1/keys", content=body)
    fields = [fault["field"] for fault in problem(response, 422)["errors"]]
    assert sorted(fields) == ["extra", "name", "scopes.0"]
    assert "top-secret" not in response.text


def test_json_needs_no_content_type(sqlite_api):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    ok(sqlite_api.post("/v1/keys", content='{"name": "curl", "scopes": ["score"]}', headers=form))


def test_a_huge_body_is_refused_before_it_is_sent(sqlite_server):
    for path, key, status in (
        ("/v1/datasets", "wrong", b"401"),
        ("/v1/datasets", ADMIN_KEY, b"413"),
        ("/v1/models/any/score", ADMIN_KEY, b"413"),
        ("/v1/models/any/score/batch", ADMIN_KEY, b"413"),
    ):
        head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
        with socket.create_connection(("127.0.0.1", sqlite_server.port), 5) as connection:
            connection.sendall(f"{head}Content-Length: {10**12}\r\n\r\n".encode())
            assert connection.recv(12).endswith(status)


def test_a_body_of_unstated_length_is_limited_too(sqlite_api):
    for path in ("/v1/keys", "/v1/models/any/score"):
        problem(sqlite_api.post(path, content=iter([b" " * 600_000] * 2)), 413)


def test_the_log_has_the_request_id_but_no_data_or_key(sqlite_server):
    api, private, request_id = sqlite_server.client, unique("private"), unique("request")
    model = bank_model(api)
    score(api, model, [0, 1, 0, 5, 4], reference=private)
    api.post(f"/v1/models/{model}/score", json={"features": [private] * 5})
    response = api.get(f"/v1/decisions?reference={private}", headers={"X-Request-Id": request_id})
    assert response.headers["x-request-id"] == request_id

    wait_until(lambda: request_id in sqlite_server.log.read_text())
    log = sqlite_server.log.read_text()
    assert private not in log and ADMIN_KEY not in log
    (line,) = (json.loads(line) for line in log.splitlines() if request_id in line)
    assert (line["route"], line["status"], line["key_id"]) == ("/v1/decisions", 200, "admin")


def test_the_first_of_a_repeated_header_counts_on_every_route(sqlite_api):
    model, right = f"/v1/models/{bank_model(sqlite_api)}", sqlite_api.headers["authorization"]
    for keys, status in (((right, "Bearer wrong"), 200), (("Bearer wrong", right), 401)):
        headers = [("Authorization", key) for key in keys]
        scored = sqlite_api.post(f"{model}/score", json={"features": [0] * 5}, headers=headers)
        assert scored.status_code == sqlite_api.get(model, headers=headers).status_code == status

"""HTTP as clients really speak it."""

import gzip
import re
import shutil
import socket
import subprocess

import pytest

from tests.servers import ADMIN_KEY, ROOT, require
from tests.shortcuts import bank_model, ok, problem, unique

BODY = b'{"features": [0, 1, 0, 5, 4]}'
HEADERS = ("Authorization", "Idempotency-Key", "Content-Encoding", "Content-Type")
OFFER = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"


def exchange(server, *pieces):
    """The status of each answer, until the server closes the connection."""
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in pieces:
            connection.sendall(piece)
        answers = connection.makefile("rb").read()
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", answers)]


@pytest.mark.parametrize("piece_size", [3, 10_000])
def test_an_offer_to_upgrade_is_ignored_and_the_body_read(sqlite_server, piece_size):
    path = f"/v1/models/{bank_model(sqlite_server.client)}/score"
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n{OFFER}"
    sized = f"{head}Content-Length: {len(BODY)}\r\n\r\n".encode() + BODY
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
    chunked = f"{head}Transfer-Encoding: chunked\r\n\r\n".encode() + chunks
    last = f"GET /healthz HTTP/1.1\r\nHost: x\r\n{OFFER}Connection: close\r\n\r\n".encode()
    whole = sized + chunked + sized + last
    pieces = [whole[start : start + piece_size] for start in range(0, len(whole), piece_size)]
    assert exchange(sqlite_server, *pieces) == [200] * 4


@pytest.mark.parametrize(
    "request_, status",
    [
        (b"CONNECT 127.0.0.1:1 HTTP/1.1\r\n\r\n", 400),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400),
        (b"GET /healthz HTTP/1.1\r\n" + b"a: b\r\n" * 201 + b"\r\n", 431),
        (b"GET /healthz HTTP/1.1\r\na: ".ljust((128 << 10) + 1, b"b"), 431),
    ],
    ids=["tunnel", "http2", "many headers", "long header"],
)
def test_what_is_no_usual_request_is_refused(sqlite_server, request_, status):
    assert exchange(sqlite_server, request_) == [status]


@pytest.mark.slow
def test_the_java_example_scores(sqlite_server, tmp_path):
    java = require(shutil.which("javac") and shutil.which("java"), "A JDK")
    api, alias = sqlite_server.client, unique("bank")
    ok(api.put(f"/v1/aliases/{alias}", json={"model_id": bank_model(api)}))
    (source,) = re.findall(r"```java\n(.*?)```", (ROOT / "docs/front-ends.md").read_text(), re.S)
    # Also twice more on the same connection, with a body of unknown length.
    again = """
        var unsized = BodyPublishers.fromPublisher(request.bodyPublisher().get());
        var chunked = HttpRequest.newBuilder(request, (name, value) -> true).POST(unsized).build();
        for (int i = 0; i < 2; i++)
            System.out.println(client.send(chunked, BodyHandlers.ofString()).body());
    }}"""
    source = source.replace("/bank/", f"/{alias}/").rstrip("} \n") + again
    (tmp_path / "Score.java").write_text(source)
    settings = {"WSCORE_URL": sqlite_server.url, "WSCORE_KEY": ADMIN_KEY}
    done = subprocess.run([java, "Score.java"], cwd=tmp_path, env=settings, capture_output=True)
    assert done.stdout.count(b'"class":"low_risk"') == 3, done


@pytest.mark.parametrize("path", ["keys", "models", "models/any/score", "models/any/score/batch"])
def test_a_compressed_body_gets_415(sqlite_api, path):
    headers = {"Content-Encoding": "gzip"}
    refused = sqlite_api.post(f"/v1/{path}", content=gzip.compress(BODY), headers=headers)
    problem(refused, 415)
    assert refused.headers["accept-encoding"] == "identity"


def test_a_405_lists_every_method(sqlite_api):
    for path, operations in ok(sqlite_api.get("/openapi.json"))["paths"].items():
        refused = sqlite_api.request("TRACE", re.sub("{.*?}", "any", path))
        problem(refused, 405)
        assert {method.upper() for method in operations} <= {*refused.headers["allow"].split(", ")}
    assert sqlite_api.put("/v1/keys").headers["allow"] == "GET, HEAD, POST"


@pytest.mark.parametrize("route", ["score", "score/batch"])
def test_the_short_cut_answers_as_fastapi_does(sqlite_server, route):
    api = sqlite_server.client
    model, auditor = bank_model(api), sqlite_server.client_for("audit")
    good = b'{"rows": [[0, 1, 0, 5, 4]]}' if "batch" in route else BODY
    names = ["a%00b", "a%0A", "a%7Fb", "a%2Fb", "%FF", "%20", "x" * 300, "0" * 32]
    cases = [(api, name, good, {}) for name in (model, *names)]
    cases += [(api, model, body, {}) for body in (b"", b"[", b"{}", b" " * (2 << 20))]
    cases += [(api, model, good, {name: "é".encode() * 150}) for name in HEADERS]
    cases += [(api, model, good, {"Connection": "close", "Origin": "https://loans.example"})]
    cases += [(api, model, good, {"Connection": "close"})]
    cases += [(auditor, name, good, {}) for name in (model, "a%00b")]

    def outcome(client, name, body, headers, query):
        answer = client.post(f"/v1/models/{name}/{route}{query}", content=body, headers=headers)
        text = answer.text.replace(answer.headers.get("x-decision-id", "?"), "?")
        return answer.status_code, sorted(answer.headers), answer.headers["content-type"], text

    for case in cases:
        # A query that holds nothing takes a request the long way.
        assert outcome(*case, "?&") == outcome(*case, "")


def test_answers_leave_in_the_order_of_their_requests(sqlite_server):
    api, path = sqlite_server.client, f"/v1/models/{bank_model(sqlite_server.client)}/score"

    def asking(body, version="1.1"):
        head = f"POST {path} HTTP/{version}\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body

    good, bad, last = asking(BODY), asking(b"{}"), asking(BODY, "1.0")
    for requests in ([last], [good, bad, good, last], [bad, good, good, bad, last]):
        # The key and the model are then at hand, as the direct way needs.
        ok(api.post(path, content=BODY))
        statuses = [422 if each is bad else 200 for each in requests]
        assert exchange(sqlite_server, b"".join(requests)) == statuses

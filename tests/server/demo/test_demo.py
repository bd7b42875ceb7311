import json
import os
import re
import shutil
import subprocess

import pytest

from tests import servers
from tests.shortcuts import ok
from wscore.server.demo.loading import LOANS_FILE


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    server = servers.Server(tmp_path_factory.mktemp("demo") / "data", "--demo").start()
    yield server
    server.stop()


def test_the_printed_curl_line_works(demo):
    servers.require(shutil.which("curl"), "curl")
    (line,) = re.findall(r"^curl .*", demo.log.read_text(), re.MULTILINE)
    variables = os.environ | {"WSCORE_ADMIN_KEY": servers.ADMIN_KEY, "no_proxy": "*"}
    answer = subprocess.run(line, shell=True, env=variables, capture_output=True, check=True)
    assert json.loads(answer.stdout)["w"][0]["value"] == pytest.approx(-2.47743)


def test_a_restart_loads_nothing_again_and_scores_the_same(demo):
    def snapshot():
        answer = ok(demo.client.post("/v1/models/iris/score", json={"features": [6, 3, 5, 1.7]}))
        return answer["w"], [ok(demo.client.get(f"/v1/{kind}")) for kind in ("models", "datasets")]

    before = snapshot()
    demo.stop()
    demo.start()
    assert snapshot() == before


@pytest.mark.slow
def test_every_example_in_the_openapi_document_runs(demo):
    document = ok(demo.client.get("/openapi.json"))
    operations = [
        (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    failures = []
    for method, path, operation in operations:
        response = demo.client.request(method, **_request(demo, document, path, operation))
        if not response.is_success:
            failures.append(f"{method} {path}: {response.text}")
    assert len(operations) > 50 and not failures, "\n".join(failures)


def _request(demo, document, path, operation):
    """What the docs page sends when nothing is edited, with the demo's file chosen for uploads."""
    places = {"path": {}, "query": {}, "header": {}}
    for parameter in operation.get("parameters", []):
        if (value := _shown(parameter) or _shown(parameter["schema"])) is not None:
            places[parameter["in"]][parameter["name"]] = value
    request = {"url": path.format(**places["path"]), "params": places["query"]}
    content = operation.get("requestBody", {}).get("content", {})
    if "application/json" in content:
        return request | {"json": content["application/json"]["example"]}
    if form := content.get("multipart/form-data"):
        schema = document["components"]["schemas"][form["schema"]["$ref"].split("/")[-1]]
        fields = {name: _shown(field) for name, field in schema["properties"].items()}
        fields |= form.get("example", {})
        del fields["file"]
        assert None not in fields.values(), f"{path} would be sent the word 'string'"
        return request | {
            "data": fields,
            "files": {"file": (demo.data_dir / LOANS_FILE).open("rb")},
        }
    return request


def _shown(item):
    return item.get("example", item.get("examples", [item.get("default")])[0])

"""Behind nginx with TLS and a path prefix, configured as the manual says."""

import re
import ssl

import httpx
import pytest
from playwright.sync_api import expect

from tests import proxies
from tests.servers import ADMIN_KEY, ROOT
from tests.shortcuts import LOANS, ok
from wscore.server.demo.data import as_csv

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def api(sqlite_server, tmp_path_factory):
    (location,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.S)
    location = location.replace("127.0.0.1:8000", f"127.0.0.1:{sqlite_server.port}")
    with proxies.nginx(tmp_path_factory.mktemp("nginx"), location) as (url, certificate):
        yield httpx.Client(
            base_url=f"{url}/wscore/",
            headers={"Authorization": f"Bearer {ADMIN_KEY}"},
            verify=ssl.create_default_context(cafile=certificate),
            trust_env=False,
            timeout=90,
        )


def test_location_leads_back_through_the_proxy(api):
    rows = [{"x": x} for x in (1, 2, 3, 50, 51, 52)]
    for made in (
        api.post("v1/datasets", files={"file": ("a.csv", as_csv(LOANS * 50))}),
        api.post("v1/clusterings", json={"rows": rows, "method": "kmeans", "k": 2}),
    ):
        made_id, found = ok(made)["id"], api.get(made.url.join(made.headers["location"]))
        assert ok(found)["id"] == made_id


@pytest.mark.parametrize("path", ["docs/", "v1/keys/?limit=1"])
def test_a_redirect_stays_on_https_and_under_the_prefix(api, path):
    found = api.get(path, follow_redirects=True).raise_for_status()
    assert found.url == api.base_url.join("".join(path.rsplit("/", 1)))


def test_the_page_and_the_docs_work_in_a_browser(api, browser):
    base, answers = str(api.base_url), {}
    with browser.new_context(ignore_https_errors=True) as context:
        context.route(lambda url: not url.startswith("https://127.0.0.1:"), lambda r: r.abort())
        context.on("response", lambda answer: answers.update({answer.url: answer.status}))
        page = context.new_page()
        page.goto(base.rstrip("/"))
        page.locator("input[type=password]").fill(ADMIN_KEY)
        with page.expect_response(re.compile("/v1/models")):
            page.get_by_role("button", name="Sign in").click()

        page.goto(f"{base}docs")
        operation = page.locator(".opblock", has_text="/healthz")
        operation.locator(".opblock-summary-control").click()
        operation.locator(".try-out__btn").click()
        operation.locator("button.execute").click()
        expect(operation.locator(".live-responses-table")).to_contain_text('"ok"')
    assert answers.pop(base.rstrip("/")) == 301 and answers[f"{base}healthz"] == 200
    assert all(url.startswith(base) and status == 200 for url, status in answers.items()), answers

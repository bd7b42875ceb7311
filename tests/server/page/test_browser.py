"""The page and `/docs`, used in Chromium as a person would use them."""

import json
import os
import re
import shutil
import subprocess

from playwright.sync_api import expect

from tests import servers
from tests.shortcuts import bank_model, ok, score, unique
from wscore.server.decisions.scoring_routes import APPLICANT
from wscore.server.demo.data import as_csv, synthetic_loans

MARKUP = """<img src=x onerror=alert(1)><u>'$(false)" `id`"""
BAD, OWN = f"bad {MARKUP}", f"own {MARKUP}"


def sign_in(page, server, key=servers.ADMIN_KEY):
    page.goto(server.url)
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Sign in").click()


def upload(page, content, name="loans.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Upload a file").set_input_files(file)


def marked_up_loans():
    rows = synthetic_loans(400)
    for row in rows:
        row[MARKUP] = row.pop("housing").replace("own", OWN)
        row["outcome"] = row["outcome"].replace("bad", BAD)
    return as_csv(rows)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def assert_no_markup(page):
    assert page.locator("u, img[src=x]").count() == 0


def read_report(page):
    with page.context.expect_page() as opened:
        press(page, "Open report")
    report = opened.value
    expect(report.locator("figure svg").first).to_be_visible(timeout=90_000)
    expect(report.locator("body")).to_contain_text(MARKUP)
    assert_no_markup(report)
    assert report.evaluate("window.opener") is None
    report.close()


def test_from_a_file_to_a_report_a_decision_and_its_curl_line(page, sqlite_server):
    api = sqlite_server.client
    sign_in(page, sqlite_server)
    page.get_by_role("link", name="Train", exact=True).click()
    upload(page, marked_up_loans())
    training = page.locator("#training")
    training.get_by_label("Target").select_option("outcome", timeout=90_000)
    training.get_by_label("Class that defaults").select_option(BAD)
    training.get_by_label("Name").fill(MARKUP)
    training.get_by_role("checkbox", name="sex").uncheck()
    press(page, "Train")
    expect(page.locator("#trained h2")).to_have_text(MARKUP)
    read_report(page)

    page.get_by_role("link", name="Score an application").click()
    model = ok(api.get(f"/v1/models/{page.locator('[name=listed]').input_value()}"))
    assert "sex" not in [feature["name"] for feature in model["features"]]
    form = page.locator("#application")
    features = APPLICANT | {"debt_to_income": 58, "late_payments": 3, MARKUP: OWN}
    del features["housing"]
    features = {name: v for name, v in features.items() if form.get_by_label(name).count()}
    for name, value in features.items():
        field = form.get_by_label(name, exact=True)
        field.select_option(value) if isinstance(value, str) else field.fill(str(value))

    debt = form.get_by_label("debt_to_income")
    debt.fill("5,8")
    press(page, "Score")
    expect(debt).to_have_accessible_description(re.compile("must be a number"))
    expect(debt).to_be_focused()
    debt.fill("58")
    press(page, "Score")
    expected, decision = score(api, model["id"], features), page.locator("#decision")
    expect(decision.locator("h2")).to_have_text("Outcome Decline")
    expect(debt).not_to_have_attribute("aria-invalid", "true")
    expect(decision).to_contain_text(expected["credit"]["reasons"][0]["text"])
    expect(decision).to_contain_text(f"{BAD} against good{expected['w'][0]['value']:.6g}")
    assert_no_markup(page)

    with page.expect_download() as download:
        press(page, "Export SQL")
    assert model["id"] in download.value.path().read_text()

    servers.require(shutil.which("curl"), "curl")
    variables = {"PATH": os.environ["PATH"], "WSCORE_KEY": servers.ADMIN_KEY}
    line = page.locator("#curl pre").text_content()
    assert "own <img" in line
    answer = subprocess.run(["sh", "-c", line], env=variables, capture_output=True, check=True)
    assert json.loads(answer.stdout)["credit"] == expected["credit"]


def test_a_clustering_shows_its_progress_and_then_its_groups(page, sqlite_server):
    sign_in(page, sqlite_server)
    page.get_by_role("link", name="Cluster").click()
    upload(page, b"")
    expect(page.locator("#data").get_by_role("alert")).to_be_visible()
    upload(page, marked_up_loans())
    form = page.locator("#clustering")
    form.get_by_label("Column that names rows").select_option("id", timeout=90_000)
    form.get_by_label("Number of clusters").fill("3")
    # The job may be over in a moment, so the browser itself watches for the progress bar.
    page.evaluate("""() => new MutationObserver(() => {
        window.sawProgress ||= Boolean(document.querySelector("progress"));
    }).observe(document.body, { childList: true, subtree: true })""")
    press(page, "Start clustering")
    expect(page.locator("#clustered h2")).to_have_text("3 clusters", timeout=120_000)
    assert page.evaluate("window.sawProgress")
    expect(page.locator("#clustered img")).not_to_have_js_property("naturalWidth", 0)
    assert_no_markup(page)
    read_report(page)


def test_a_scoring_key_and_an_alias_are_enough_on_a_phone(page, sqlite_server):
    api, alias = sqlite_server.client, unique("bank")
    ok(api.put(f"/v1/aliases/{alias}", json={"model_id": bank_model(api)}))
    key = ok(api.post("/v1/keys", json={"name": "branch", "scopes": ["score"]}))["key"]
    page.set_viewport_size({"width": 360, "height": 700})
    sign_in(page, sqlite_server, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("key")
    sign_in(page, sqlite_server, key)
    page.get_by_label("Model alias or id").fill(alias)
    press(page, "Open")
    for position, value in enumerate("01054"):
        page.locator("#application input").nth(position).fill(value)
    press(page, "Score")
    expect(page.locator("#decision")).to_contain_text("high_risk against low_risk-2.47743")
    expect(page.get_by_role("link", name="Train", exact=True)).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0


def test_an_example_in_the_docs_runs_after_authorize(page, sqlite_server):
    page.goto(f"{sqlite_server.url}/docs")
    press(page, "Authorize")
    dialog = page.locator(".modal-ux")
    dialog.get_by_role("textbox").fill(servers.ADMIN_KEY)
    dialog.locator("button.authorize").click()
    dialog.locator("button.btn-done").click()
    operation = page.locator("#operations-Training-create_model_from_coefficients")
    operation.locator(".opblock-summary-control").click()
    press(page, "Try it out")
    press(page, "Execute")
    answer = operation.locator(".live-responses-table tbody")
    expect(answer.locator(".response-col_status")).to_have_text("201")
    expect(answer).to_contain_text("-0.98855")

"""The Score screen never shows a decision that is not about what it shows."""

import json
import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests import servers
from tests.server.page.support import (
    APPLICATION,
    assert_fits_a_phone,
    button,
    control,
    derive,
    download,
    fail_once,
    fill,
    follow,
    hold,
    key_for,
    lose_answer,
    press,
    promote,
    region,
    reload,
    short,
    sign_in,
    upload,
)
from tests.shortcuts import bank_model, ok, unique
from wscore.server.demo.data import as_csv, synthetic_loans

READINGS = {
    "45000": [45000],
    "45 000": [45000],
    "45\u00a0000,50 zł": [45000.5],
    "45'000": [45000],
    "$1,200.50": [1200.5],
    "1.200,50": [1200.5],
    "1.234.567": [1234567],
    "5,8": [5.8],
    ",5": [0.5],
    "0.125": [0.125],
    "1234.567": [1234.567],
    "−3": [-3],
    "1e3": [1000],
    "45.000": [45000, 45],
    "-1,500": [-1500, -1.5],
    "30.7%": [30.7, 0.307],
    **dict.fromkeys(["", ".", "45k", "4 5", "1,2,3", "12,34.5", "1e999", "0x10", "--1"], ()),
}


def recorded(api, reference):
    return ok(api.get("/v1/decisions", params={"reference": reference}))["items"]


def verdict(page):
    return region(page, "Decision").get_by_role("heading")


def test_numbers_are_read_as_people_type_them(page, sqlite_server):
    page.goto(sqlite_server.url)
    numbers = page.evaluate_handle("import('./page/core/numbers.js')")
    read = "(numbers, texts) => texts.map((text) => numbers.readings(text))"
    assert numbers.evaluate(read, list(READINGS)) == list(map(list, READINGS.values()))
    scales = "(numbers) => ['points', 'fraction'].map((scale) => numbers.readings('7%', scale))"
    assert numbers.evaluate(scales) == [[7], [0.07]]
    values = [45.125, 1.5, 45000, -2.001, 0.001, 1e-7, 1e21]
    again = "(n, values) => values.map((value) => n.readings(n.spelling(value)))"
    assert numbers.evaluate(again, values) == [[value] for value in values]


def test_an_unclear_amount_is_asked_about_and_nothing_is_recorded(page, sqlite_server, loans):
    api, reference = sqlite_server.client, unique("application")
    alias = promote(api, loans)
    sign_in(page, sqlite_server, f"score/{alias}")
    fill(page, APPLICATION | {"Loan amount": "45.000", "Age": "71", "Reference": reference})
    press(page, "Score")
    amount, age = control(page, "Loan amount"), control(page, "Age")
    expect(amount).to_be_focused()
    expect(amount).to_have_accessible_description(re.compile(r"Which is it\? 45\s000 ?45$"))
    expect(age).to_have_accessible_description(re.compile("Training saw only 20 to 69"))
    assert recorded(api, reference) == []

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(amount).to_have_accessible_description(re.compile(r"Read as 45\s000"))
    age.fill("35")
    page.keyboard.press("Enter")
    expect(verdict(page)).to_have_text("Decline")
    expect(region(page, "Decision")).to_contain_text(f"Loans {short(loans)}, live as {alias}")
    (decision,) = recorded(api, reference)
    assert decision["request"]["features"]["loan_amount"] == 45000
    assert_fits_a_phone(page)

    amount.fill("4500")
    expect(region(page, "Decision")).to_be_hidden()


@pytest.mark.slow
def test_a_late_answer_never_shows_under_another_model(page, sqlite_server, loans):
    api = sqlite_server.client
    lenient = derive(api, loans, "Lenient", 0.9, 0.9)
    sign_in(page, sqlite_server, f"score/{loans}")
    fill(page, APPLICATION)
    scoring = hold(page, "**/score")
    press(page, "Score")
    expect(button(page, "Score")).to_have_attribute("aria-disabled", "true")
    expect(control(page, "Age")).to_be_disabled()

    schema = hold(page, "**/schema")
    fill(page, {"Model": lenient})
    expect(button(page, "Score")).to_be_hidden()
    scoring().continue_()
    schema().continue_()
    expect(control(page, "Loan amount")).to_have_value("45000")
    expect(region(page, "Decision")).to_be_hidden()
    press(page, "Score")
    expect(verdict(page)).to_have_text("Approve")
    expect(region(page, "Decision")).to_contain_text(f"Lenient {short(lenient)}")


@pytest.mark.slow
def test_a_decision_names_the_model_that_an_alias_has_moved_to(page, sqlite_server, loans):
    api = sqlite_server.client
    alias, lenient = promote(api, loans), derive(api, loans, "Lenient", 0.9, 0.9)
    sign_in(page, sqlite_server, f"score/{alias}")
    fill(page, APPLICATION)
    promote(api, lenient, alias)
    press(page, "Score")
    expect(region(page, "Decision")).to_contain_text(f"Lenient {short(lenient)}")
    expect(control(page, "Model").locator(":checked")).to_contain_text(short(lenient))


@pytest.mark.slow
def test_failures_are_shown_and_retries_record_one_decision(page, sqlite_server, loans):
    api, reference = sqlite_server.client, unique("application")
    page.clock.install()
    fail_once(page, "**/schema")
    sign_in(page, sqlite_server, f"score/{loans}")
    press(page, "Try again")
    fill(page, APPLICATION | {"Reference": reference})
    for trouble, message in [(fail_once, "error 502"), (lose_answer, "cannot be reached")]:
        trouble(page, "**/score")
        press(page, "Score")
        expect(page.get_by_role("alert")).to_contain_text(message)
    assert len(recorded(api, reference)) == 1

    hold(page, "**/score")
    press(page, "Score")
    press(page, "Stop waiting")
    expect(page.get_by_role("alert")).to_contain_text("You stopped waiting")
    hung = hold(page, "**/score")
    press(page, "Score")
    hung()
    page.clock.fast_forward(31_000)
    expect(page.get_by_role("alert")).to_contain_text("did not answer in 30 seconds")

    button(page, "Score").dblclick()
    expect(verdict(page)).to_have_text("Decline")
    assert len(recorded(api, reference)) == 1

    press(page, "New application")
    expect(control(page, "Age")).to_have_value("")
    fill(page, APPLICATION | {"Reference": reference})
    press(page, "Score")
    expect(verdict(page)).to_have_text("Decline")
    assert len(recorded(api, reference)) == 2


@pytest.mark.slow
def test_a_live_model_is_chosen_before_a_newer_one(page, sqlite_server, loans):
    api = sqlite_server.client
    alias = promote(api, loans)
    twins = [derive(api, loans, "Twin", 0.2, 0.2) for _ in range(2)]
    sign_in(page, sqlite_server)
    expect(button(page, "Score")).to_be_visible()
    chooser = control(page, "Model")
    assert api.get(f"/v1/aliases/{chooser.input_value()}").is_success
    expect(chooser.locator(f"[value={alias}]")).to_have_text(f"{alias}: Loans {short(loans)}")
    assert len({chooser.locator(f"[value='{twin}']").inner_text() for twin in twins}) == 2


@pytest.mark.slow
def test_a_scoring_key_works_by_keyboard_until_it_is_revoked(page, sqlite_server):
    api = sqlite_server.client
    alias = promote(api, bank_model(api))
    key = key_for(api, "score", aliases=[alias])
    sign_in(page, sqlite_server, key="wrong")
    expect(page.get_by_role("alert")).to_contain_text("does not know this key")
    sign_in(page, sqlite_server, key=key["key"])
    expect(page.get_by_role("navigation", name="Screens").get_by_role("link")).to_have_text("Score")
    expect(button(page, "Score")).to_be_visible()
    # Past the model and the two tabs.
    for key_name in ["Tab"] * 3 + [name for digit in "01054" for name in ("Tab", digit)]:
        page.keyboard.press(key_name)
    page.keyboard.press("Enter")
    expect(region(page, "Decision")).to_contain_text("high_risk against low_risk-2.47743")
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0

    servers.require(shutil.which("curl"), "curl")
    variables = {"PATH": os.environ["PATH"], "WSCORE_KEY": key["key"]}
    line = page.locator("pre").text_content()
    answer = subprocess.run(["sh", "-c", line], env=variables, capture_output=True, check=True)
    assert json.loads(answer.stdout)["w"][0]["value"] == pytest.approx(-2.47743)

    api.delete(f"/v1/keys/{key['id']}").raise_for_status()
    press(page, "Score")
    expect(page.get_by_role("alert")).to_contain_text("was revoked")


@pytest.mark.slow
def test_a_scored_file_is_found_again_and_gives_way_to_the_next(page, sqlite_server, loans):
    rows = synthetic_loans(30, seed=2)
    rows[0]["income"] = "plenty"
    api = sqlite_server.client
    model = derive(api, loans, "Loans", 0.1, 0.3)
    sign_in(page, sqlite_server, f"score/{model}")
    follow(page, "A file")
    upload(page, as_csv(rows), "march.csv", "File")
    press(page, "Score the file")
    result = page.get_by_text(f"30 rows, scored by Loans {short(model)}")
    expect(result).to_be_visible()
    expect(page.get_by_text("1 row could not be scored")).to_be_visible()
    assert_fits_a_phone(page)
    press(page, "Score the file")
    expect(button(page, "Score the file")).to_be_enabled()
    expect(result).to_be_visible()
    assert len(ok(api.get("/v1/decisions", params={"model": model}))["items"]) == 1

    reload(page)
    name, text = download(page, "Download as CSV")
    assert name.startswith("march-") and len(text.splitlines()) == 31
    upload(page, as_csv(rows), "april.csv", "File")
    expect(result).to_be_hidden()

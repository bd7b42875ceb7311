"""An analyst's work on a model: its report, bins, cut-offs and life under an alias."""

import re

import pytest
from playwright.sync_api import expect

from tests.server.page.support import (
    APPLICATION,
    assert_fits_a_phone,
    button,
    control,
    derive,
    download,
    enter_key,
    fill,
    follow,
    hold,
    key_for,
    press,
    promote,
    region,
    short,
    shown_id,
    sign_in,
)
from tests.shortcuts import bank_model, ok, score, unique
from wscore.server.scoring.routes import APPLICANT

pytestmark = pytest.mark.slow


def figure(page, label):
    text = page.locator("dt", has_text=re.compile(f"^{label}$")).locator("+ dd").inner_text()
    return float(text.removesuffix("%")) / 100


def new_model(page, api, old):
    expect(page.get_by_role("heading", level=1)).to_contain_text("#")
    expect(page.get_by_role("heading", level=1)).not_to_contain_text(short(old))
    return ok(api.get(f"/v1/models/{shown_id(page)}"))


def test_a_report_is_of_the_chosen_model_and_is_saved_and_reloaded(page, sqlite_server, loans):
    other = derive(sqlite_server.client, loans, "Other", 0.2, 0.2)
    page.goto(f"{sqlite_server.url}/#/models/{loans}")
    page.get_by_label("Stay signed in").check()
    enter_key(page)
    late = hold(page, "**/report")
    follow(page, "Report")
    late()
    follow(page, "Models")
    follow(page, f"Other {short(other)}")
    follow(page, "Report")
    late().continue_()
    title = page.frame_locator("iframe").locator("h1")
    expect(title).to_have_text("Other")

    page.reload()
    expect(title).to_have_text("Other")
    name, saved = download(page, "Save report")
    assert name == f"Other-{other[-6:]}-report.html" and other in saved and "<svg" in saved
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_have_value("")
    assert page.evaluate("sessionStorage.length") == 0


def test_moving_the_cutoffs_foretells_the_new_models_rates(page, sqlite_server, loans):
    api = sqlite_server.client
    sign_in(page, sqlite_server, f"models/{loans}/cutoffs")
    expect(page.get_by_text("At this model's cut-offs")).to_be_visible()
    fill(page, {"Approve below, %": "8", "Decline above, %": "29,5"})
    page.get_by_role("slider", name="Decline above").press("ArrowRight")
    expect(control(page, "Decline above, %")).to_have_value("30")
    labels = ["Approved", "Referred", "Declined", "Bad rate of the approved"]
    foretold = [figure(page, label) for label in labels]
    assert_fits_a_phone(page)
    press(page, "Save as a new model")

    model = new_model(page, api, loans)
    assert (model["credit"]["approve_below"], model["credit"]["decline_above"]) == (0.08, 0.3)
    rates = ok(api.get(f"/v1/models/{model['id']}/analysis"))["credit"]["at_cutoffs"]
    names = ["approval_rate", "referral_rate", "decline_rate", "bad_rate"]
    assert foretold == pytest.approx([rates[name] for name in names], abs=0.015)


def test_corrected_bins_make_a_model_with_the_same_policy(page, sqlite_server, loans):
    api = sqlite_server.client
    old = derive(api, loans, "Strict", 0.05, 0.1)
    sign_in(page, sqlite_server, f"models/{old}/scorecard")
    expect(region(page, "Income")).to_contain_text("Information value")
    press(page, "Correct Income")
    expect(control(page, "Edges")).to_be_focused()
    fill(page, {"Edges": "3.000; 5000"})
    retrain = page.get_by_role("button", name="Train a new model")
    retrain.click()
    expect(control(page, "Edges")).to_have_accessible_description(re.compile("type 3000 or 3"))
    fill(page, {"Edges": "5 000; 3000"})
    press(page, "Correct Housing")
    fill(region(page, "Housing"), {"family": "1", "rent": "1", "own": "2"})
    assert_fits_a_phone(page)
    retrain.click()

    model = new_model(page, api, old)
    assert (model["credit"]["approve_below"], model["credit"]["protected"]) == (0.05, ["sex"])
    expect(region(page, "Income")).to_contain_text("3000 to under 5000")
    rows = ok(api.get(f"/v1/models/{model['id']}/scorecard"))["rows"]
    points = {row["bin"]: row["points"] for row in rows if row["feature"] == "housing"}
    assert points["family"] == points["rent"] < points["own"]


def test_a_rule_is_added_and_then_decides(page, sqlite_server, loans):
    sign_in(page, sqlite_server, f"models/{loans}/rules")
    press(page, "Add a rule")
    fill(page, {"When": "age", "Value": "40", "Then": "refer", "Reason that is given": "Young"})
    assert_fits_a_phone(page)
    press(page, "Save as a new model")
    new_model(page, sqlite_server.client, loans)
    expect(control(page, "Value")).to_have_value("40")
    follow(page, "Score with it")
    fill(page, APPLICATION | {"Loan amount": "5000", "Debt to income": "10"})
    press(page, "Score")
    expect(region(page, "Decision").get_by_role("heading")).to_have_text("Refer")
    expect(region(page, "Decision")).to_contain_text("Young")


def test_promotion_is_checked_and_can_be_rolled_back(page, sqlite_server, loans):
    api, alias = sqlite_server.client, unique("live")
    live = page.get_by_text("Live model:")
    promote(api, loans)
    sign_in(page, sqlite_server, f"models/{loans}/promote")
    fill(page, {"Alias": "A new alias…", "New alias": alias})
    press(page, "Promote")
    expect(live).to_contain_text(short(loans))

    bank = bank_model(api)
    page.goto(f"{sqlite_server.url}/#/models/{bank}/promote")
    fill(page, {"Alias": alias})
    press(page, "Promote")
    expect(page.get_by_role("alert")).to_contain_text("press “Promote all the same”")
    assert ok(api.get(f"/v1/aliases/{alias}"))["model_id"] == loans
    press(page, "Promote all the same")
    expect(live).to_contain_text(short(bank))
    press(page, "Roll back")
    expect(live).to_contain_text(short(loans))
    assert_fits_a_phone(page)

    follow(page, "Monitoring")
    expect(page.frame_locator("iframe").locator("h1")).to_be_visible()
    press(page, "Delete")
    follow(page, f"Unnamed {short(bank)}")
    expect(region(page, "Findings")).to_be_visible()
    press(page, "Delete")
    expect(region(page, "Every model")).not_to_contain_text(short(bank))
    assert [
        api.get(f"/v1/{each}").status_code for each in (f"aliases/{alias}", f"models/{bank}")
    ] == [404, 404]


@pytest.mark.parametrize("scope", ["score", "review", "train", "audit"])
def test_no_link_leads_a_key_to_what_it_may_not_do(page, sqlite_server, loans, scope):
    api = sqlite_server.client
    alias = promote(api, derive(api, loans, "Cautious", 0, 1))
    score(api, alias, APPLICANT)
    sign_in(page, sqlite_server, key=key_for(api, scope, aliases=[alias])["key"])
    expect(button(page, "Sign out")).to_be_visible()
    hrefs = "links => links.map((link) => link.hash)"
    seen, waiting, buttons = set(), {"#/"}, set()
    while waiting:
        seen.add(address := waiting.pop())
        page.goto(f"{sqlite_server.url}/{address}")
        page.wait_for_timeout(100)
        expect(page.locator(".waiting")).to_have_count(0)
        refusals = page.get_by_role("alert").or_(page.get_by_text("no such screen"))
        assert refusals.all_inner_texts() == [], address
        buttons |= set(page.get_by_role("button").all_inner_texts())
        waiting |= set(page.locator("a[href^='#/']").evaluate_all(hrefs)) - seen
    assert len(seen) > 3
    assert bool(buttons & {"Delete", "Roll back", "Promote", "Add a rule"}) == (scope == "train")
    assert ("Score" in buttons) == (scope == "score")
    assert ("Record the decision" in buttons) == (scope == "review")

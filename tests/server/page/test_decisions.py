"""An officer finds decisions and settles referrals."""

import pytest
from playwright.sync_api import expect

from tests.server.page.support import (
    MARKUP,
    assert_fits_a_phone,
    assert_no_markup,
    derive,
    fill,
    follow,
    key_for,
    lose_answer,
    press,
    region,
    short,
    sign_in,
    upload,
)
from tests.shortcuts import ok, score, unique
from wscore.server.demo.data import as_csv
from wscore.server.scoring.routes import APPLICANT

pytestmark = pytest.mark.slow


def test_a_referral_is_settled_once_even_if_the_answer_is_lost(page, sqlite_server, loans):
    api, reference = sqlite_server.client, unique("a") + MARKUP
    cautious = derive(api, loans, "Cautious", 0, 1)
    body = {"features": APPLICANT, "reference": reference}
    id_ = ok(api.post(f"/v1/models/{cautious}/score", json=body))["decision_id"]
    sign_in(page, sqlite_server, key=key_for(api, "review")["key"])
    expect(page.get_by_role("link", name=reference)).to_be_visible()
    assert_fits_a_phone(page)
    follow(page, reference)
    expect(region(page, "Decision")).to_contain_text(f"ReferBy Cautious {short(cautious)}")
    expect(region(page, "Application")).to_contain_text("Loan amount18 000")
    page.get_by_role("radio", name="Decline").check()
    fill(page, {"Why": MARKUP})
    lose_answer(page, "**/review")
    press(page, "Record the decision")
    expect(region(page, "Final decision").get_by_role("status")).to_have_text(f"Decline {MARKUP}")
    assert [review["outcome"] for review in ok(api.get(f"/v1/decisions/{id_}"))["reviews"]] == [
        "decline"
    ]
    assert_no_markup(page)
    assert_fits_a_phone(page)

    follow(page, "Decisions")
    expect(page.locator(".waiting")).to_have_count(0)
    expect(page.get_by_role("link", name=reference)).to_be_hidden()
    follow(page, "Settled referrals")
    expect(page.get_by_role("row", name=reference)).to_contain_text("Refer then Decline")


def test_an_officer_is_told_when_a_colleague_was_first(page, sqlite_server, loans):
    api = sqlite_server.client
    cautious = derive(api, loans, "Cautious", 0, 1)
    id_ = score(api, cautious, APPLICANT)["decision_id"]
    sign_in(page, sqlite_server, f"decisions/{id_}")
    page.get_by_role("radio", name="Decline").check()
    fill(page, {"Why": "No payslip"})
    ok(api.post(f"/v1/decisions/{id_}/review", json={"outcome": "approve", "reason": "Known"}))
    press(page, "Record the decision")
    expect(page.get_by_role("alert")).to_contain_text("Your decision was not recorded")
    expect(region(page, "Final decision").get_by_role("status")).to_have_text("Approve Known")


def test_a_row_of_a_file_is_found_and_given_an_outcome(page, sqlite_server, loans):
    api, references = sqlite_server.client, [unique("row"), unique("row")]
    rows = [
        APPLICANT | {"number": text, "age": age}
        for text, age in zip(references, (33, 44), strict=True)
    ]
    files, form = {"file": ("two.csv", as_csv(rows))}, {"reference_column": "number"}
    api.post(f"/v1/models/{loans}/score/file", files=files, data=form).raise_for_status()
    sign_in(page, sqlite_server, "decisions")
    fill(page, {"Find by reference": "nobody"})
    page.keyboard.press("Enter")
    expect(page.get_by_text("No decision has the reference “nobody”")).to_be_visible()
    fill(page, {"Find by reference": references[1]})
    page.keyboard.press("Enter")
    follow(page, references[1])
    expect(region(page, "Decision")).to_contain_text(f"ApproveBy Loans {short(loans)}")
    expect(region(page, "Application")).to_contain_text("Age44")

    follow(page, "Models")
    follow(page, "Record outcomes")
    upload(
        page, f"reference,status\n{references[0]},bad\nnobody,good\n".encode(), "late.csv", "File"
    )
    fill(page, {"Class column": "status"})
    press(page, "Record them")
    expect(region(page, "1 outcome recorded from late.csv")).to_contain_text("2nobody")

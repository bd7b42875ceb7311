"""From a file, as people save it, to a model."""

import io
import re

import pytest
import xlsxwriter
from playwright.sync_api import expect

from tests.server.page.support import (
    APPLICATION,
    MARKUP,
    assert_fits_a_phone,
    assert_no_markup,
    button,
    control,
    download,
    fail_once,
    fill,
    follow,
    hold,
    press,
    region,
    short,
    shown_id,
    sign_in,
    store_loans,
    unfold,
    upload,
)
from tests.shortcuts import ok
from wscore.server.demo.data import as_csv, synthetic_loans

pytestmark = pytest.mark.slow


def trained(page, api):
    expect(region(page, "Findings")).to_contain_text("AUC")
    return ok(api.get(f"/v1/models/{shown_id(page)}"))


def first_rows(page):
    return page.get_by_role("group", name="First rows")


def test_a_file_full_of_markup_becomes_a_model_a_report_and_a_decision(page, sqlite_server):
    rows = synthetic_loans(1000)
    for row in rows:
        row[MARKUP] = row.pop("housing").replace("own", f"own {MARKUP}")
        row["outcome"] = row["outcome"].replace("bad", f"bad {MARKUP}")
    sign_in(page, sqlite_server, "train")
    upload(page, as_csv(rows))
    fill(page, {"Column to predict": "outcome", "Name": MARKUP})
    page.get_by_role("radio", name="bad").check()
    page.get_by_role("group", name="Inputs").get_by_label("sex").uncheck()
    assert_no_markup(page)
    fail_once(page, "**/jobs/*")
    press(page, "Train")
    expect(page.get_by_text("the page keeps asking")).to_be_visible()
    model = trained(page, sqlite_server.client)
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP} {short(model['id'])}")
    expect(page.get_by_text("trained on loans.csv")).to_be_visible()
    assert model["id"] in download(page, "Export SQL")[1]

    follow(page, "Scorecard")
    expect(region(page, MARKUP)).to_contain_text(f"own {MARKUP}")
    assert_no_markup(page)
    follow(page, "Report")
    report = page.frame_locator("iframe")
    expect(report.locator("h1")).to_have_text(MARKUP)
    assert_no_markup(report)

    follow(page, "Score with it")
    expect(button(page, "Score")).to_be_visible()
    asked = {label: text for label, text in APPLICATION.items() if control(page, label).count()}
    fill(page, asked | {MARKUP: f"own {MARKUP}"})
    press(page, "Score")
    expect(region(page, "Decision")).to_contain_text(f"By {MARKUP}")
    assert_no_markup(page)


def test_the_form_guards_the_class_and_sends_the_policy(page, sqlite_server):
    api = sqlite_server.client
    sign_in(page, sqlite_server, f"train/{store_loans(api, 1000)}")
    fill(page, {"Column to predict": "outcome"})
    expect(page.get_by_role("checkbox", name="identifier")).not_to_be_checked()
    press(page, "Train")
    bad, good = page.get_by_role("radio", name="bad"), page.get_by_role("radio", name="good")
    expect(bad).to_be_focused()
    defaults = sum(row["outcome"] == "bad" for row in synthetic_loans(1000))
    expect(bad).to_have_accessible_name(re.compile(f"{defaults} rows, {defaults / 10}%"))
    good.check()
    expect(page.get_by_text("usually the rarer class")).to_be_visible()
    bad.check()

    unfold(page, "Lending policy")
    page.get_by_role("group", name="Protected fields").get_by_label("sex").check()
    fill(page, {"Approving a bad loan": "4,5", "Approve below, %": "7", "Decline above, %": "30%"})
    unfold(page, "Method and priors")
    fill(page, {"Priors": "own", "Prior of bad, %": "30", "Prior of good, %": "60"})
    assert_fits_a_phone(page)
    unfold(page, "Method and priors")
    press(page, "Train")
    page.get_by_role("alert").get_by_role("button", name="Priors").click()
    expect(control(page, "Priors")).to_be_focused()
    fill(page, {"Prior of good, %": "70"})
    press(page, "Train")

    model = trained(page, api)
    credit = model["credit"]
    assert model["priors"] == pytest.approx({"bad": 0.3, "good": 0.7})
    assert (credit["approve_below"], credit["decline_above"]) == (0.07, 0.3)
    assert (credit["costs"]["approve_bad"], credit["costs"]["refuse_good"]) == (4.5, 1)
    assert (credit["bad_class"], credit["protected"]) == ("bad", ["sex"])
    assert "id" not in [feature["name"] for feature in model["features"]]


def test_nothing_of_one_dataset_stays_for_the_next(page, sqlite_server):
    api = sqlite_server.client
    first, second = store_loans(api, 50, "first.csv"), store_loans(api, 60, "second.csv")
    sign_in(page, sqlite_server, f"train/{first}")
    fill(page, {"Column to predict": "outcome", "Name": "Of the first"})
    loading = hold(page, f"**/datasets/{second}")
    fill(page, {"Or choose a stored dataset": second})
    expect(button(page, "Train")).to_be_hidden()
    expect(button(page, "Download as CSV")).to_be_hidden()
    loading().continue_()
    expect(control(page, "Name")).to_have_value("")
    assert len(download(page, "Download as CSV")[1].splitlines()) == 61

    press(page, "Delete dataset")
    expect(control(page, "Or choose a stored dataset")).not_to_contain_text(short(second))
    assert api.get(f"/v1/datasets/{second}").status_code == 404


def test_a_polish_file_is_read_by_following_the_message(page, sqlite_server):
    text = "Dochód;Miasto;Spłata\n1 200,50;Łódź;zły\nbrak;Kraków;dobry\n3 400,00;Łódź;dobry\n"
    sign_in(page, sqlite_server, "train")
    upload(page, text.encode("windows-1250"), "wnioski.csv")
    alert = page.get_by_role("alert")
    expect(alert).not_to_contain_text("read.")
    alert.get_by_role("button", name="Text encoding").click()
    expect(control(page, "Text encoding")).to_be_focused()
    fill(page, {"Text encoding": "windows-1250", "Gap codes": "brak"})
    press(page, "Read it again")
    expect(first_rows(page)).to_contain_text("1200.5Łódźzły")
    assert_fits_a_phone(page)


def test_another_sheet_and_header_row_replace_the_first_reading(page, sqlite_server):
    clients = [[30, 2], [41, 9], [25, 4]]
    sheets = {
        "2023": [["age 2023", "debt"], *clients * 3],
        "2024": [["Client", "Loan"], ["age 2024", "debt"], *clients],
    }
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    sign_in(page, sqlite_server, "train")
    upload(page, saved.getvalue(), "years.xlsx")
    expect(first_rows(page)).to_contain_text("age 2023")
    misread = shown_id(page)
    unfold(page, "How years.xlsx is read")
    control(page, "Sheet").select_option("2024")
    fill(page, {"Header row": "2"})
    press(page, "Read it again")
    expect(first_rows(page).get_by_role("columnheader")).to_have_text(["age 2024", "debt"])
    assert sqlite_server.client.get(f"/v1/datasets/{misread}").status_code == 404

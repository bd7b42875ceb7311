"""Users' names stay text, and numbers are printed as they should be."""

import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

import wscore
from tests.reports.support import MARKUP, blobs, clustered, fetch
from tests.servers import ADMIN_KEY, require
from tests.shortcuts import ok
from wscore.reports import text

ACTIVE = {"script", "img"}
# The words of ordinary length, in any table's heading, that take more than one line.
BROKEN_WORDS = """() => [...document.querySelectorAll("th")].flatMap(({firstChild: text}) =>
  [...(text?.data ?? "").matchAll(/[\\p{L}_]+/gu)].filter(word => {
    const range = document.createRange();
    range.setStart(text, word.index);
    range.setEnd(text, word.index + word[0].length);
    return word[0].length < 22 && range.getClientRects().length > 1;
  }).map(word => word[0]))"""


@contextmanager
def printed_page(**options):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    chromium = require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        # The 180 mm between the margins.
        page = browser.new_page(viewport={"width": 680, "height": 1000}, **options)
        page.emulate_media(media="print")
        yield page


@pytest.fixture(scope="module")
def model(sqlite_api):
    rows = blobs(200, MARKUP, MARKUP[:2], spread=0.6)
    rows = [row | {"<img>": MARKUP[index % 3]} for index, row in enumerate(rows)]
    options = {"name": "</title><script>", "bad_class": MARKUP[0], "protected": ["<img>"]}
    body = {"rows": rows, "target": "y", "encoding": "plain", "folds": 2, **options}
    return "/v1/models/" + ok(sqlite_api.post("/v1/models", json=body))["id"]


def test_markup_stays_text_in_a_models_report_and_charts(sqlite_api, model):
    for part in ("report", "charts/importance.svg"):
        page = fetch(sqlite_api, f"{model}/{part}")
        assert set(MARKUP) <= set(page.texts)
        assert not ACTIVE & {tag for tag, _ in page.tags}


def test_markup_and_controls_stay_text_in_a_clusterings_report_and_charts(sqlite_api):
    rows = blobs(12, MARKUP, [*MARKUP, "bell\x07\x9b\uffff\u202e", "two\nlines"])
    path = clustered(sqlite_api, rows, method="hierarchical", label="y", name=MARKUP[0], k=2)
    for part in ("report", "charts/dendrogram.svg"):
        page = fetch(sqlite_api, f"{path}/{part}")
        assert {*MARKUP, "bell" + "\ufffd" * 3, "two lines"} <= set(page.texts)
        assert not ACTIVE & {tag for tag, _ in page.tags} and "\x07" not in page.text
    chart = ElementTree.fromstring(sqlite_api.get(f"{path}/charts/dendrogram.svg").content)
    assert "two lines" in chart.itertext()


def test_a_browser_shows_the_report_under_its_policy_and_within_a4(sqlite_server, model):
    with printed_page(extra_http_headers={"Authorization": f"Bearer {ADMIN_KEY}"}) as page:
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        response = page.goto(f"{sqlite_server.url}{model}/report")
        assert "unsafe" not in response.headers["content-security-policy"]
        assert page.inner_text("h1") == "</title><script>"
        assert page.evaluate("getComputedStyle(document.body).color") == "rgb(28, 39, 51)"
        assert page.evaluate("document.documentElement.scrollWidth") <= 680
        assert (complaints, requests) == ([], [response.url])


def test_long_names_stay_apart_and_printed_headings_keep_their_words_whole(tmp_path):
    months = [f"Total balance of every account in month {n} before the application" for n in "123"]
    names = [*months, *(f"Kreditwürdigkeit_{n}" for n in range(7)), "x" * 150]
    rows = blobs(200, names, ["a", "b"], spread=0.6)
    (file := tmp_path / "report.html").write_text(wscore.train(rows, "y", folds=2).report())
    with printed_page() as page:
        page.goto(file.as_uri())
        labels = page.locator("svg:has(title:text('Feature importance')) text").all_text_contents()
        assert len({label for label in labels if label.startswith("Total")}) == 3
        assert page.evaluate(BROKEN_WORDS) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 680


def test_control_characters_are_made_visible():
    assert text.printable("a\x00\x1b\tb") == "a\ufffd\ufffd b"


def test_long_names_keep_both_ends():
    assert text.shortened("a" * 50 + " gross", 21) == "aaaaaaaaaaaaaa… gross"
    assert text.shortened("收" * 30 + "入", 12) == "收收收收…入"
    assert text.shortened("zażółć", 6) == "zażółć"


@pytest.mark.parametrize(
    ("write", "number", "written"),
    [
        (text.number, -0.0001, "0.000"),
        (text.number, -1234.5, "−1,234.500"),
        (text.number, 1234, "1,234"),
        (text.number, 1e100, "1.000e+100"),
        (text.measure, 1234567.8, "1,234,568"),
        (text.measure, -1.5e-9, "−1.5e−09"),
        (text.aligned, 2.5, "2.5000"),
        (text.p_value, 1e-9, "< 0.001"),
        (text.percent, None, "–"),
    ],
)
def test_numbers(write, number, written):
    assert write(number) == written

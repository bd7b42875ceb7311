"""Clusterings are started, found again, cancelled and deleted."""

import pytest
from playwright.sync_api import expect

from tests.server.page.support import (
    assert_fits_a_phone,
    control,
    download,
    fail_once,
    fill,
    follow,
    press,
    region,
    reload,
    short,
    shown_id,
    sign_in,
    store_loans,
    unfold,
    upload,
)
from tests.shortcuts import ok
from wscore.server.demo.data import CARS

pytestmark = pytest.mark.slow

# The drawing's text size, scaled by the width at which the page shows it.
TEXT_PIXELS = """(image, drawing) => {
    const width = Number(/viewBox="0 0 ([\\d.]+)/.exec(drawing)[1]);
    const sizes = [...drawing.matchAll(/font-size="([\\d.]+)/g)].map((found) => Number(found[1]));
    return Math.min(...sizes) * image.width / width;
}"""


def test_a_tree_takes_its_options_names_its_rows_and_is_found_again(page, sqlite_server):
    api = sqlite_server.client
    sign_in(page, sqlite_server, "cluster")
    upload(page, CARS.read_bytes(), "cars.csv")
    fill(page, {"Method": "hierarchical", "Number of clusters": "3"})
    unfold(page, "Distance, scaling")
    fill(page, {"Linkage": "average", "Distance": "manhattan"})
    page.get_by_label("Standardise").uncheck()
    assert_fits_a_phone(page)
    press(page, "Start clustering")
    expect(region(page, "3 clusters")).to_be_visible()
    id_ = shown_id(page)
    chosen = {"linkage": "average", "metric": "manhattan", "standardize": False}
    assert chosen.items() <= ok(api.get(f"/v1/clusterings/{id_}"))["options"].items()

    drawing = api.get(f"/v1/clusterings/{id_}/charts/dendrogram.svg").text
    assert "Acura" in drawing
    chart = page.get_by_role("img", name="The tree of merges")
    expect(chart).not_to_have_js_property("naturalWidth", 0)
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert chart.evaluate(TEXT_PIXELS, drawing) >= 11
    assert_fits_a_phone(page)

    follow(page, "Change the options")
    expect(control(page, "Linkage")).to_have_value("average")
    reload(page)
    follow(page, f"cars.csv {short(id_)}")
    name, rows = download(page, "Download as CSV")
    assert name == f"cars-{id_[-6:]}-clusters.csv" and len(rows.splitlines()) == 23
    press(page, "Delete")
    expect(region(page, "Clusterings")).not_to_contain_text(short(id_))
    assert api.get(f"/v1/clusterings/{id_}").status_code == 404


def test_waiting_work_outlives_a_reload_and_a_failed_poll_and_is_cancelled(page, start_server):
    server = start_server(WSCORE_JOB_SLOTS="0")
    dataset = store_loans(server.client, 100)
    sign_in(page, server, f"cluster/{dataset}")
    press(page, "Start clustering")
    expect(page.get_by_text("waiting for its turn")).to_be_visible()
    reload(page)
    expect(page.get_by_text("waiting for its turn")).to_be_visible()
    fail_once(page, "**/clusterings/*")
    expect(page.get_by_text("the page keeps asking")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("Clustering was cancelled.")).to_be_visible()

    follow(page, "Train")
    fill(page, {"Or choose a stored dataset": dataset, "Column to predict": "housing"})
    press(page, "Train")
    expect(page.get_by_text("waiting for its turn")).to_be_visible()
    follow(page, "Models")
    expect(page.get_by_text("Training, started")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("Training was cancelled.")).to_be_visible()
    assert [job["status"] for job in ok(server.client.get("/v1/jobs"))["items"]] == 2 * [
        "cancelled"
    ]

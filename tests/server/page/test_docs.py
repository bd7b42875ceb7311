"""`/docs`, used in Chromium as a person would use it."""

import pytest
from playwright.sync_api import expect

from tests import servers
from tests.shortcuts import ok
from wscore.server.demo.loading import LOANS_FILE


@pytest.mark.slow
def test_every_example_runs_when_execute_is_pressed(page, start_server):
    server = start_server("--demo")
    paths = ok(server.client.get("/openapi.json"))["paths"]
    page.goto(f"{server.url}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    dialog = page.locator(".modal-ux")
    dialog.get_by_role("textbox").fill(servers.ADMIN_KEY)
    dialog.locator("button.authorize").click()
    dialog.locator("button.btn-done").click()

    operations = page.locator(".opblock")
    expect(operations).to_have_count(sum(map(len, paths.values())))
    failures = []
    for operation in operations.all():
        summary = operation.locator(".opblock-summary-control")
        summary.click()
        operation.locator(".try-out__btn").click()
        execute = operation.locator("button.execute")
        expect(execute).to_be_visible()
        if (picker := operation.locator("input[type=file]")).count():
            # A second file picker, for a field of text, would make this fail as ambiguous.
            picker.set_input_files(server.data_dir / LOANS_FILE)
        execute.click()
        answer = operation.locator(".live-responses-table tbody, .validation-errors")
        if not (shown := answer.inner_text(timeout=120_000).strip()).startswith("2"):
            failures.append(f"{operation.get_attribute('id')}: {shown[:400]}")
        summary.click()
    assert not failures, "\n".join(failures)

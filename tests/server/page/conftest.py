import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import servers
from tests.server.page.support import train_loans

# Keep Chromium itself off the network.
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    chromium = servers.require(shutil.which("chromium"), "Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser):
    """A tab that fails its test on a script error, a broken policy or a request off loopback."""
    faults = []

    def stop(route):
        faults.append(route.request.url)
        route.abort()

    def note_violation(message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            faults.append(message.text)

    context = browser.new_context()
    context.route(lambda url: not url.removeprefix("blob:").startswith("http://127.0.0.1:"), stop)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", note_violation)
    context.on("dialog", lambda dialog: dialog.accept())
    context.set_default_timeout(60_000)
    yield context.new_page()
    context.close()
    assert faults == []


@pytest.fixture(scope="session")
def loans(sqlite_api):
    """The id of a lending model, trained as the demo's is."""
    return train_loans(sqlite_api)

"""What a person does on the page, and a network that lets them down."""

from playwright.sync_api import expect

from tests import servers
from tests.shortcuts import ok, unique
from wscore.server.demo.data import as_csv, synthetic_loans

MARKUP = """<img src=x onerror=alert(1)><u>'$(false)" `id`"""
# The demo's loans decline this applicant.
APPLICATION = {
    "Age": "35",
    "Income": "3000",
    "Loan amount": "45000",
    "Debt to income": "30",
    "Years employed": "5",
    "Late payments": "0",
    "Housing": "rent",
    "Purpose": "car",
}


def sign_in(page, server, address="", key=servers.ADMIN_KEY):
    page.goto(f"{server.url}/#/{address}")
    enter_key(page, key)


def enter_key(page, key=servers.ADMIN_KEY):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def reload(page):
    page.reload()
    enter_key(page)


def key_for(api, *scopes, **limits):
    return ok(api.post("/v1/keys", json={"name": "page", "scopes": scopes} | limits))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def unfold(page, title):
    page.locator("summary", has_text=title).click()


def control(page, label):
    return page.get_by_label(label, exact=True).and_(page.locator("input, select"))


def fill(page, values):
    for label, value in values.items():
        found = control(page, label)
        is_list = found.evaluate("element => element.tagName") == "SELECT"
        found.select_option(value) if is_list else found.fill(value)


def upload(page, content, name="loans.csv", label="Upload a file"):
    control(page, label).set_input_files({"name": name, "mimeType": "", "buffer": content})


def download(page, name):
    with page.expect_download() as started:
        page.get_by_text(name, exact=True).click()
    return started.value.suggested_filename, started.value.path().read_text("utf-8-sig")


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def short(id_):
    return f"#{id_[-6:]}"


def shown_id(page):
    """The id in the address."""
    return next(part for part in page.url.split("/") if len(part) == 32)


def assert_fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360)
    page.set_viewport_size(size)


def assert_no_markup(page):
    expect(page.locator("u, img[src=x]")).to_have_count(0)


def hold(page, pattern):
    """Leave the next matching request unanswered. Returns a function that waits for its route."""
    held = []
    page.route(pattern, lambda route: route.fallback() if held else held.append(route))
    return lambda: servers.wait_until(lambda: page.wait_for_timeout(10) or held)[0]


def fail_once(page, pattern):
    """As a proxy answers while the service is away."""
    page.route(pattern, lambda route: route.fulfill(status=502, body="<h1>Bad</h1>"), times=1)


def lose_answer(page, pattern):
    """The next matching request arrives, but its answer does not."""
    page.route(pattern, lambda route: route.fetch() and route.abort(), times=1)


def store_loans(api, rows=3000, name="loans.csv"):
    return ok(api.post("/v1/datasets", files={"file": (name, as_csv(synthetic_loans(rows)))}))["id"]


def train_loans(api):
    options = {
        "name": "Loans",
        "dataset_id": store_loans(api),
        "target": "outcome",
        "bad_class": "bad",
        "ignore": ["id"],
        "protected": ["sex"],
        "costs": {"bad": {"good": 5}, "good": {"bad": 1}},
    }
    return ok(api.post("/v1/models", json=options))["id"]


def derive(api, model, name, approve, decline):
    body = {"name": name, "cutoffs": {"approve": approve, "decline": decline}}
    return ok(api.post(f"/v1/models/{model}/derive", json=body))["id"]


def promote(api, model, alias=None):
    alias = alias or unique("live")
    ok(api.put(f"/v1/aliases/{alias}", json={"model_id": model}))
    return alias

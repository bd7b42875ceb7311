from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from tests.server.decisions.portfolio import book, credit_model, credit_of, decide, erase, places
from tests.shortcuts import APPLICANTS, bank_model, ok, problem, score, slow_on_postgres, unique

APPROVAL = {"outcome": "approve", "reason": "The employer confirmed the income."}


def review(api, decision_id, **changes):
    return api.post(f"/v1/decisions/{decision_id}/review", json=APPROVAL | changes)


def every_page(api, **query):
    items, cursor = [], {}
    while cursor != {"cursor": None}:
        page = ok(api.get("/v1/referrals", params=query | cursor | {"limit": 4}))
        items, cursor = items + page["items"], {"cursor": page["next_cursor"]}
    return items


@slow_on_postgres
def test_referrals_of_every_kind_are_listed_until_an_officer_settles_them(server):
    api, officer, model = server.client, server.client_for("review"), credit_model(server.client)
    mine = {"model": model, "since": datetime.now(UTC).isoformat()}
    singles = [score(api, model, applicant) for applicant in APPLICANTS[:12]]
    referred = [n for n, each in enumerate(singles, 1) if each["credit"]["outcome"] == "refer"]
    assert 1 < len(referred) < 12
    # A refused row comes first, so that the scored rows' numbers differ from their places.
    rows = [book(1)[0] | {"housing": "tent"}, *book()]
    batch, file = (decide(api, model, way, rows) for way in ("columns", "csv"))
    expected = [(id_, n + 1) for id_ in (file, batch) for n in referred]
    expected += [(singles[n - 1]["decision_id"], None) for n in reversed(referred)]

    listed = every_page(officer, **mine)
    assert [(item["id"], item["row"]) for item in listed] == expected
    assert {credit_of(item)["outcome"] for item in listed} == {"refer"}
    assert listed[0]["reference"] == rows[referred[0]]["loan"]

    settled = [listed[0], listed[1], listed[len(referred)], listed[-2], listed[-1]]
    for item in settled:
        made = ok(review(officer, item["id"], row=item["row"], reviewer="Desk 4"))
        assert (made["model_outcome"], made["outcome"]) == ("refer", "approve")
        item |= {"reviews": [made], "open_referrals": 0}
    assert every_page(officer, status="settled", **mine) == settled
    assert every_page(officer, **mine) == [item for item in listed if item not in settled]
    whole = ok(api.get(f"/v1/decisions/{file}"))
    assert (whole["open_referrals"], len(whole["reviews"])) == (len(referred) - 2, 2)
    assert ok(api.post(f"/v1/decisions/{batch}/replay"))["identical"]

    for n in referred:
        erase(api, reference=rows[n]["loan"])
    assert {row for _, row in places(api, "/v1/referrals", **mine)} <= {None}
    assert ok(api.get(f"/v1/decisions/{file}"))["reviews"] == []


def test_of_two_officers_only_one_decides_unless_the_other_means_to_replace_it(api):
    decision_id = score(api, credit_model(api), APPLICANTS[0])["decision_id"]
    with ThreadPoolExecutor(2) as pool:
        tries = pool.map(lambda to: review(api, decision_id, outcome=to), ["approve", "decline"])
    won, lost = sorted(tries, key=lambda response: response.status_code)
    assert problem(lost, 409)["code"] == "already_reviewed"
    assert ok(review(api, decision_id, outcome=ok(won)["outcome"])) == ok(won)
    appeal = ok(review(api, decision_id, reason="On appeal.", replace=True))
    assert ok(api.get(f"/v1/decisions/{decision_id}"))["reviews"] == [appeal]
    (event,) = ok(api.get("/v1/events", params={"subject": decision_id}))["items"]
    assert event["action"] == "review.replace"
    assert event["details"] == {"row": 1, "previous_key_id": "admin"}


def test_a_promotion_leaves_an_aliases_referrals_on_its_list(api):
    alias, first = unique("loans"), credit_model(api)
    ok(api.put(f"/v1/aliases/{alias}", json={"model_id": first}))
    decision_id = decide(api, alias, "rows", book())
    waiting = [at for at in places(api, "/v1/referrals", model=alias) if at[0] == decision_id]
    second = ok(api.post(f"/v1/models/{first}/derive", json={"unseen": "refer"}))["id"]
    ok(api.put(f"/v1/aliases/{alias}", json={"model_id": second}))
    assert waiting and places(api, "/v1/referrals", model=alias) == waiting
    assert places(api, "/v1/referrals", model=second) == []


def test_a_review_needs_one_scored_applicant_and_a_reason(sqlite_api):
    rows = [book(1)[0] | {"housing": "tent"}, *book(1)]
    batch = decide(sqlite_api, credit_model(sqlite_api), "rows", rows)
    for wrong, field in [({}, "row"), ({"row": 3}, "row"), ({"row": 2, "reason": " "}, "reason")]:
        assert problem(review(sqlite_api, batch, **wrong), 422)["errors"][0]["field"] == field
    plain = score(sqlite_api, bank_model(sqlite_api), [0] * 5)["decision_id"]
    for refused in (review(sqlite_api, batch, row=1), review(sqlite_api, plain)):
        assert problem(refused, 409)["code"] == "no_outcome"

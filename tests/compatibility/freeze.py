"""Freezes what this version stores, for later ones to open: python -m tests.compatibility.freeze

Run it once for each release that changes a stored format, and never change an earlier folder.
The data is synthetic.
"""

import gzip
import json
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from tests.server.jobs.support import job, small_clustering
from tests.servers import Server, wscore
from tests.shortcuts import APPLICANTS, LOANS, loans_model, ok, score
from wscore.server.demo.data import as_csv
from wscore.version import __version__

MODELS = {
    "scorecard": {"bad_class": "bad", "encoding": "woe"},
    "quadratic": {"method": "quadratic", "features": ["age", "income"], "ignore": []},
    "policy": {
        "bad_class": "bad",
        "interactions": [["debt_to_income", "housing"]],
        "fields": {"late_payments": {"special": [3], "label": "Arrears"}},
        "rules": [{"feature": "age", "below": 30, "outcome": "refer", "text": "Under 30"}],
        "unseen": "refer",
    },
}


def fill(server, folder):
    api, answers = server.client, {}
    for alias, options in MODELS.items():
        ok(api.put(f"/v1/aliases/{alias}", json={"model_id": loans_model(api, **options)}))
        (folder / f"{alias}.json").write_bytes(api.get(f"/v1/models/{alias}/export").content)
        names = [feature["name"] for feature in ok(api.get(f"/v1/models/{alias}"))["features"]]
        asked = [{name: row[name] for name in names} for row in APPLICANTS[:5]]
        answers[alias] = [[features, score(api, alias, features)] for features in asked]
    applicants = {"file": ("applicants.csv", as_csv(APPLICANTS[:5]))}
    scored = api.post("/v1/models/scorecard/score/file", files=applicants).raise_for_status()
    dataset = ok(api.post("/v1/datasets", files={"file": ("loans.csv", as_csv(LOANS[:10]))}))["id"]
    clustering = job(server, small_clustering(api))["id"]
    pages = [
        f"/v1/decisions/{scored.headers['x-decision-id']}/rows",
        f"/v1/datasets/{dataset}/rows",
        f"/v1/clusterings/{clustering}/labels?format=csv",
    ]
    tables = {page: api.get(page).raise_for_status().text for page in pages}
    assigned = ok(api.post(f"/v1/clusterings/{clustering}/assign", json={"features": {"x": 2}}))
    return {
        "answers": answers,
        "tables": tables,
        "clustering": clustering,
        "cluster_of_2": assigned["cluster"],
    }


def fill_in_use(server):
    """Every kind of decision with outcomes, and a queued job of each kind."""
    api, loans = server.client, {"file": ("loans.csv", as_csv(LOANS[:200]))}
    model = loans_model(api, bad_class="bad", ignore=["id"], protected=["sex"])
    path = f"/v1/models/{model}"
    table, arrow = pa.Table.from_pylist(APPLICANTS), pa.BufferOutputStream()
    with pa.ipc.new_stream(arrow, table.schema) as writer:
        writer.write_table(table)
    # Long enough for its numbers to be stored in 32 bits.
    columns = pa.Table.from_pylist(APPLICANTS * 2).to_pydict()
    with_bad_row = [*APPLICANTS, APPLICANTS[0] | {"housing": "boat"}]
    answers = [
        api.post(f"{path}/score", json={"features": APPLICANTS[0], "reference": "one"}),
        api.post(f"{path}/score/batch", json={"rows": with_bad_row, "reference": "rows"}),
        api.post(f"{path}/score/batch", json={"columns": columns, "canonical": True}),
        api.post(f"{path}/score/batch", content=arrow.getvalue().to_pybytes()),
        api.post(f"{path}/score/file", files=loans, data={"reference": "file"}),
    ]
    ids = [answer.raise_for_status().headers["x-decision-id"] for answer in answers]
    outcomes = [{"reference": "one", "class": "good"}] + [
        {"decision_id": id_, "row": row, "class": LOANS[row - 1]["outcome"]}
        for id_ in ids[1:]
        for row in range(1, 31)
    ]
    ok(api.post("/v1/outcomes", json={"outcomes": outcomes}))
    pages = [*(f"/v1/decisions/{id_}" for id_ in ids), f"{path}/drift", f"{path}/performance"]

    as_job = {"Prefer": "respond-async"}
    training = {"target": "outcome", "options": json.dumps({"features": ["age", "income"]})}
    queued = {
        "training": ok(
            api.post("/v1/models/from-file", files=loans, data=training, headers=as_job)
        )["id"],
        "scoring": ok(api.post(f"{path}/score/file", files=loans, headers=as_job))["id"],
        "clustering": small_clustering(api),
    }
    return {"decisions": ids, "pages": {p: ok(api.get(p)) for p in pages}, "queued": queued}


def fill_odd_cells(server):
    """Decisions on cells that a later version may read another way, or refuse."""
    api, usual = server.client, APPLICANTS[:3]
    path = "/v1/models/" + loans_model(api, bad_class="bad", encoding="plain", protected=["age"])
    changes = [{"age": "abc"}, {"age": 1e200}, {"age": [1]}, {"income": "41"}, {"housing": "NA"}]
    rows = [*usual, *(usual[0] | change for change in changes)]
    table, arrow = pa.Table.from_pylist(usual), pa.BufferOutputStream()
    singles = {"age": ["abc"] * 3, "income": pa.array([3100.8, None, 4200.1], pa.float32())}
    with pa.ipc.new_stream(
        arrow, (table := pa.table(table.to_pydict() | singles)).schema
    ) as writer:
        writer.write_table(table)
    answers = [
        api.post(f"{path}/score", json={"features": usual[0] | {"housing": " RENT "}}),
        api.post(f"{path}/score/batch", json={"rows": rows}),
        api.post(f"{path}/score/batch", content=arrow.getvalue().to_pybytes()),
        api.post(
            f"{path}/score/file", files={"file": as_csv(rows)}, headers={"Idempotency-Key": "1"}
        ),
    ]
    ids = [answer.raise_for_status().headers["x-decision-id"] for answer in answers]
    return {
        "model": path,
        "responses": {id_: ok(api.get(f"/v1/decisions/{id_}"))["response"] for id_ in ids[:3]},
        "file": [ids[3], as_csv(rows).decode()],
        "applicants": ok(api.get(f"{path}/drift"))["applicants"],
    }


def fill_references(server):
    """Rows on record by their own references, one erased and one reviewed; a dataset's job."""
    api, loans = server.client, {"file": ("loans.csv", as_csv(LOANS[:60]))}
    ok(api.put("/v1/aliases/loans", json={"model_id": loans_model(api, **MODELS["policy"])}))
    path, by_id = "/v1/models/loans", {"reference_column": "id"}
    rows = [row | {"id": f"B-{number}"} for number, row in enumerate(APPLICANTS, 1)]
    answers = [
        api.post(f"{path}/score/batch", json={"rows": rows} | by_id),
        api.post(f"{path}/score/file", files=loans, data=by_id),
    ]
    ids = [answer.raise_for_status().headers["x-decision-id"] for answer in answers]
    assert api.post(f"{path}/score", json={"features": {}}).status_code == 422
    for reference in ("B-2", "000002"):
        ok(api.post("/v1/decisions/erase", json={"reference": reference}))
    ok(api.post("/v1/outcomes", json={"outcomes": [{"reference": "B-3", "class": "bad"}]}))
    review = {"row": 1, "outcome": "approve", "reason": "The income was confirmed."}
    ok(api.post(f"/v1/decisions/{ids[0]}/review", json=review))
    limits = {"aliases": ["loans"], "expires_at": "2100-01-01T00:00:00Z"}
    ok(api.post("/v1/keys", json={"name": "form", "scopes": ["score"]} | limits))
    dataset = {"dataset_id": ok(api.post("/v1/datasets", files=loans))["id"]}
    queued = ok(api.post(f"{path}/score/dataset", json=dataset | by_id))["id"]

    before = f"before={datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    lists = [f"/v1/{name}" for name in ("decisions", "referrals", "events")]
    pages = [f"{page}?{before}" for page in (*lists, f"{path}/drift", f"{path}/performance")]
    pages += [f"/v1/decisions?{before}&reference={name}" for name in ("B-2", "B-3", "000003")]
    pages += ["/v1/keys", *(f"/v1/decisions/{id_}" for id_ in ids)]
    return {"pages": {page: ok(api.get(page)) for page in pages}, "queued": queued}


def freeze(fill, database, expected, **settings):
    with tempfile.TemporaryDirectory() as scratch:
        server, backup = Server(Path(scratch, "data"), **settings).start(), Path(scratch, "backup")
        try:
            expected.write_text(json.dumps(fill(server)) + "\n")
        finally:
            server.stop()
        wscore(server.data_dir, "backup", backup).check_returncode()
        database.write_bytes(gzip.compress(backup.read_bytes(), mtime=0))


def main():
    (folder := Path(__file__).with_name(__version__)).mkdir()
    freeze(lambda server: fill(server, folder), folder / "database.gz", folder / "expected.json")
    freeze(fill_in_use, folder / "in_use.gz", folder / "in_use.json", WSCORE_JOB_SLOTS="0")
    freeze(fill_odd_cells, folder / "odd_cells.gz", folder / "odd_cells.json")
    references = (folder / "references.gz", folder / "references.json")
    freeze(fill_references, *references, WSCORE_JOB_SLOTS="0")


if __name__ == "__main__":
    main()

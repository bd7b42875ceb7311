"""What a key is refused on one route, it does not get on another."""

from tests.reports.support import clustered
from tests.shortcuts import bank_model, ok, problem

ROWS = [{"client": f"Kowalska-{x}", "x": x, "note": "secret"} for x in (1, 2, 3, 11, 12, 40)]


def test_a_clustering_shows_an_auditor_no_cell_of_its_rows(sqlite_server):
    analyst, auditor = map(sqlite_server.client_for, ("train", "audit"))
    path = clustered(analyst, ROWS, method="hierarchical", k=2, label="client", features=["x"])
    assert "secret" in analyst.get(f"{path}/labels?format=csv").text
    problem(auditor.get(f"{path}/labels?format=csv"), 403)
    assert "Kowalska" not in auditor.get(path).raise_for_status().text
    for part in ("labels", "labels?k=6", "tree", "report", "charts/dendrogram.svg"):
        assert "Kowalska" in analyst.get(f"{path}/{part}").text
        assert "Kowalska" not in auditor.get(f"{path}/{part}").raise_for_status().text
    assert ok(auditor.get(f"{path}/labels"))["labels"] == [1, 1, 1, 1, 1, 2]


def test_a_job_s_error_is_worded_only_for_keys_that_may_read_its_rows(sqlite_server):
    form, analyst, auditor = map(sqlite_server.client_for, ("score", "train", "audit"))
    as_job = {"Prefer": "respond-async"}
    # With no header, the first applicant is taken for one.
    file = {"file": ("new.csv", b"Kowalska,5200\nNowak,4100\n")}
    scoring = form.post(f"/v1/models/{bank_model(analyst)}/score/file", files=file, headers=as_job)
    one_class = {"rows": [{"x": x, "y": "Kowalska"} for x in range(9)], "target": "y"}
    training = analyst.post("/v1/models", json=one_class, headers=as_job)
    for job, allowed, refused in [(scoring, auditor, analyst), (training, analyst, auditor)]:
        path = f"/v1/jobs/{ok(job)['id']}"
        error = ok(allowed.get(path, params={"wait": 80}))["error"]
        assert ok(refused.get(path))["error"]["code"] == error["code"]
        assert "Kowalska" not in refused.get(path).text
        assert error["detail"] in allowed.get("/v1/jobs").text
        assert error["detail"] not in refused.get("/v1/jobs").text

"""Freezes what this version stores, for later ones to open: python -m tests.compatibility.freeze

Run it once for each release that changes a stored format, and never change an earlier folder.
The data is synthetic.
"""

import gzip
import json
import tempfile
from pathlib import Path

from app import __version__
from app.demo.data import as_csv
from tests.jobs.support import job, small_clustering
from tests.servers import Server, wscore
from tests.shortcuts import APPLICANTS, LOANS, loans_model, ok, score

MODELS = {
    "scorecard": {"bad_class": "bad", "encoding": "woe"},
    "quadratic": {"method": "quadratic", "features": ["age", "income"], "ignore": []},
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


def main():
    (folder := Path(__file__).with_name(__version__)).mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        server, backup = Server(Path(scratch, "data")).start(), Path(scratch, "backup")
        try:
            expected = fill(server, folder)
        finally:
            server.stop()
        wscore(server.data_dir, "backup", backup).check_returncode()
        (folder / "database.gz").write_bytes(gzip.compress(backup.read_bytes(), mtime=0))
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()

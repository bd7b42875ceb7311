import io

import polars as pl

import wscore
from tests.reports.support import clustered
from tests.shortcuts import LOANS, ok
from wscore.server.demo.data import as_csv

OPTIONS = {"target": "outcome", "bad_class": "bad", "protected": ["sex"], "ignore": ["id"]}


def test_the_library_and_the_service_agree_and_a_model_moves_either_way(sqlite_api, tmp_path):
    (file := tmp_path / "loans.csv").write_bytes(as_csv(LOANS))

    def scored_by_service(model_id):
        path, upload = f"/v1/models/{model_id}/score/file", {"file": file.read_bytes()}
        answer = sqlite_api.post(path, files=upload, params={"format": "parquet"})
        return pl.read_parquet(io.BytesIO(answer.raise_for_status().content))

    here = wscore.train(LOANS, **OPTIONS)
    there = ok(sqlite_api.post("/v1/models", json={"rows": LOANS} | OPTIONS))["id"]
    expected = scored_by_service(there)
    assert here.score(file).equals(expected)

    here.save(saved := tmp_path / "model.json")
    imported = ok(sqlite_api.post("/v1/models/import", content=saved.read_bytes()))["id"]
    assert scored_by_service(imported).equals(expected)
    saved.write_bytes(sqlite_api.get(f"/v1/models/{there}/export").content)
    assert wscore.load(saved).score(file).equals(expected)


def test_they_cluster_alike(sqlite_api):
    options = {"method": "kmeans", "features": ["age", "income", "housing"], "k": 4}
    labels = ok(sqlite_api.get(clustered(sqlite_api, LOANS, **options) + "/labels"))["labels"]
    assert wscore.cluster(LOANS, **options).labels().tolist() == labels

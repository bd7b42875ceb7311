import io
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from tests.shortcuts import ok

CARS_FILE = Path(__file__).parents[2] / "data" / "cars.csv"
CARS = pl.read_csv(CARS_FILE)
BLOBS = make_blobs([60, 40, 30], centers=[[0, 0], [12, 0], [0, 12]], random_state=0)[0]


def rows_of(matrix):
    return [{"x": x, "y": y} for x, y in matrix.tolist()]


def submit(api, **request):
    answer = api.post("/v1/clusterings", json=request)
    assert answer.status_code == 202, answer.text
    return answer.headers["location"]


def finish(api, **request):
    url = submit(api, **request)
    job = api.get(url, params={"wait": 120}, timeout=130).json()
    assert (job["status"], job["progress"]) == ("succeeded", 1), job
    return url, job["result"]


def upload(api, content):
    return api.post("/v1/datasets", files={"file": ("data.csv", content)}).json()["id"]


def test_a_tree_outlives_its_dataset_and_goes_when_deleted(api):
    dataset_id = upload(api, CARS_FILE.read_bytes())
    options = {"linkage": "complete", "metric": "sqeuclidean", "standardize": False, "k": 3}
    url, result = finish(api, dataset_id=dataset_id, method="hierarchical", label="car", **options)
    assert api.delete(f"/v1/datasets/{dataset_id}").status_code == 204

    tree = api.get(f"{url}/tree").json()
    expected = hierarchy.linkage(CARS.drop("car").to_numpy(), "complete", "sqeuclidean")
    np.testing.assert_allclose(tree["linkage"], expected)
    assert tree["schedule"][0]["left"]["name"] == CARS["car"][int(expected[0, 0])]
    assert tree["schedule"][-1]["height"] == pytest.approx(52.91505, abs=1e-5)
    assert api.get(f"{url}/tree?last=2").json()["schedule"] == tree["schedule"][-2:]

    labels = api.get(f"{url}/labels").json()
    assert labels["sizes"] == result["sizes"] and labels["names"] == CARS["car"].to_list()
    assert api.get(f"{url}/labels?height=35").json() == labels
    recut = api.get(f"{url}/labels?k=6").json()["labels"]
    assert adjusted_rand_score(recut, hierarchy.fcluster(expected, 6, "maxclust")) == 1
    assert api.get(f"{url}/labels?k=23").json()["code"] == "too_many_clusters"
    download = pl.read_csv(io.BytesIO(api.get(f"{url}/labels?k=6&format=csv").content))
    assert download.equals(CARS.with_columns(cluster=pl.Series(recut)))

    listed = api.get("/v1/clusterings?status=succeeded").json()["items"]
    assert url.endswith(listed[0]["id"]) and listed[0]["method"] == "hierarchical"
    assert api.delete(url).status_code == 204
    assert {api.get(url + end).status_code for end in ("", "/labels", "/tree")} == {404}


def test_segments_are_stored_with_their_transform_profile_and_distances(sqlite_api):
    rows = [row | {"bad": index % 4 == 0} for index, row in enumerate(rows_of(np.exp(BLOBS)))]
    options = {"method": "kmeans", "k": 3, "transform": "log", "profile": ["bad"]}
    url, result = finish(sqlite_api, rows=rows, **options)
    assert result["sizes"] == [60, 40, 30] and len(result["profile"]["means"]) == 3
    assigned = ok(sqlite_api.post(f"{url}/assign/batch", json={"rows": rows}))
    assert assigned["labels"] == ok(sqlite_api.get(f"{url}/labels"))["labels"]
    scores = BLOBS / BLOBS.std(axis=0, ddof=1)
    distances = ok(sqlite_api.get(f"{url}/distances"))["distances"]
    np.testing.assert_allclose(distances, cdist(scores, scores), atol=1e-9)


def test_the_best_partition_of_the_cars(sqlite_api):
    url, result = finish(sqlite_api, rows=CARS.to_dicts(), method="kmeans", k=3, standardize=False)
    assert result["within_ss"] == pytest.approx(58.667221) and result["sizes"] == [18, 2, 2]
    assert "Took 'car' as the `label`" in result["notes"][0]
    assert sqlite_api.get(f"{url}/tree").json()["code"] == "no_tree"
    assert sqlite_api.get(f"{url}/labels?k=2").json()["code"] == "no_tree"
    again = {"method": "kmeans", "initial_centers": result["centers"], "standardize": False}
    assert finish(sqlite_api, rows=CARS.to_dicts(), **again)[1]["centers"] == result["centers"]


@pytest.mark.parametrize("method", ["kmeans", "hierarchical", "mixture", "density"])
def test_clients_join_the_cluster_that_they_lie_in(sqlite_api, method):
    url, result = finish(sqlite_api, rows=rows_of(BLOBS), method=method)
    assert (result["sizes"], result["real_groups"]) == ([60, 40, 30], True)
    standard = (result["centers"] - BLOBS.mean(axis=0)) / BLOBS.std(axis=0, ddof=1)
    np.testing.assert_allclose(result["standard_centers"], standard)

    labels = sqlite_api.get(f"{url}/labels").json()
    batch = ok(sqlite_api.post(f"{url}/assign/batch", json={"rows": rows_of(BLOBS)}))
    assert batch["labels"] == labels["labels"]
    if method == "mixture":
        np.testing.assert_allclose(batch["memberships"], labels["memberships"])
    for features in ({"Y": 0.2, "x": 11.8}, [11.8, 0.2]):
        answer = sqlite_api.post(f"{url}/assign", json={"features": features}).json()
        assert answer["cluster"] == 2 == np.argmin(answer["distances"]) + 1
    for features in ({"x": 1}, {"x": 1, "y": True}, {"x": 1, "y": 1, "z": 1}, [1], [1e99, 0]):
        assert sqlite_api.post(f"{url}/assign", json={"features": features}).status_code == 422


def test_noise_is_cluster_zero_and_is_left_out_of_training(sqlite_api):
    matrix = np.vstack([make_moons(300, noise=0.04, random_state=0)[0], [[9, 9]]])
    url, result = finish(sqlite_api, rows=rows_of(matrix), method="density", min_cluster_size=10)
    assert (result["sizes"], result["noise"]) == ([150, 150], 1)
    assert sqlite_api.post(f"{url}/assign", json={"features": [-3, -3]}).json()["cluster"] == 0

    dataset = sqlite_api.post(f"{url}/dataset").json()
    training = {"dataset_id": dataset["id"], "target": "cluster"}
    model = sqlite_api.post("/v1/models", json=training).json()
    assert model["classes"] == ["1", "2"] and dataset["columns"][-1]["missing"] == 1
    assert sqlite_api.post(f"{url}/dataset", json={"column": "X"}).status_code == 422


def test_a_score_key_assigns_rows_but_no_stored_dataset(sqlite_server):
    admin, front_end = sqlite_server.client, sqlite_server.client_for("score")
    url = finish(admin, rows=rows_of(BLOBS), method="kmeans", k=3)[0]
    stored = {"dataset_id": ok(admin.post(f"{url}/dataset"))["id"]}
    by_rows = ok(front_end.post(f"{url}/assign/batch", json={"rows": rows_of(BLOBS)}))
    assert ok(admin.post(f"{url}/assign/batch", json=stored)) == by_rows
    assert front_end.post(f"{url}/assign/batch", json=stored).status_code == 403


def test_categories_and_gaps_are_used_and_named(sqlite_api):
    regions, incomes = ["north", "South", "south", None], [1, 2, None, 9]
    rows = [{"region": r, "income": i} for r, i in zip(regions, incomes, strict=True)] * 3
    url, result = finish(sqlite_api, rows=rows, method="kmeans", k=1)
    expected = {"region=north": 0.25, "region=south": 0.5, "region=(missing)": 0.25, "income": 4}
    names = [name.lower() for name in result["features"]]
    assert dict(zip(names, result["centers"][0], strict=True)) == pytest.approx(expected)
    assert "3 gaps in 'income' are filled with the mean, 4" in result["notes"][1]
    refusal = sqlite_api.post(f"{url}/assign", json={"features": {"region": "west"}})
    assert refusal.status_code == 422 and "'north'" in refusal.text


def test_data_without_groups_says_so(sqlite_api):
    rows = rows_of(np.random.default_rng(0).normal(size=(200, 2)))
    result = finish(sqlite_api, rows=rows, method="kmeans")[1]
    assert (result["k"], result["real_groups"], len(result["evidence"])) == (1, False, 9)
    assert "no real groups" in result["notes"][0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 4}, "3 distinct rows"),
        ({"k": True}, "`k`"),
        ({"features": ["y"]}, "'y'"),
        ({"ignore": ["x"]}, "No column is left"),
        ({"metric": "cosine"}, "hierarchical"),
        ({"linkage": "single"}, "hierarchical"),
        ({"initial_centers": [[1, 2]]}, "needs 1 numbers"),
        ({"initial_centers": [[1]], "k": 2}, "`k` centres"),
        ({"method": "density", "k": 2}, "min_cluster_size"),
        ({"method": "hierarchical", "k": 2, "height": 1}, "not both"),
        ({"rows": [{"x": 1}]}, "at least 2 rows"),
        ({"rows": [{"a": c, "b": c, "x": 1} for c in "pqr"]}, "'a' has 3 distinct values"),
    ],
)
def test_a_request_that_cannot_work_is_refused_at_once(sqlite_api, options, cause):
    rows = [{"x": x} for x in (1, 1, 1, 5, 5, 5, 9, 9)]
    answer = sqlite_api.post("/v1/clusterings", json={"method": "kmeans", "rows": rows} | options)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


def test_a_job_too_large_for_memory_is_refused_with_a_way_out(sqlite_api):
    dataset_id = upload(sqlite_api, b"x\n" + b"1.5\n" * 900_000)
    request = {"dataset_id": dataset_id, "method": "hierarchical", "linkage": "average"}
    problem = sqlite_api.post("/v1/clusterings", json=request).json()
    assert (problem["status"], problem["code"]) == (413, "too_large_for_memory")
    assert "Send at most" in problem["detail"] and "ward" in problem["detail"]


def test_a_running_job_shows_progress_and_can_be_cancelled(sqlite_api):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(80_000, 16)).round(2))
    url = submit(
        sqlite_api, dataset_id=upload(sqlite_api, frame.write_csv()), method="hierarchical"
    )
    while (job := sqlite_api.get(url).json())["progress"] == 0 and job["error"] is None:
        time.sleep(0.05)
    assert (job["status"], job["result"]) == ("running", None)
    assert sqlite_api.post(f"{url}/cancel").json()["status"] == "cancelled"
    assert sqlite_api.get(f"{url}/labels").json()["code"] == "no_result"

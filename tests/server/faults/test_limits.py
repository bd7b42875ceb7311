"""Each stated limit, at it and one past it, on a server whose tasks may use 2 GiB."""

import gzip
import io
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import orjson
import polars as pl
import pytest

from tests.servers import Server
from tests.shortcuts import bank_model, ok, problem
from wscore import limits
from wscore.errors import TooLarge
from wscore.limits import MIB
from wscore.tabular import formats
from wscore.tabular.options import ReadOptions
from wscore.tabular.reading import read_table

pytestmark = pytest.mark.slow
JSON_MIB, UPLOAD_MIB = 32, 48


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    server = Server(
        tmp_path_factory.mktemp("limits") / "data",
        WSCORE_JOB_MEMORY_MIB="2048",
        WSCORE_MAX_JSON_MIB=str(JSON_MIB),
        WSCORE_MAX_UPLOAD_MIB=str(UPLOAD_MIB),
    ).start()
    yield server.client
    server.stop()


def padded(value, size):
    return orjson.dumps(value).ljust(size)


def noise(rows, columns):
    return pl.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)).astype(np.float32))


def as_file(frame):
    frame.write_parquet(file := io.BytesIO())
    return {"file": ("rows.parquet", file.getvalue())}


def train(api, frame, classes=2):
    labelled = frame.with_columns(y=pl.int_range(pl.len()) % classes)
    form = {"target": "y", "options": '{"folds": 2}'}
    return api.post("/v1/models/from-file", files=as_file(labelled), data=form)


def one_input(api):
    return f"/v1/models/{bank_model(api, coefficients={'x': 1e-100})}/score"


def single_body(api, size):
    return api.post(one_input(api), content=padded({"features": [1]}, size))


def batch_body(api, size):
    return api.post(f"{one_input(api)}/batch", content=padded({"columns": {"x": [1]}}, size))


def upload_body(api, size):
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\nx\n'
    tail = b"\r\n--edge--\r\n"
    rows = (b"1234567890123\n" * (size // 14))[: size - len(head) - len(tail)]
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    return api.post("/v1/datasets", content=head + rows + tail, headers=headers)


def columns(api, count):
    return api.post("/v1/datasets", files=as_file(noise(3, count)))


def classes(api, count):
    return train(api, noise(10 * count, 2), count)


def levels(api, count):
    return train(api, pl.DataFrame({"kind": [f"kind {row // 6}" for row in range(6 * count)]}))


def terms(api, count):
    """A column with gaps makes two terms, so this stays within the limit on columns."""
    gaps = pl.when(pl.int_range(pl.len()) % 7 > 0).then(pl.first())
    other_gaps = pl.when(pl.int_range(pl.len()) % 11 > 0).then(pl.last())
    return train(api, noise(3000, count - 2).with_columns(gaps, other_gaps))


def terms_with_many_classes(api, count):
    return train(api, noise(2000, count), limits.MAX_CLASSES)


def name_length(api, length):
    return api.post("/v1/keys", json={"name": "n" * length, "scopes": ["score"]})


def magnitude(api, exponent):
    return api.post(one_input(api), json={"features": [float(f"1e{exponent}")]})


def page_size(api, size):
    return api.get("/v1/jobs", params={"limit": size})


@pytest.mark.parametrize(
    "call, limit, refusal",
    [
        (single_body, limits.MAX_SINGLE_BODY_BYTES, 413),
        (batch_body, JSON_MIB * MIB, 413),
        (upload_body, UPLOAD_MIB * MIB, 413),
        (columns, limits.MAX_COLUMNS, 413),
        (classes, limits.MAX_CLASSES, 422),
        (levels, limits.MAX_LEVELS, 422),
        (terms, limits.MAX_TERMS, 422),
        (terms_with_many_classes, int((limits.MAX_MODEL_NUMBERS / limits.MAX_CLASSES) ** 0.5), 422),
        (name_length, limits.MAX_NAME_LENGTH, 422),
        (magnitude, 100, 422),
        (page_size, 1000, 422),
    ],
)
def test_at_the_limit_and_one_past_it(api, call, limit, refusal):
    ok(call(api, limit))
    assert problem(call(api, limit + 1), refusal)["code"] != "out_of_memory"


def test_the_largest_batch(api):
    model = ok(classes(api, limits.MAX_CLASSES))["id"]

    def batch(rows):
        body = {"columns": {"column_0": [0.5] * rows, "column_1": [1] * rows}}
        return api.post(f"/v1/models/{model}/score/batch", json=body)

    stated = problem(batch(100_000), 413)["detail"]
    most = int(stated.split("may have ")[1].split()[0].replace(",", ""))
    assert batch(most).is_success
    problem(batch(most + 1), 413)


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(api):
    bomb = gzip.compress(b"x\n") + gzip.compress(b"1\n" * (8 * MIB)) * 256
    refused = api.post("/v1/datasets", files={"file": ("a.csv.gz", bomb)})
    assert problem(refused, 413)["code"] != "out_of_memory"


def test_the_limit_on_rows_at_a_smaller_scale(monkeypatch, tmp_path):
    monkeypatch.setattr(formats, "MAX_ROWS", 1000)

    def read(rows):
        (path := tmp_path / "a.csv").write_text("x\n" + "1\n" * rows)
        return read_table(path, path.name, ReadOptions(), tmp_path)

    assert read(1000).row_count == 1000
    with pytest.raises(TooLarge):
        read(1001)


def test_the_longest_url(sqlite_server):
    def status(length):
        # httpx refuses such a URL itself.
        with closing(HTTPConnection("127.0.0.1", sqlite_server.client.base_url.port)) as connection:
            connection.request("GET", "/healthz?".ljust(length, "x"))
            return connection.getresponse().status

    assert (status((64 << 10) - 1), status(64 << 10)) == (200, 400)

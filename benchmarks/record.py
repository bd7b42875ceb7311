"""A synthetic book of a million loans on record, on both databases: [ROWS].

The model is the default credit model, with categories, gaps and reasons. There is no peer.
"""

import json
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.files import post
from benchmarks.harness import alternate, report, seconds, wscore
from tests.servers import postgres
from wscore.server.demo.data import synthetic_loans

CUTOFFS = {"approve": 0.1, "decline": 0.3}


def write_files(folder, rows):
    loans = pl.DataFrame(synthetic_loans(5_000, seed=1)).drop("id", "sex")
    loans.write_csv(folder / "training.csv")
    references = "L-" + pl.int_range(rows).shuffle(seed=0).cast(pl.String)
    book = loans.sample(rows, with_replacement=True, seed=0).with_columns(reference=references)
    book.drop("outcome").write_csv(folder / "book.csv")
    book.select("reference", pl.col("outcome").alias("class")).write_csv(folder / "outcomes.csv")


def run(server, database, folder):
    def show(work, *calls):
        middle = statistics.median(map(seconds, calls))
        print(f"| {work}, {database} | | {middle * 1000:,.0f} ms | | | |", flush=True)

    def get(path, **query):
        return server.client.get(f"/v1/{path}", params=query).raise_for_status().json()

    def erase(reference):
        answer = server.client.post("/v1/decisions/erase", json={"reference": reference})
        assert answer.json()["erased"] == 1

    options = json.dumps({"bad_class": "bad", "cutoffs": CUTOFFS})
    training = (server, "/v1/models/from-file", folder / "training.csv")
    model = json.loads(post(*training, target="outcome", options=options).read_bytes())["id"]
    score = partial(post, server, f"/v1/models/{model}/score/file", folder / "book.csv")
    by_row = partial(score, reference_column="reference")
    by_row()

    some = [f"L-{number}" for number in range(5)]
    show("Find a reference", *(partial(get, "decisions", reference=each) for each in some))
    (found,) = get("decisions", reference=some[0])["items"]
    show("Read its row", *[partial(get, f"decisions/{found['id']}", row=found["row"])] * 5)
    show("List 100 referrals", *[partial(get, "referrals")] * 5)
    show(
        "Post every outcome",
        partial(post, server, "/v1/outcomes/from-file", folder / "outcomes.csv"),
    )
    show("Erase a row", *(partial(erase, each) for each in some))
    times = alternate(partial(seconds, by_row), partial(seconds, score))
    report(f"Score with references, {database}", "wscore without", *times, target=1 / 1.5)


def main():
    with tempfile.TemporaryDirectory() as name, postgres() as cluster:
        write_files(folder := Path(name), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        with wscore() as server:
            run(server, "SQLite", folder)
        with wscore(WSCORE_DATABASE_URL=cluster.new_database()) as server:
            run(server, "Postgres", folder)


if __name__ == "__main__":
    main()

"""Sending traffic to a model, and asking how it went."""

import polars as pl
from sqlalchemy import update

from tests.model.loans import loans
from tests.shortcuts import ok, unique
from wscore.server.db.tables import decisions
from wscore.server.ids import first_id_at

ROWS, _ = loans(2000)
LIVE, _ = loans(1000, seed=1)
POORER, _ = loans(1000, seed=2, income_factor=0.6)


def get(api, path, **query):
    return ok(api.get(path, params=query))


def score_batch(api, model, rows):
    return ok(api.post(f"{model}/score/batch", json={"rows": rows}))


def score_file(api, model, rows):
    file = {"file": ("loans.csv", pl.DataFrame(rows).write_csv())}
    return api.post(f"{model}/score/file", files=file).raise_for_status().headers["x-decision-id"]


def score(api, model, applicant, **more):
    return ok(api.post(f"{model}/score", json={"features": applicant} | more))["decision_id"]


def id_of(model):
    return model.rpartition("/")[2]


def promote(api, model, alias=None):
    """The alias's path, as a model."""
    name = id_of(alias) if alias else unique("retail")
    ok(api.put(f"/v1/aliases/{name}", json={"model_id": id_of(model), "force": True}))
    return f"/v1/models/{name}"


def derive(api, model, **changes):
    return "/v1/models/" + ok(api.post(f"{model}/derive", json=changes))["id"]


def post_outcomes(api, decision_id, rows):
    outcomes = [
        {"decision_id": decision_id, "row": number, "class": row["status"]}
        for number, row in enumerate(rows, 1)
    ]
    ok(api.post("/v1/outcomes", json={"outcomes": outcomes}))


def backdate(server, decision_id, moment):
    """A decision's time is in its id. Returns the new one."""
    earlier = first_id_at(moment) + decision_id[14:]
    with server.database() as db:
        assert db.execute(update(decisions).filter_by(id=decision_id).values(id=earlier))
    return earlier

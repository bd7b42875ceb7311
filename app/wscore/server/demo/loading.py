"""Loads the demo through the public API, and remembers the ids that the OpenAPI examples use."""

import asyncio
import shlex
from pathlib import Path
from typing import Any

import httpx
import orjson
from starlette.types import Receive, Scope, Send

from wscore.server.db import key_values
from wscore.server.demo.data import BANK_FUNCTION, CARS, IRIS, as_csv, synthetic_loans
from wscore.server.keys.service import ADMIN_KEY_FILE, admin_key
from wscore.server.lifespan import running
from wscore.server.main import create_api
from wscore.server.scoring.routes import APPLICANT
from wscore.server.settings import Settings
from wscore.server.web.state import State

LOANS_FILE = "synthetic-loans.csv"
_LOAN_OPTIONS = {
    "target": "outcome",
    "bad_class": "bad",
    "ignore": ["id"],
    "protected": ["sex"],
    "costs": {"bad": {"good": 5}, "good": {"bad": 1}},
}
_IRIS_OPTIONS = '{"name": "Iris", "classes": ["virginica", "versicolor", "setosa"]}'


def load_demo(settings: Settings, url: str) -> None:
    loans = settings.data_dir / LOANS_FILE
    if not loans.exists():
        loans.write_bytes(as_csv(synthetic_loans()))
    asyncio.run(_load(settings))
    key_file = shlex.quote(str(settings.data_dir / ADMIN_KEY_FILE))
    key = "$WSCORE_ADMIN_KEY" if settings.admin_key else f"$(cat {key_file})"
    print(
        f"\nThe demo has the models `loans`, `iris` and `bank`, and a clustering of cars.\n\n"
        f"  Page       {url}/\n"
        f"  API docs   {url}/docs\n"
        f"  Admin key  in {'WSCORE_ADMIN_KEY' if settings.admin_key else key_file}\n"
        f"  Data file  {loans}\n\n"
        f'curl {url}/v1/models/bank/score -H "Authorization: Bearer {key}" '
        """-d '{"features": [0, 1, 0, 5, 4]}'\n""",
        flush=True,
    )


async def _load(settings: Settings) -> None:
    async with running(settings) as shared:
        state = shared["service"]
        if key_values.get(state.db, "demo_loaded"):
            return
        api = create_api(settings)

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            await api({**scope, "state": dict(shared)}, receive, send)

        print("Loading the demo; this happens once.", flush=True)
        headers = {"Authorization": f"Bearer {admin_key(settings)}"}
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://demo/v1") as client:
            client.headers.update(headers)
            await _Demo(state, client).fill()
        key_values.put(state.db, "demo_loaded", "yes")


class _Demo:
    def __init__(self, state: State, client: httpx.AsyncClient) -> None:
        self._state, self._client = state, client
        self._ids: dict[str, str] = orjson.loads(key_values.get(state.db, "demo") or "{}")

    async def fill(self) -> None:
        """A "spare" is there for the examples that delete."""
        make, point = self._make, self._point
        bank = await make("bank", "models/from-coefficients", json=BANK_FUNCTION | {"name": "Bank"})
        await point("bank", bank)
        await make(
            "spare-model", "models/from-coefficients", json=BANK_FUNCTION | {"name": "Spare"}
        )
        form = {"target": "species", "options": _IRIS_OPTIONS}
        iris = await make("iris", "models/from-file", files=_file(IRIS.name, IRIS), data=form)
        await point("iris", iris)

        loans = _file(LOANS_FILE, self._state.settings.data_dir / LOANS_FILE)
        training = _LOAN_OPTIONS | {"dataset_id": await make("dataset", "datasets", files=loans)}
        model = await make("model", "models", json=training | {"name": "Synthetic loans"})
        plain = training | {"name": "Synthetic loans, without bins", "encoding": "plain"}
        challenger = await make("challenger", "models", json=plain)
        await point("loans", model)
        await point("trial", model, challenger, example="name")
        await point("spare", bank, example="spare-name")

        newcomers = [
            {name: row[name] for name in APPLICANT} for row in synthetic_loans(500, seed=1)
        ]
        await make("batch", f"models/{model}/score/batch", json={"rows": newcomers})
        await make("decision", f"models/{model}/score", json={"features": APPLICANT})
        file = {"file": ("applicants.csv", as_csv(newcomers[:20]))}
        await make("file-decision", f"models/{model}/score/file", files=file)

        cars = await make("cars", "datasets", files=_file(CARS.name, CARS))
        await make("spare-dataset", "datasets", files=_file("spare.csv", CARS))
        tree = {"dataset_id": cars, "method": "hierarchical", "label": "car", "k": 3}
        self._ids["demo-job-id"] = await make(
            "clustering", "clusterings", json=tree | {"name": "Cars"}
        )
        for spare in ("spare-clustering", "spare-job"):
            await make(spare, "clusterings", json=tree | {"name": "Spare"})
        await make("spare-key", "keys", json={"name": "spare", "scopes": ["score"]})

    async def _make(self, name: str, path: str, **request: Any) -> str:
        """Each step is remembered, so that a start cut short resumes without making it twice."""
        if (example := f"demo-{name}-id") not in self._ids:
            answer = (await self._client.post(path, **request)).raise_for_status()
            self._remember(example, answer.headers.get("x-decision-id") or answer.json()["id"])
        return self._ids[example]

    async def _point(self, alias: str, *model_ids: str, example: str | None = None) -> None:
        # An alias of the user's own is left alone, and kept out of the examples that change one.
        if (await self._client.get(f"aliases/{alias}")).is_success:
            return
        for model_id in model_ids:
            promotion = {"model_id": model_id, "force": True}
            (await self._client.put(f"aliases/{alias}", json=promotion)).raise_for_status()
        if example:
            self._remember(f"demo-{example}-id", alias)

    def _remember(self, example: str, id_: str) -> None:
        self._ids[example] = id_
        key_values.put(self._state.db, "demo", orjson.dumps(self._ids).decode())


def _file(name: str, path: Path) -> dict[str, tuple[str, bytes]]:
    return {"file": (name, path.read_bytes())}

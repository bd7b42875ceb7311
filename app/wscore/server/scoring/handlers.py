"""Single and batch scoring requests, from the body to the committed record."""

import asyncio
from functools import cache

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from wscore.errors import Conflict, Invalid, NotFound, TooLarge
from wscore.limits import MIB
from wscore.model.texts import Texts
from wscore.parsing import validate
from wscore.server.models.scorer_cache import ScorerCache
from wscore.server.models.store import StoredScorer
from wscore.server.record import records
from wscore.server.record.records import Origin, Record
from wscore.server.scoring import batch, single
from wscore.server.scoring.recorder import Recorder
from wscore.server.scoring.schemas import BatchOptions
from wscore.server.web import bodies
from wscore.server.web.call import CallContext
from wscore.server.web.headers import header
from wscore.server.web.state import State

# A batch below both limits takes a few milliseconds, less than handing it to a child process.
_INLINE_BYTES = MIB
_INLINE_NUMBERS = 200_000


async def score_one(request: Request, model: str) -> Response:
    state: State = request.scope["state"]["service"]
    body = await bodies.read_small(request.scope, request.receive)
    origin = _origin(request, model, body)
    scorer = None
    try:
        applicant = single.read(scorer := await _scorers(request).scorer(model), body)
    except (Invalid, NotFound, Conflict) as problem:
        if first := await _first_answer(state, origin):
            return first
        if scorer:
            _recorder(request).refusals.add(scorer, origin, problem.errors)
        raise
    return _respond(await _recorder(request).singles.submit((applicant, origin), len(body)))


async def score_many(request: Request, model: str) -> Response:
    call = CallContext(request)
    state, accept = call.state, header(request.scope, b"accept") or ""
    # While applicants are being scored, a batch may hold the event loop for less time.
    share = 4 if state.is_scoring() else 1
    rest = bodies.blocks(request.scope, request.receive, state.settings.max_json_mib * MIB)
    start = await bodies.gather(rest, _INLINE_BYTES // share)
    options = validate(BatchOptions, _query_options(request, start))
    arrow = "arrow" in accept or (records.is_arrow(start) and "json" not in accept)
    if len(start) <= _INLINE_BYTES // share and not batch.may_be_compressed(start):
        if arrow or records.is_arrow(start):
            await asyncio.shield(_arrow_loading())
        await state.turns.take(call.caller.id)
        origin = _origin(request, model, start)
        try:
            scorer = await _scorers(request).scorer(model)
            if applicants := _read_if_small(scorer, start, options, _INLINE_NUMBERS // share):
                record, stored = batch.decide(scorer, start, applicants, origin, arrow=arrow)
                kept = await _recorder(request).batches.submit(stored, 2 * len(start))
                return _respond(record if kept is stored else kept)
        except (Invalid, NotFound, Conflict):
            if first := await _first_answer(state, origin):
                return first
            raise
    return await call.run_on_body(
        "wscore.server.scoring.tasks:score_batch",
        bodies.chained(start, rest),
        model=model,
        idempotency_key=header(request.scope, b"idempotency-key"),
        options=options.model_dump(),
        arrow=arrow,
    )


@cache
def _arrow_loading() -> asyncio.Future[None]:
    """On the event loop, it would hold up every other request for a fifth of a second."""
    return asyncio.ensure_future(asyncio.to_thread(_load_arrow))


def _load_arrow() -> None:
    from wscore.model.arrow_batches import write

    # pyarrow loads more as it is first used, such as pandas where that is installed.
    write({"class": Texts([], np.zeros(0, np.int64))})


def _read_if_small(
    scorer: StoredScorer, body: bytes, options: BatchOptions, most_numbers: int
) -> batch.Applicants | None:
    parsed = batch.parse(scorer, body)
    if (parsed and parsed.dataset_id) or (parsed or options).reference_column:
        return None
    try:
        return batch.read(scorer, body, parsed, options, most_numbers)
    except (TooLarge, Invalid):
        # The task that takes it over also counts the applicants of one that is refused.
        return None


def _query_options(request: Request, body: bytes) -> dict[str, object]:
    options: dict[str, object] = dict(request.query_params)
    if options and not records.is_arrow(body):
        raise Invalid.at(next(iter(options)), "With JSON, give the options in the body.")
    if "canonical" in options:
        options["canonical"] = options["canonical"] == "true"
    return options


def _origin(request: Request, model: str, body: bytes) -> Origin:
    key = header(request.scope, b"idempotency-key")
    return records.origin(request.scope["state"]["caller"].id, model, key, body)


async def _first_answer(state: State, origin: Origin) -> Response | None:
    """A retry gets its first decision even if the alias has moved or the model has retired."""
    if origin.idempotency_key and (
        first := await asyncio.to_thread(records.first, state.db, origin)
    ):
        return _respond(first)
    return None


def _respond(record: Record) -> Response:
    return Response(record.response, headers=record.headers, media_type=record.media_type)


def _scorers(request: Request) -> ScorerCache:
    return request.scope["state"]["scorers"]  # type: ignore[no-any-return]


def _recorder(request: Request) -> Recorder:
    return request.scope["state"]["recorder"]  # type: ignore[no-any-return]

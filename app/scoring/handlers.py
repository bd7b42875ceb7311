"""The two hot requests, from the body to the committed record."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response

from app.decisions import record as records
from app.decisions.record import Origin, Record
from app.errors import Conflict, Invalid, NotFound, TooLarge
from app.limits import MAX_SINGLE_BODY_BYTES
from app.parsing import validate
from app.scoring import batch, single
from app.scoring.engine import Scorer
from app.scoring.schemas import ScoreOptions
from app.settings import MIB
from app.state import State
from app.web import bodies
from app.web.call import CallContext
from app.web.headers import header

# A batch below both takes a few milliseconds, less than handing it to another process would.
_INLINE_BYTES = MIB
_INLINE_NUMBERS = 200_000
Handler = Callable[[Request, str], Awaitable[Response]]


async def score_one(request: Request, model: str) -> Response:
    state: State = request.scope["state"]["service"]
    body = await bodies.read(request, MAX_SINGLE_BODY_BYTES)
    origin = _origin(request, model, body)
    try:
        applicant = single.read(await state.catalog.scorer(model), body)
    except (Invalid, NotFound, Conflict) as problem:
        return await _first_answer_or_raise(state, origin, problem)
    return _respond(await state.singles.submit((applicant, origin), len(body)))


async def score_many(request: Request, model: str) -> Response:
    state: State = request.scope["state"]["service"]
    body = await bodies.read(request, state.settings.max_json_mib * MIB)
    origin = _origin(request, model, body)
    try:
        return await _score_batch(request, model, body, origin)
    except (Invalid, NotFound, Conflict) as problem:
        return await _first_answer_or_raise(state, origin, problem)


async def _score_batch(request: Request, model: str, body: bytes, origin: Origin) -> Response:
    call = CallContext(request)
    scorer = await call.state.catalog.scorer(model)
    options = validate(ScoreOptions, _query_options(request, body))
    accept = header(request.scope, b"accept") or ""
    arrow = "arrow" in accept or (records.is_arrow(body) and "json" not in accept)
    if applicants := _read_if_small(scorer, body, options):
        record = batch.decide(scorer, body, applicants, origin, arrow=arrow)
        return _respond(await call.state.batches.submit(record, 2 * len(body)))
    return await call.run_on_body(
        "app.scoring.tasks:score_batch",
        body,
        model_id=scorer.id,
        origin=list(origin),
        options=options.model_dump(),
        arrow=arrow,
    )


def _read_if_small(scorer: Scorer, body: bytes, options: ScoreOptions) -> batch.Applicants | None:
    if len(body) > _INLINE_BYTES or batch.may_be_compressed(body):
        return None
    parsed = batch.parse(body)
    if parsed and parsed.dataset_id:
        return None
    try:
        return batch.read(scorer, body, parsed, options, _INLINE_NUMBERS)
    except TooLarge:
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


async def _first_answer_or_raise(state: State, origin: Origin, problem: Exception) -> Response:
    """A retry gets its first decision even if the alias has moved or the model has retired."""
    if origin.idempotency_key and (first := await to_thread(records.first, state.db, origin)):
        return _respond(first)
    raise problem


def _respond(record: Record) -> Response:
    return Response(record.response, headers=record.headers, media_type=record.media_type)

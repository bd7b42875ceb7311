"""From an upload to a recorded decision, and from that to a file."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import polars as pl

from app.datasets.tasks import file_reply, printable
from app.db import blobs
from app.decisions import record as records
from app.decisions import service as decisions
from app.decisions.record import Origin, Record
from app.errors import Unavailable
from app.ids import new_id
from app.jobs.spread import map_chunks
from app.jobs.work import Reply, Work, accepted
from app.models import store
from app.portfolios.applicants import ApplicantFile, Chunk
from app.portfolios.record import answer_of, scored_rows
from app.portfolios.schemas import FileAnswer, FileRequest, FileScoring
from app.portfolios.scoring import ScoredChunk, score_chunk
from app.scoring.batch import numbers_for_each_row
from app.scoring.engine import Scorer
from app.tabular.ahead import one_ahead
from app.tabular.labels import match_key
from app.tabular.options import MEDIA_TYPES, ExportFormat, ReadOptions
from app.tabular.reading import sha256_of
from app.tabular.writing import check_fits

_NUMBERS_IN_A_CHUNK = 4_000_000
_UPLOAD_BLOCK = 8 << 20


def score_file(
    work: Work,
    model: str,
    model_id: str,
    format: ExportFormat | None,
    idempotency_key: str | None,
    as_job: bool,
) -> Reply:
    """`model` is as the caller named it."""
    upload, form = work.body.form(FileScoring)
    request = FileRequest(
        filename=printable(upload.filename),
        sha256=sha256_of(upload.path, ReadOptions()),
        read=form.read,
        reference=form.reference,
    )
    must_match = request.model_dump_json(exclude={"filename"}).encode()
    origin = records.origin(work.caller.id, model, idempotency_key, must_match)
    earlier = _earlier(work, origin)
    if not earlier:
        store.require_active(store.find(work.db, model_id))
    if as_job:
        return _submit(work, upload.path, model_id, request, origin)
    format = format or form.format
    record = earlier or _decide(work, upload.path, model_id, request, origin, format)
    # The file is made first, so that no decision is kept that could not be answered.
    reply = _download(work, record, format)
    if not earlier:
        _commit(work, record)
    return reply


def _submit(work: Work, path: Path, model_id: str, request: FileRequest, origin: Origin) -> Reply:
    with path.open("rb") as file:
        blob_id = work.write_blob(iter(partial(file.read, _UPLOAD_BLOCK), b""))
    with work.commit() as connection:
        job = work.submit(
            connection,
            "scoring",
            keep=[blob_id],
            blob_id=blob_id,
            model_id=model_id,
            request=request.model_dump(),
            origin=list(origin),
        )
    return accepted(job)


def score_stored_file(
    work: Work, blob_id: str, model_id: str, request: dict[str, Any], origin: list[Any]
) -> None:
    if earlier := _earlier(work, Origin(*origin)):
        with work.commit(_result(earlier)):
            return
    with (path := work.scratch / "upload").open("wb") as file:
        file.writelines(blobs.read(work.db, blob_id))
    _commit(work, _decide(work, path, model_id, FileRequest(**request), Origin(*origin), None))


def download(work: Work, decision_id: str, format: ExportFormat | None) -> Reply:
    return _download(work, decisions.get(work.db, work.caller, decision_id), format)


def _earlier(work: Work, origin: Origin) -> Record | None:
    return records.first(work.db, origin) if origin.idempotency_key else None


def _decide(
    work: Work,
    path: Path,
    model_id: str,
    request: FileRequest,
    origin: Origin,
    format: ExportFormat | None,
) -> Record:
    """Score every row into a blob. The record is still to be committed."""
    model = store.load(work.db, model_id)
    document = model.document
    file = ApplicantFile(path, request.filename, request.read, work.scratch, document.features)
    inputs = {feature.name: at for at, feature in file.inputs.items()}
    width = numbers_for_each_row(Scorer(model)) + len(document.terms)
    parts: list[ScoredChunk] = []

    def chunks() -> Iterator[Chunk]:
        for chunk, share in file.chunks(_NUMBERS_IN_A_CHUNK // width):
            work.progress(share * 0.99)
            yield chunk

    def pieces() -> Iterator[bytes]:
        step, rows = partial(score_chunk, model, inputs), 0
        for part in map_chunks(step, chunks(), work.settings.dask_scheduler):
            parts.append(part._replace(piece=b""))
            rows += part.row_count
            check_fits(format or "csv", rows, len(file.names) + len(part.added_columns))
            yield part.piece

    blob_id = work.write_blob(one_ahead(pieces()))
    own = _set_apart(file.names, parts[0].added_columns)
    classes = sum((part.class_counts for part in parts), Counter[str]())
    layout, notes = file.describe()
    answer = FileAnswer(
        decision_id=new_id(),
        model_id=model.id,
        row_count=sum(part.row_count for part in parts),
        error_count=sum(part.error_count for part in parts),
        class_counts={label: classes[label] for label in document.classes},
        own_columns=own,
        added_columns=parts[0].added_columns,
        inputs={feature: own[int(at)] for feature, at in inputs.items()},
        number_columns=[own[int(at)] for at in file.numbers],
        layout=layout,
        notes=notes,
    )
    asked = request.model_dump_json(exclude_defaults=True).encode()
    contents = (request.reference, asked, answer.model_dump_json().encode(), blob_id)
    return Record(answer.decision_id, model.id, "file", answer.row_count, *contents, *origin)


def _set_apart(own: list[str], added: list[str]) -> list[str]:
    """The added columns always have the same names, so a file's own `class` is `input_class`."""
    reserved = set(map(match_key, added))
    taken = reserved | set(map(match_key, own))
    names = []
    for name in own:
        if match_key(name) in reserved:
            while match_key(name) in taken:
                name = f"input_{name}"
        names.append(name)
    return names


def _commit(work: Work, record: Record) -> None:
    store.require_active(store.find(work.db, record.model_id))
    with work.commit(_result(record)) as connection:
        if records.write(connection, [record]) != [record]:
            raise Unavailable("A request with this `Idempotency-Key` has just ended. Try again.")
        blobs.claim(connection, record.blob_id or "", record.id)


def _result(record: Record) -> dict[str, Any]:
    return answer_of(record).model_dump(include={"decision_id", "row_count", "error_count"})


def _download(work: Work, record: Record, format: ExportFormat | None) -> Reply:
    answer = answer_of(record)
    names = answer.own_columns + answer.added_columns
    format = format or next((kind for kind in MEDIA_TYPES if kind == answer.layout.format), "csv")
    check_fits(format, answer.row_count, len(names))
    chunks = scored_rows(work.db, record, names)
    if format in ("parquet", "arrow"):
        # A column has one type there, so a bad cell is left to its row's error.
        numbers = pl.nth([names.index(name) for name in answer.number_columns])
        chunks = (chunk.with_columns(numbers.cast(pl.Float64, strict=False)) for chunk in chunks)
    stem = PurePath(FileRequest.model_validate_json(record.request).filename).stem
    reply = file_reply(work, chunks, format, f"{stem}-scored")
    reply.headers.update(
        record.headers,
        **{
            "x-row-count": str(answer.row_count),
            "x-error-count": str(answer.error_count),
            "x-read-as": json.dumps(answer.layout.model_dump(exclude_none=True)),
        },
    )
    return reply

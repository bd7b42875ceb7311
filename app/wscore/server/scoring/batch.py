"""Many applicants in one request, as JSON or Arrow."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wscore.errors import Fault, Invalid, TooLarge, listing
from wscore.limits import MAX_BATCH_NUMBERS
from wscore.model import answers
from wscore.model.credit.schemas import REFER
from wscore.model.scorer import Scored
from wscore.parsing import parse_json, validate
from wscore.server.ids import new_id
from wscore.server.models.store import StoredScorer
from wscore.server.record import packing, row_sets
from wscore.server.record.records import Origin, Record, is_arrow
from wscore.server.scoring import json_columns
from wscore.server.scoring.schemas import Batch, BatchOptions
from wscore.stats.arrays import Floats


@dataclass(frozen=True)
class Applicants:
    raw: Floats
    faults: list[Fault]
    options: BatchOptions
    # The cells of the reference column, unchecked.
    references: list[Any] | None


class Answer(NamedTuple):
    sent: bytes
    # The same, with numbers in binary.
    kept: bytes


def parse(scorer: StoredScorer, body: bytes) -> Batch | None:
    """None for Arrow, which has no envelope."""
    if is_arrow(body):
        return None
    return validate(
        Batch, json_columns.parse(body, scorer.inputs.plain_numbers) or parse_json(body)
    )


def may_be_compressed(body: bytes) -> bool:
    """Whether Arrow holds the mark of an LZ4 or Zstandard frame, and so may unpack to any size."""
    if not is_arrow(body):
        return False
    # Several times quicker than searching the bytes.
    words = (np.frombuffer(body, "<u4", (len(body) - at) // 4, at) for at in range(4))
    return any(
        (each == 0x184D2204).any() or (each == 0xFD2FB528).any() for each in map(np.copy, words)
    )


def read(
    scorer: StoredScorer,
    body: bytes,
    batch: Batch | None,
    options: BatchOptions,
    most_numbers: int = MAX_BATCH_NUMBERS,
) -> Applicants:
    """`options` are those of the query, for Arrow; JSON brings its own."""
    if batch is None:
        from wscore.model import arrow_batches

        table = arrow_batches.read(body, new=True)
        check_size(scorer, table.num_rows, most_numbers)
        return _from_arrow(scorer, table, options)
    check_size(scorer, batch.row_count, most_numbers)
    return _from_json(scorer, batch)


def row_count(body: bytes, batch: Batch | None) -> int:
    if batch:
        return batch.row_count
    from wscore.model import arrow_batches

    return int(arrow_batches.read(body, new=True).num_rows)


def read_recorded(scorer: StoredScorer, record: Record) -> Applicants:
    """Limits apply to new requests only. An Arrow request does not tell if `canonical` was set."""
    if batch := parse(scorer, record.request):
        return _from_json(scorer, batch)
    from wscore.model import arrow_batches

    options = BatchOptions(reference_column=record.reference_column)
    return _from_arrow(scorer, arrow_batches.read(record.request), options)


def _from_arrow(scorer: StoredScorer, table: Any, options: BatchOptions) -> Applicants:
    from wscore.model import arrow_batches

    references = None
    if column := options.reference_column:
        if column not in table.schema.names:
            raise _no_column(column)
        references = arrow_batches.columns(table.select([column]))[column]
        table = table if _is_feature(scorer, column) else table.drop_columns([column])
    return Applicants(*arrow_batches.inputs(scorer, table), options, references)


def _from_json(scorer: StoredScorer, batch: Batch) -> Applicants:
    rows, columns, references = batch.rows, batch.columns, None
    if column := batch.reference_column:
        references = _references(batch, column)
        if not _is_feature(scorer, column):
            rows, columns = rows and [_less(row, column) for row in rows], _less(columns, column)
    read = scorer.inputs.columns(columns) if rows is None else scorer.inputs.rows(rows)
    if column and not (isinstance(references, list) and len(references) == len(read[0])):
        raise Invalid.at(column, f"{listing([column])} must be a list as long as the others.")
    return Applicants(*read, batch, references)


def _references(batch: Batch, column: str) -> Any:
    if isinstance(batch.columns, dict) and column in batch.columns:
        return batch.columns[column]
    if isinstance(batch.rows, list):
        named = [row if isinstance(row, dict) else {} for row in batch.rows]
        # Every row that is left after an erasure may lack the column.
        if not named or any(column in row for row in named) or None in batch.rows:
            return [row.get(column) for row in named]
    raise _no_column(column)


def _less(cells: Any, column: str) -> Any:
    return {name: cells[name] for name in cells if name != column} if type(cells) is dict else cells


def _is_feature(scorer: StoredScorer, column: str) -> bool:
    return any(feature.name == column for feature in scorer.document.features)


def _no_column(column: str) -> Invalid:
    message = (
        f"`reference_column` names {listing([column])}, which the batch lacks. Send it beside the "
        "features, with each row as an object."
    )
    return Invalid.at("reference_column", message, code="unknown_column")


def check_size(scorer: StoredScorer, rows: int, most_numbers: int = MAX_BATCH_NUMBERS) -> None:
    if rows > (most := most_numbers // scorer.numbers_for_each_row):
        raise TooLarge(
            f"A batch for this model may have {most:,} rows, not {rows:,}. "
            "Send it in parts, or as a file to `/score/file`."
        )


def answer(scorer: StoredScorer, scored: Scored, decision_id: str, *, arrow: bool) -> Answer:
    if arrow:
        from wscore.model.arrow_batches import write

        return Answer(message := write(answers.flat(scorer, scored)), message)
    ids = {"decision_id": decision_id, "model_id": scorer.id}
    split = packing.Split.of(ids | answers.by_column(scorer, scored))
    return Answer(split.json(), split.binary())


def decide(
    scorer: StoredScorer, body: bytes, applicants: Applicants, origin: Origin, *, arrow: bool
) -> tuple[Record, Record]:
    """The decision to answer with, and the same packed to be stored."""
    options, decision_id = applicants.options, new_id()
    if options.canonical:
        scorer.require_canonical()
    scored = scorer.score(applicants.raw, applicants.faults, canonical=options.canonical)
    sent, kept = answer(scorer, scored, decision_id, arrow=arrow)
    record = Record(
        decision_id,
        scorer.id,
        "batch",
        len(applicants.raw),
        options.reference,
        body,
        sent,
        None,
        *origin,
        _referrals(scored),
        options.reference_column,
    )
    return record, record._replace(
        request=_packed(body, options), response=packing.compressed(kept)
    )


def _packed(body: bytes, options: BatchOptions) -> bytes:
    if not isinstance(options, Batch):
        return packing.narrowed(body)
    if json_columns.has_arrays(options.columns):
        split = packing.Split.of(
            {n: value for n, value in options if n in options.model_fields_set}
        )
        return packing.narrowed(split.binary())
    return packing.compressed(body)


def _referrals(scored: Scored) -> bytes | None:
    if scored.credit is None:
        return None
    referred = scored.credit.outcome == REFER
    if scored.good is None:
        return row_sets.of_mask(referred)
    among_all = scored.good.copy()
    among_all[scored.good] = referred
    return row_sets.of_mask(among_all)

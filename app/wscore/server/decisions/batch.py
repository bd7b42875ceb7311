"""Many applicants in one request, as JSON or Arrow."""

from dataclasses import dataclass

import numpy as np
import orjson

from wscore.errors import Fault, TooLarge
from wscore.limits import MAX_BATCH_NUMBERS
from wscore.model import answers
from wscore.parsing import parse_json, validate
from wscore.server.decisions.record import Origin, Record, is_arrow
from wscore.server.decisions.scoring_schemas import Batch, ScoreOptions
from wscore.server.ids import new_id
from wscore.server.models.store import StoredScorer
from wscore.stats.arrays import Floats


@dataclass(frozen=True)
class Applicants:
    raw: Floats
    faults: list[Fault]
    options: ScoreOptions


def parse(body: bytes) -> Batch | None:
    """None for Arrow, which has no envelope."""
    return None if is_arrow(body) else validate(Batch, parse_json(body))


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
    options: ScoreOptions,
    most_numbers: int = MAX_BATCH_NUMBERS,
) -> Applicants:
    """`options` are those of the query, for Arrow; JSON brings its own."""
    if batch is None:
        from wscore.model import arrow_batches

        table = arrow_batches.read(body)
        check_size(scorer, table.num_rows, most_numbers)
        return Applicants(*arrow_batches.inputs(scorer, table), options)
    check_size(scorer, batch.row_count, most_numbers)
    if batch.rows is None:
        return Applicants(*scorer.inputs.columns(batch.columns), batch)
    return Applicants(*scorer.inputs.rows(batch.rows), batch)


def check_size(scorer: StoredScorer, rows: int, most_numbers: int = MAX_BATCH_NUMBERS) -> None:
    if rows > (most := most_numbers // scorer.numbers_for_each_row):
        raise TooLarge(
            f"A batch for this model may have {most:,} rows, not {rows:,}. "
            "Send it in parts, or as a file to `/score/file`."
        )


def answer(scorer: StoredScorer, applicants: Applicants, decision_id: str, *, arrow: bool) -> bytes:
    if applicants.options.canonical:
        scorer.require_canonical()
    scored = scorer.score(applicants.raw, applicants.faults, canonical=applicants.options.canonical)
    if arrow:
        from wscore.model.arrow_batches import write

        return write(answers.flat(scorer, scored))
    ids = {"decision_id": decision_id, "model_id": scorer.id}
    return orjson.dumps(ids | answers.by_column(scorer, scored), option=orjson.OPT_SERIALIZE_NUMPY)


def decide(
    scorer: StoredScorer, body: bytes, applicants: Applicants, origin: Origin, *, arrow: bool
) -> Record:
    decision_id = new_id()
    response = answer(scorer, applicants, decision_id, arrow=arrow)
    rows, reference = len(applicants.raw), applicants.options.reference
    return Record(decision_id, scorer.id, "batch", rows, reference, body, response, None, *origin)

"""Many applicants in one request, as JSON or Arrow."""

from dataclasses import dataclass

import numpy as np
import orjson

from app.decisions.record import Origin, Record, is_arrow
from app.errors import Fault, TooLarge
from app.ids import new_id
from app.limits import MAX_BATCH_NUMBERS
from app.parsing import parse_json, validate
from app.scoring import answers
from app.scoring.engine import Scorer
from app.scoring.schemas import Batch, ScoreOptions
from app.stats.arrays import Floats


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
    scorer: Scorer,
    body: bytes,
    batch: Batch | None,
    options: ScoreOptions,
    most_numbers: int = MAX_BATCH_NUMBERS,
) -> Applicants:
    """`options` are those of the query, for Arrow; JSON brings its own."""
    if batch is None:
        from app.scoring import arrow

        table = arrow.read(body)
        check_size(scorer, table.num_rows, most_numbers)
        return Applicants(*arrow.inputs(scorer, table), options)
    check_size(scorer, batch.row_count, most_numbers)
    if batch.rows is None:
        return Applicants(*scorer.inputs.columns(batch.columns), batch)
    return Applicants(*scorer.inputs.rows(batch.rows), batch)


def numbers_for_each_row(scorer: Scorer) -> int:
    document = scorer.document
    fields = len(document.features) * (2 if scorer.assessor else 1)
    return max(fields, len(document.terms)) + len(scorer.pairs) + 2 * len(scorer.classes)


def check_size(scorer: Scorer, rows: int, most_numbers: int = MAX_BATCH_NUMBERS) -> None:
    if rows > (most := most_numbers // numbers_for_each_row(scorer)):
        raise TooLarge(
            f"A batch for this model may have {most:,} rows, not {rows:,}. "
            "Send it in parts, or as a file to `/score/file`."
        )


def answer(scorer: Scorer, applicants: Applicants, decision_id: str, *, arrow: bool) -> bytes:
    if applicants.options.canonical:
        scorer.require_canonical()
    scored = scorer.score(applicants.raw, applicants.faults, canonical=applicants.options.canonical)
    if arrow:
        from app.scoring.arrow import write

        return write(answers.flat(scorer, scored))
    ids = {"decision_id": decision_id, "model_id": scorer.id}
    return orjson.dumps(ids | answers.by_column(scorer, scored), option=orjson.OPT_SERIALIZE_NUMPY)


def decide(
    scorer: Scorer, body: bytes, applicants: Applicants, origin: Origin, *, arrow: bool
) -> Record:
    decision_id = new_id()
    response = answer(scorer, applicants, decision_id, arrow=arrow)
    rows, reference = len(applicants.raw), applicants.options.reference
    return Record(decision_id, scorer.id, "batch", rows, reference, body, response, None, *origin)

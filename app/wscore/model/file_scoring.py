"""Scoring a file, chunk by chunk."""

from collections.abc import Mapping

import polars as pl

from wscore.errors import Fault
from wscore.model.answer_frames import answer_frame
from wscore.model.applicant_file import Chunk
from wscore.model.frame_inputs import raw_matrix
from wscore.model.scorer import Scorer
from wscore.stats.arrays import Floats
from wscore.tabular.labels import match_key, unique_names

_NUMBERS_IN_A_CHUNK = 4_000_000


def rows_in_a_chunk(scorer: Scorer) -> int:
    return _NUMBERS_IN_A_CHUNK // (scorer.numbers_for_each_row + len(scorer.document.terms))


def answer_chunk(scorer: Scorer, inputs: Mapping[str, str], chunk: Chunk) -> pl.DataFrame:
    """The columns that scoring adds. `inputs` gives each feature's column in the chunk."""
    return answer_frame(scorer, scorer.score(*read_inputs(scorer, inputs, chunk)))


def own_names(own: list[str], added: list[str]) -> list[str]:
    """The added columns always have the same names, so a file's own `class` is `input_class`."""
    reserved = set(map(match_key, added))
    clashing = [name for name in own if match_key(name) in reserved]
    renamed = unique_names(clashing, own + added, lambda name, times: "input_" * times + name)
    return [dict(zip(clashing, renamed, strict=True)).get(name, name) for name in own]


def with_one_type(chunk: pl.DataFrame, numbers: list[int]) -> pl.DataFrame:
    """Without the bad cells of the number columns at these positions; `error` quotes them."""
    return chunk.with_columns(pl.nth(numbers).cast(pl.Float64, strict=False))


def read_inputs(
    scorer: Scorer, inputs: Mapping[str, str], chunk: Chunk
) -> tuple[Floats, list[Fault]]:
    """The raw matrix and its faults. A misshapen row has only that fault, and a cell only one."""
    named = pl.DataFrame({feature: chunk.cells[column] for feature, column in inputs.items()})
    raw, found = raw_matrix(named, scorer.document.features, strict=scorer.inputs.strict)
    unchecked = {each.feature.name for each in scorer.inputs.readers if not each.is_checked}
    faults: dict[tuple[int | None, str | None], Fault] = {}
    for fault in chunk.faults + found:
        if (fault.row, None) not in faults and fault.field not in unchecked:
            faults.setdefault((fault.row, fault.field), fault)
    return raw, sorted(faults.values(), key=lambda fault: fault.row or 0)

"""Storing a file decision as its chunks are scored."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from wscore.errors import Unavailable
from wscore.model.answer_frames import answer_frame
from wscore.model.credit.schemas import OUTCOMES
from wscore.model.file_scoring import own_names
from wscore.server.db import blobs
from wscore.server.ids import new_id
from wscore.server.jobs.task_context import TaskContext
from wscore.server.models import store
from wscore.server.models.store import StoredScorer
from wscore.server.record import records, reference_writing, row_sets
from wscore.server.record.records import Origin, Record
from wscore.server.scored_files.chunks import ChunkScorer, Counts, ScoredChunk
from wscore.server.scored_files.schemas import FileAnswer, FileRequest
from wscore.server.scored_files.stored_rows import answer_of
from wscore.tabular.options import Layout


class Recording:
    def __init__(
        self,
        work: TaskContext,
        scorer: StoredScorer,
        names: list[str],
        inputs: Mapping[str, str],
        reference_column: str | None,
    ) -> None:
        """`names` are the table's columns, and `inputs` each feature's position among them."""
        self._work, self._model_id = work, scorer.id
        at = reference_column and reference_writing.position_of(
            names, reference_column, "reference_column"
        )
        self.scorer = ChunkScorer(scorer.document, inputs, at)
        nobody = scorer.score(np.empty((0, len(scorer.document.features))))
        self._added = answer_frame(scorer, nobody).columns
        self._own = own_names(names, self._added)
        self.names = self._own + self._added
        self._reference_column = at and self._own[int(at)]
        self.blob = work.new_blob()
        self._references = reference_writing.Index(work.scratch)
        self._counts: list[Counts] = []
        self._referrals: list[bytes | None] = []
        self.row_count = 0

    def add(self, part: ScoredChunk) -> None:
        """The next chunk, in row order."""
        if self._reference_column and part.references is not None:
            place = (self._reference_column, self.row_count + 1)
            self._references.add(reference_writing.of_cells(part.references, *place))
        if part.piece is not None:
            self.blob.put(len(self._counts), part.piece)
        self._counts.append(part.counts)
        self._referrals.append(part.referrals)
        self.row_count += part.counts.rows

    def commit(
        self,
        request: FileRequest,
        origin: Origin,
        layout: Layout | None,
        notes: list[str],
        numbers: list[str],
    ) -> Record:
        """`numbers` are the positions of the columns that were read as numbers."""
        work, answer = self._work, self._answer(layout, notes, numbers)
        # One write stands for all the chunks that workers have stored.
        self.blob.put(len(self._counts) - 1, None)
        self._references.write(work.db, self.blob.id)
        referred = map(row_sets.as_mask, self._referrals, answer.chunk_rows or [])
        record = Record(
            answer.decision_id,
            self._model_id,
            "file",
            self.row_count,
            request.reference,
            request.model_dump_json(exclude_defaults=True).encode(),
            answer.model_dump_json().encode(),
            self.blob.id,
            *origin,
            row_sets.of_mask(np.concatenate(list(referred))),
            self._reference_column,
        )
        store.require_active(store.find(work.db, record.model_id))
        with work.commit(job_result(record)) as connection:
            if records.write(connection, [record]) != [record]:
                raise Unavailable(
                    "A request with this `Idempotency-Key` has just ended. Try again."
                )
            blobs.claim(connection, self.blob.id, record.id)
        return record

    def _answer(self, layout: Layout | None, notes: list[str], numbers: list[str]) -> FileAnswer:
        document, own = self.scorer.document, self._own
        classes = sum((counts.classes for counts in self._counts), Counter[str]())
        outcomes = sum((counts.outcomes for counts in self._counts), Counter[str]())
        return FileAnswer(
            decision_id=new_id(),
            model_id=self._model_id,
            row_count=self.row_count,
            error_count=sum(counts.errors for counts in self._counts),
            class_counts={label: classes[label] for label in document.classes},
            outcome_counts={name: outcomes[name] for name in OUTCOMES} if document.credit else None,
            own_columns=own,
            added_columns=self._added,
            inputs={feature: own[int(at)] for feature, at in self.scorer.inputs.items()},
            number_columns=[own[int(at)] for at in numbers],
            layout=layout,
            notes=notes,
            chunk_rows=[counts.rows for counts in self._counts],
        )


def job_result(record: Record) -> dict[str, Any]:
    return answer_of(record).model_dump(include={"decision_id", "row_count", "error_count"})

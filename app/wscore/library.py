"""What `import wscore` offers. The service runs the same code, so both give the same numbers."""

import os
import shutil
import tempfile
import weakref
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import Any

import polars as pl

from wscore.clustering import assigning
from wscore.clustering.finished import Finished
from wscore.clustering.options import ClusteringOptions
from wscore.model.answer_frames import answer_frame, as_text
from wscore.model.applicant_file import ApplicantFile
from wscore.model.applicant_tables import applicant_table
from wscore.model.credit.scorecard import Scorecard, scorecard
from wscore.model.file import ModelFile
from wscore.model.file_scoring import answer_chunk, own_names, rows_in_a_chunk, with_one_type
from wscore.model.frame_inputs import raw_matrix
from wscore.model.functions import Function, functions
from wscore.model.scorer import Scorer
from wscore.parsing import parse_json, validate
from wscore.stats.arrays import Floats, Ints
from wscore.tabular import reading
from wscore.tabular.in_memory import (
    Data,
    as_file,
    is_rows,
    plain_options,
    plain_rows,
    without_objects,
)
from wscore.tabular.options import ReadOptions
from wscore.tabular.rows import Rows, table_from_rows
from wscore.tabular.table import Table
from wscore.training.options import TrainingOptions
from wscore.training.reading import read_for_training, read_leniently

__all__ = ["Clustering", "Model", "Table", "cluster", "load", "read_table", "train"]


class Html(str):
    """A page as text, which a notebook shows as a page."""

    def _repr_html_(self) -> str:
        # In a frame of its own, so that its style sheet leaves the notebook alone.
        return f'<iframe srcdoc="{escape(self)}" style="width:100%;height:40em;border:0"></iframe>'


class Model:
    """A trained model. `document` is all that scoring needs; `analysis` has the statistics."""

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self.name, self.document, self.analysis = file.name, file.document, file.analysis

    def __repr__(self) -> str:
        used = sum(feature.used for feature in self.document.features)
        return f"<wscore.Model: {self.document.method}, {self.document.classes}, {used} features>"

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.document)

    def functions(self) -> list[Function]:
        """The W function of each pair of classes, in the original units."""
        return functions(self.document)

    def scorecard(self) -> Scorecard:
        """The points for each bin or level of each field. It needs `bad_class`."""
        return scorecard(self.document)

    def report(self) -> Html:
        """The model's report, as one HTML page."""
        from wscore.reports import pages, subjects  # loads matplotlib

        return Html(
            pages.model_page(subjects.ReportedModel(self.document, self.analysis, self.name))
        )

    def score(self, applicants: Data, **read: Any) -> pl.DataFrame:
        """The applicants' own columns and the answers, as in a scored file.

        A row that cannot be scored says why in `error`. `read` is as for `read_table`.
        """
        options = validate(ReadOptions, read)
        if is_rows(applicants) and not read:
            names, own, added = self._score_rows(plain_rows(applicants))
        else:
            names, own, added = self._score_file(applicants, options)
        own.columns = own_names(names, added.columns)
        return own.hstack(as_text(added))

    def _score_rows(self, rows: Rows) -> tuple[list[str], pl.DataFrame, pl.DataFrame]:
        """As for JSON, each value keeps its type."""
        scorer, features = self._scorer, self.document.features
        table = applicant_table(features, rows)
        cells = pl.concat(table.chunks([column.name for column in table.columns]))
        scored = scorer.score(*raw_matrix(cells, features, strict=scorer.inputs.strict))
        return cells.columns, without_objects(cells), answer_frame(scorer, scored)

    def _score_file(
        self, data: Data, options: ReadOptions
    ) -> tuple[list[str], pl.DataFrame, pl.DataFrame]:
        scorer, features = self._scorer, self.document.features
        if isinstance(data, Table):
            data = applicant_table(features, data)
        with tempfile.TemporaryDirectory(prefix="wscore-") as folder:
            path = as_file(data, scratch := Path(folder))
            file = ApplicantFile(path, path.name, options, scratch, features)
            inputs = {feature.name: at for at, feature in file.inputs.items()}
            own, answers = [], []
            for chunk, _ in file.chunks(rows_in_a_chunk(scorer)):
                own.append(with_one_type(chunk.cells, list(map(int, file.numbers))))
                answers.append(answer_chunk(scorer, inputs, chunk))
        return file.names, pl.concat(own), pl.concat(answers)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON export, which `load` and `POST /v1/models/import` take."""
        Path(path).write_text(self._file.model_dump_json(), encoding="utf-8")


class Clustering:
    """A finished clustering. `result` has its clusters and the evidence for them."""

    def __init__(self, done: Finished) -> None:
        self._done = done
        self.result = done.result

    def __repr__(self) -> str:
        return f"<wscore.Clustering: {self._done.options.method}, sizes {self.result.sizes}>"

    def labels(self, k: int | None = None, height: float | None = None) -> Ints:
        """Each row's cluster, from 1 with 0 for noise. `k` or `height` cuts a tree again."""
        return self._done.labels_at(k, height)

    def tree(self) -> Floats:
        """A hierarchical clustering's linkage matrix, as SciPy lays it out."""
        return self._done.tree

    def distances(self) -> Floats:
        """The distance between each pair of rows, by the clustering's `metric`."""
        from wscore.clustering.row_distances import row_distances  # loads SciPy

        return row_distances(self._done)

    def assign(self, clients: Data, **read: Any) -> Ints:
        """The cluster of each new client."""
        if is_rows(clients) and not read:
            return assigning.many(self._done, plain_rows(clients))[0]
        categories = [feature.name for feature in self._done.features if feature.levels]
        table = read_leniently(partial(_read, clients), validate(ReadOptions, read), categories)
        return assigning.many(self._done, table)[0]

    def report(self) -> Html:
        """The clustering's report, as one HTML page."""
        from wscore.reports import pages  # loads matplotlib

        return Html(pages.clustering_page(self._done))


def read_table(data: Data, **read: Any) -> Table:
    """Read a file, a pandas, polars or Arrow frame, or a list of rows.

    `read` holds the options for reading a file, such as `sheet` or `encoding`.
    """
    return _read(data, validate(ReadOptions, read))


def train(data: Data, target: str, *, read: dict[str, Any] | None = None, **options: Any) -> Model:
    """Fit a model. `options` are those of `POST /v1/models`, such as `bad_class`."""
    from wscore.training import pipeline  # loads SciPy

    chosen = validate(TrainingOptions, plain_options(options) | {"target": target})
    table = read_for_training(partial(_read, data), validate(ReadOptions, read or {}), chosen)
    trained = pipeline.train(table, chosen)
    return Model(ModelFile(name=chosen.name, document=trained.document, analysis=trained.analysis))


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `Model.save` wrote or that the service exported as JSON."""
    return Model(validate(ModelFile, parse_json(Path(path).read_bytes())).checked())


def cluster(
    data: Data, method: str, *, read: dict[str, Any] | None = None, **options: Any
) -> Clustering:
    """Cluster the rows. `options` are those of `POST /v1/clusterings`, such as `k`."""
    from wscore.clustering import pipeline  # loads SciPy

    chosen = validate(ClusteringOptions, plain_options(options) | {"method": method})
    table = read_table(data, **read or {})
    pipeline.check(table, chosen)
    return Clustering(pipeline.cluster(table, chosen))


def _read(data: Data, options: ReadOptions) -> Table:
    if options == ReadOptions():
        if isinstance(data, Table):
            return data
        if is_rows(data):
            return table_from_rows(plain_rows(data))
    scratch = Path(tempfile.mkdtemp(prefix="wscore-"))
    try:
        path = as_file(data, scratch)
        table = reading.read_table(path, path.name, options, scratch)
    except BaseException:
        shutil.rmtree(scratch)
        raise
    # The rows wait on disk for as long as anything can read them.
    weakref.finalize(table.packed, shutil.rmtree, scratch, ignore_errors=True)
    if isinstance(data, str | os.PathLike):
        return table
    # The first note is on the file, which the caller never saw.
    return replace(table, layout=None, notes=table.notes[1:])

"""What is drawn and reported on, as loaded from the database."""

from dataclasses import dataclass
from functools import cached_property

from app.clusterings import service
from app.clusterings.outputs import row_names
from app.db.database import Database
from app.models import store
from app.models.document import ModelDocument
from app.models.schemas import ModelSummary
from app.stats.arrays import Floats, Ints
from app.training.analysis import Analysis, Performance


@dataclass(frozen=True)
class Model:
    summary: ModelSummary
    document: ModelDocument
    # None for a model made from coefficients, or imported without it.
    analysis: Analysis | None

    def series(self, label: str) -> int:
        """A class's place in the palette. The class that defaults is always red."""
        credit = self.document.credit
        return int(label == credit.bad_class) if credit else self.document.classes.index(label)

    @property
    def marks(self) -> list[str]:
        """What stands in each class's ring: its label if all are short enough, else a number."""
        classes = self.document.classes
        fit = all(len(label) <= 2 and label.isascii() and label.isalnum() for label in classes)
        return classes if fit else [str(number) for number in range(1, len(classes) + 1)]

    @property
    def performances(self) -> dict[str, Performance]:
        """Each way in which the model was validated, the most trustworthy first."""
        if self.analysis is None or (validation := self.analysis.validation) is None:
            return {}
        ways = {
            f"{validation.folds}-fold": validation.k_fold,
            "Leave-one-out": validation.leave_one_out,
            "Training rows": validation.resubstitution,
        }
        return {name: found for name, found in ways.items() if found}


def load_model(db: Database, model: str) -> Model:
    stored = store.load(db, model)
    # By id, since an alias may move between the two reads.
    text = store.analysis_json(db, stored.id)
    analysis = Analysis.model_validate_json(text) if text else None
    return Model(stored.summary, stored.document, analysis)


class Clustering:
    """The parts that grow with the rows are loaded only for a chart that needs them."""

    def __init__(self, db: Database, clustering_id: str) -> None:
        self.db, self.done = db, service.load(db, clustering_id)
        self.options, self.result = self.done.options, self.done.result

    @cached_property
    def labels(self) -> Ints:
        return service.load_labels(self.db, self.done)

    @cached_property
    def tree(self) -> Floats:
        return service.load_tree(self.db, self.done)

    @cached_property
    def _names(self) -> list[str | None] | None:
        return row_names(self.db, self.done)

    def row_name(self, row: int) -> str:
        """`row` counts from 0."""
        return (self._names and self._names[row]) or f"Row {row + 1:,}"

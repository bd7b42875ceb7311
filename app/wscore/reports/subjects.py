"""A model as it is drawn and reported on."""

from dataclasses import dataclass

from wscore.model.analysis import Analysis, Finding
from wscore.model.document import ModelDocument
from wscore.model.validation import Performance
from wscore.training.credit_findings import for_credit


@dataclass(frozen=True)
class ReportedModel:
    document: ModelDocument
    # None for a model made from coefficients, or imported without it.
    analysis: Analysis | None
    name: str | None = None
    derived_from: str | None = None
    # The one that the chart of a field shows.
    feature: str | None = None

    @property
    def has_scorecard(self) -> bool:
        return self.document.credit is not None and self.document.rule.weights is not None

    @property
    def findings(self) -> list[Finding]:
        """Without those that do not apply to a credit model, which 0.1.0 stored all the same."""
        findings = self.analysis.findings if self.analysis else []
        return for_credit(findings) if self.document.credit else findings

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
        # A binned model of 0.1.0 stored a leave-one-out figure, which is too optimistic to show.
        is_binned = any(term.kind == "steps" for term in self.document.terms)
        ways = {
            "Holdout": validation.holdout,
            f"{validation.folds}-fold": validation.k_fold,
            "Leave-one-out": None if is_binned else validation.leave_one_out,
            "Training rows": validation.resubstitution,
        }
        return {name: found for name, found in ways.items() if found}

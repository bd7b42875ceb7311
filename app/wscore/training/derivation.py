"""Deriving a model with the same scores under another policy."""

from pydantic import Field

from wscore.errors import Invalid
from wscore.model.analysis import Analysis
from wscore.model.credit.analysis import analysed_again
from wscore.model.credit.cutoffs import with_policy
from wscore.model.credit.rules import with_rule_findings
from wscore.model.credit_document import LendingCosts
from wscore.model.document import ModelDocument
from wscore.model.policy import Policy
from wscore.schema import Name
from wscore.training.options import Costs, cost_matrix


class Derivation(Policy):
    """An option that is given replaces the model's own, whole; one left out stays as it is."""

    name: Name | None = None
    costs: Costs | None = Field(default=None, max_length=2)
    """As in training, but for the outcome alone: `class` stays as it was trained."""


def derive(
    document: ModelDocument, analysis: Analysis | None, wanted: Derivation
) -> tuple[ModelDocument, Analysis | None]:
    credit, changes = document.require_credit(), wanted.model_fields_set
    _refuse_unclear(credit.policy, changes)
    if "costs" in changes:
        classes, costs = document.classes, None
        if wanted.costs is not None:
            matrix = cost_matrix(wanted.costs, classes).tolist()
            costs = LendingCosts.of(matrix, classes.index(credit.bad_class))
        credit = credit.model_copy(update={"costs": costs})
    chosen = {name: getattr(wanted, name) for name in Policy.model_fields if name in changes}
    # A new model has no decisions to replay, so it need not keep the wording of 0.1.0.
    credit = credit.model_copy(update={"coded": True})
    document = with_policy(document, credit, credit.policy.model_copy(update=chosen))
    if analysis and analysis.credit:
        again = analysed_again(document.require_credit(), analysis.credit)
        findings = with_rule_findings(analysis.findings, document.features)
        analysis = analysis.model_copy(update={"credit": again, "findings": findings})
    return document, analysis


def _refuse_unclear(policy: Policy, given: set[str]) -> None:
    """Neither keeping nor moving the bank's cut-offs is a safe guess in these two cases."""
    if policy.cutoffs is None or "cutoffs" in given:
        return
    if "costs" in given:
        raise Invalid.at(
            "cutoffs",
            "The model has its own `cutoffs`. Give them again to keep them, or null to take the "
            "cut-off from the new `costs`.",
        )
    if "points" in given and policy.cutoffs.unit == "points":
        raise Invalid.at("cutoffs", "The cut-offs are in points. Give `cutoffs` on the new scale.")

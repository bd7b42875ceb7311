"""Showing a scorecard, and deriving a model with the same scores under another policy."""

from pydantic import Field

from app.credit.analysis import analyse
from app.credit.document import Credit, LendingCosts
from app.credit.options import Policy
from app.credit.policy import with_policy
from app.credit.scorecard import Scorecard, scorecard
from app.errors import Conflict, Invalid
from app.jobs.work import Reply, Work
from app.models import store
from app.models.document import ModelDocument
from app.models.tasks import create
from app.schema import Name
from app.training.analysis import Analysis
from app.training.options import Costs, cost_matrix


class Derivation(Policy):
    """An option that is given replaces the model's own, whole; one left out stays as it is."""

    name: Name | None = None
    costs: Costs | None = Field(default=None, max_length=2)
    """As in training, but for the outcome alone: `class` stays as it was trained."""


def _require_credit(document: ModelDocument) -> Credit:
    if document.credit is None:
        raise Conflict(
            "The model makes no lending decisions. Train one with `bad_class`.",
            code="not_a_credit_model",
        )
    return document.credit


def show_scorecard(work: Work, model: str) -> Scorecard:
    document = store.load(work.db, model).document
    return scorecard(document, _require_credit(document))


def derive(work: Work, model: str, changes: dict[str, object]) -> Reply:
    parent, wanted = store.load(work.db, model), Derivation.model_validate(changes)
    store.require_active(parent.summary)
    document, credit = parent.document, _require_credit(parent.document)
    _refuse_unclear(credit.policy, wanted.model_fields_set)
    if "costs" in changes:
        classes, costs = document.classes, None
        if wanted.costs is not None:
            matrix = cost_matrix(wanted.costs, classes).tolist()
            costs = LendingCosts.of(matrix, classes.index(credit.bad_class))
        credit = credit.model_copy(update={"costs": costs})
    chosen = {name: getattr(wanted, name) for name in Policy.model_fields if name in changes}
    credit = with_policy(credit, credit.policy.model_copy(update=chosen), document.features)

    stored = store.analysis_json(work.db, parent.id)
    analysis = None if stored is None else Analysis.model_validate_json(stored)
    if analysis and analysis.credit:
        analysis = analysis.model_copy(update={"credit": analyse(credit, analysis.credit.bands)})
    return create(
        work,
        document.model_copy(update={"credit": credit}),
        name=wanted.name or parent.summary.name,
        analysis=analysis,
        derived_from=parent.id,
    )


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

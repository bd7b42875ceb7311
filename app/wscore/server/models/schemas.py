from datetime import datetime
from typing import Literal

from wscore.model.credit_document import Credit
from wscore.model.document import Headline, Method, Training
from wscore.model.features import Feature, Term
from wscore.model.functions import Function
from wscore.schema import Schema


class ModelSummary(Schema):
    id: str
    name: str | None
    status: Literal["active", "retired"]
    created_at: datetime
    derived_from: str | None
    method: Method
    classes: list[str]
    bad_class: str | None
    validation: Headline | None


class ModelRead(ModelSummary):
    priors: dict[str, float] | None
    costs: dict[str, dict[str, float]] | None
    features: list[Feature]
    terms: list[Term]
    functions: list[Function]
    notes: list[str]
    """Whatever was dropped, filled or merged."""
    training: Training | None
    credit: Credit | None


class InputSchema(Schema):
    """What a front end needs to build its form. It reveals no coefficient."""

    model_id: str
    name: str | None
    classes: list[str]
    bad_class: str | None
    features: list[Feature]

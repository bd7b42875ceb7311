"""A model from a printed function, with no data behind it."""

from wscore.model.document import ModelDocument, StoredRule
from wscore.model.features import Feature, ValueTerm
from wscore.tabular.labels import label_of
from wscore.training.printed_inputs import CoefficientsCreate


def from_coefficients(body: CoefficientsCreate) -> ModelDocument:
    zeros = [0.0] * len(body.coefficients)
    return ModelDocument(
        method="linear",
        classes=[label_of(label) for label in body.classes],
        features=[Feature(name=name, type="number") for name in body.coefficients],
        terms=[ValueTerm(name=name, feature=name) for name in body.coefficients],
        # The first class scores W and the second scores 0.
        rule=StoredRule(
            center=zeros,
            constants=[body.intercept, 0.0],
            weights=[list(body.coefficients.values()), zeros],
        ),
    )

"""A model from printed functions, with no data behind it."""

import numpy as np

from wscore.errors import Invalid, listing
from wscore.limits import MAX_CLASSES
from wscore.model.document import ModelDocument, StoredRule
from wscore.model.features import Feature, ValueTerm
from wscore.stats.arrays import Floats
from wscore.tabular.labels import label_of, match_key
from wscore.training.options import class_order, positions
from wscore.training.printed_inputs import CoefficientsCreate, PrintedFunction

# Printed numbers are rounded, so W_jk may miss W_ik - W_ij by this share of the largest of them.
_ROUNDING = 0.01


def from_coefficients(body: CoefficientsCreate) -> ModelDocument:
    functions = _functions(body)
    named = (label for function in functions for label in (function.i, function.j))
    classes = list({match_key(label): label_of(label) for label in named}.values())
    if len(classes) > MAX_CLASSES:
        raise Invalid.at("functions", f"`functions` names over {MAX_CLASSES} classes. Merge some.")
    names = list(functions[0].coefficients)
    scores = _class_scores(functions, classes, names)
    if body.classes:
        scores = scores[class_order(body.classes, classes, "classes")]
        classes = [label_of(label) for label in body.classes]
    # Only differences count. With the last class at 0, the first of two scores W itself.
    scores -= scores[-1]
    return ModelDocument(
        method="linear",
        classes=classes,
        features=[Feature(name=name, type="number") for name in names],
        terms=[ValueTerm(name=name, feature=name) for name in names],
        rule=StoredRule(
            center=[0.0] * len(names),
            constants=scores[:, 0].tolist(),
            weights=scores[:, 1:].tolist(),
        ),
    )


def _functions(body: CoefficientsCreate) -> list[PrintedFunction]:
    classes, coefficients, intercept = body.classes or [], body.coefficients, body.intercept
    if body.functions and coefficients is None and intercept is None:
        return body.functions
    if body.functions:
        field = "functions"
    elif len(classes) != 2:
        field = "classes"
    elif coefficients is None or intercept is None:
        field = "coefficients" if coefficients is None else "intercept"
    else:
        i, j = classes
        return [PrintedFunction(i=i, j=j, coefficients=coefficients, intercept=intercept)]
    raise Invalid.at(
        field,
        f"Check `{field}`: give two `classes` with `coefficients` and an `intercept`, or else "
        "`functions`, which holds the first class against each of the others.",
    )


def _class_scores(functions: list[PrintedFunction], classes: list[str], names: list[str]) -> Floats:
    """Each class's constant and weights (k, 1 + p), such that W_ij is row i less row j."""
    pairs: dict[tuple[int, int], Floats] = {}
    for function in functions:
        i, j = positions([function.i, function.j], classes, "functions")
        order = positions(function.coefficients, names, "functions")
        if len(order) < len(names) or (i, j) in pairs:
            raise Invalid.at(
                "functions",
                f"Give {_pair(classes, i, j)} once, with coefficients for {listing(names)}.",
            )
        w = np.full(1 + len(names), function.intercept)
        w[np.add(order, 1)] = list(function.coefficients.values())
        pairs[i, j], pairs[j, i] = w, -w
    if absent := [label for j, label in enumerate(classes) if j and (0, j) not in pairs]:
        message = f"`functions` must set {listing(classes[:1])} against each other class."
        raise Invalid.at("functions", f"{message} Add {listing(absent)}.")
    scores = np.array([np.zeros(1 + len(names)), *(pairs[j, 0] for j in range(1, len(classes)))])
    for (i, j), w in pairs.items():
        slack = _ROUNDING * np.abs([w, scores[i], scores[j]]).max(axis=0)
        if (np.abs(scores[i] - scores[j] - w) > slack).any():
            raise Invalid.at(
                "functions",
                f"{_pair(classes, i, j)} does not follow from the functions of "
                f"{listing(classes[:1])}. Correct it, or leave it out.",
            )
    return scores


def _pair(classes: list[str], i: int, j: int) -> str:
    return f"W({listing([classes[i], classes[j]])})"

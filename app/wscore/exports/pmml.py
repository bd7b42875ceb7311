"""A model's formulas as PMML 4.4.

No model type of PMML has ties, costs and separate covariances, so derived fields do the
arithmetic, and a tree of one level makes the decided class the model's prediction.
"""

import re
from dataclasses import replace
from itertools import chain
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wscore.errors import listing
from wscore.exports.formulas import inputs, not_exportable, results
from wscore.exports.steps import Formula, Step, in_stages
from wscore.model.file import ModelFile
from wscore.version import __version__

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NUMBER = {"optype": "continuous", "dataType": "double"}
_TEXT = {"optype": "categorical", "dataType": "string"}


def as_pmml(model: ModelFile) -> str:
    document, features = model.document, inputs(model.document)
    levels = chain(*([f.title, *f.known_levels, *f.gaps] for f in features))
    names = [feature.name for feature in features]
    texts = [model.name or "", *names, *document.classes, *levels]
    if policy := document.credit and document.credit.policy:
        texts += [*policy.reason_wording.values(), *policy.gap_wording.values()]
        texts += [text for rule in policy.rules for text in (rule.text, rule.code or "")]
    if odd := [ascii(text)[1:-1] for text in texts if _NOT_IN_XML.search(text)]:
        raise not_exportable(f"The model has {listing(odd)}, with a character that XML forbids.")
    answer = results(document, names)
    # All fields share one namespace, so generated names get a prefix that no input has.
    prefix = "wscore:"
    while any(name.startswith(prefix) for name in names):
        prefix += ":"

    root = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    header = SubElement(root, "Header", description=f"wscore model {model.exported_id}")
    SubElement(header, "Application", name="wscore", version=__version__)
    fields = SubElement(root, "DataDictionary")
    tree = SubElement(root, "TreeModel", functionName="classification")
    tree.set("modelName", model.name or model.exported_id or "model")
    schema = SubElement(tree, "MiningSchema")
    for feature in features:
        kind = _NUMBER if feature.type == "number" else _TEXT
        SubElement(fields, "DataField", kind, name=feature.name)
        SubElement(schema, "MiningField", name=feature.name, invalidValueTreatment="returnInvalid")
    target = SubElement(fields, "DataField", _TEXT, name=f"{prefix}class")
    SubElement(schema, "MiningField", name=f"{prefix}class", usageType="target")

    output, derived = SubElement(tree, "Output"), SubElement(tree, "LocalTransformations")
    # Some readers allow no lookup in an output, so each is a derived field first.
    finals = [replace(step, name=f"result{number}") for number, step in enumerate(answer, 1)]
    for step in [*chain(*in_stages(answer)), *finals]:
        field = SubElement(derived, "DerivedField", _type(step), name=prefix + step.name)
        field.append(_spell(step.formula, prefix))
    for step, final in zip(answer, finals, strict=True):
        field = SubElement(output, "OutputField", _type(step), name=step.name)
        field.set("feature", "transformedValue")
        field.append(_spell(final, prefix))
    trunk = SubElement(tree, "Node")
    SubElement(trunk, "True")
    for label in document.classes:
        SubElement(target, "Value", value=label)
        leaf = SubElement(trunk, "Node", score=label)
        SubElement(
            leaf, "SimplePredicate", field=prefix + finals[0].name, operator="equal", value=label
        )
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _type(step: Step) -> dict[str, str]:
    return _TEXT if step.is_text else _NUMBER


def _literal(value: str | float) -> str:
    return value if isinstance(value, str) else repr(float(value))


def _spell(formula: Formula, prefix: str) -> Element:
    match formula:
        case Step():
            return Element("FieldRef", field=prefix + formula.name)
        case str() | int() | float():
            is_text = isinstance(formula, str)
            constant = Element("Constant", dataType="string" if is_text else "double")
            constant.text = _literal(formula)
            return constant
        case ("input", name):
            return Element("FieldRef", field=name)
        case ("given", name):
            formula = ("isNotMissing", ("input", name))
        case ("number", name, largest):
            usable = ("if", ("lessOrEqual", ("abs", ("input", name)), largest), ("input", name))
            formula = ("if", ("given", name), usable)
        case ("text", name):
            spaced = ("replace", ("lowercase", ("input", name)), r"(\s|\xA0)+", " ")
            tidy = ("if", ("matches", ("input", name), r"[^\s\xA0]"), ("trimBlanks", spaced))
            formula = ("if", ("given", name), tidy)
        case ("lookup", step, table, otherwise):
            return _lookup(prefix + step.name, table, otherwise)
        case ("bins", step, edges, values, gap):
            return _bins(prefix + step.name, edges, values, gap)
        case ("joined", *parts):
            # An empty constant would be read as missing.
            pairs = zip(parts[::2], parts[1::2], strict=True)
            texts = chain(*((("if", met, text, " "), " ") for met, text in pairs))
            formula = ("trimBlanks", ("replace", ("concat", *texts), " +", " "))
        case ("case" | "and" | "or" | "sum", only):
            return _spell(only, prefix)
        case ("case", condition, then, None):
            formula = ("if", condition, then)
        case ("case", condition, then, *rest) if len(rest) < 20:
            formula = ("if", condition, then, ("case", *rest))
        case ("case", *branches):
            # In halves: an `if` inside an `if` for each of hundreds of inputs overflows the stack.
            half = len(branches) // 4 * 2
            first, second = ("case", *branches[:half], None), ("case", *branches[half:])
            formula = ("if", ("or", *branches[:half:2]), first, second)
    apply = Element("Apply", function=formula[0])
    apply.extend([_spell(operand, prefix) for operand in formula[1:]])
    return apply


def _lookup(field: str, table: dict[str | int, str | float], otherwise: float | None) -> Element:
    data_type = "string" if str in map(type, table.values()) else "double"
    lookup = Element("MapValues", outputColumn="to", dataType=data_type)
    if otherwise is not None:
        lookup.set("defaultValue", _literal(otherwise))
    SubElement(lookup, "FieldColumnPair", field=field, column="from")
    rows = SubElement(lookup, "InlineTable")
    for key, value in table.items():
        row = SubElement(rows, "row")
        SubElement(row, "from").text = _literal(key)
        SubElement(row, "to").text = _literal(value)
    return lookup


def _bins(field: str, edges: list[float], values: list[float], gap: float) -> Element:
    bins = Element("Discretize", field=field, dataType="double", mapMissingTo=_literal(gap))
    for low, high, value in zip([None, *edges], [*edges, None], values, strict=True):
        margins = {"leftMargin": low, "rightMargin": high}
        SubElement(
            SubElement(bins, "DiscretizeBin", binValue=_literal(value)),
            "Interval",
            {side: _literal(edge) for side, edge in margins.items() if edge is not None},
            closure="closedOpen",
        )
    return bins

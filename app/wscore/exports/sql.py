"""A model's formulas as one query, in SQL that SQLite and Postgres both run."""

import math
from collections import Counter
from itertools import chain

from wscore.errors import listing
from wscore.exports.formulas import inputs, not_exportable, results
from wscore.exports.steps import Formula, Step, in_stages, needs
from wscore.model.file import ModelFile

# Postgres allows 1,664 columns, and SQLite 1,000 operators in a row.
MAX_COLUMNS = 900
MAX_NAME_BYTES = 63
_INFIX = {
    **{sign: sign for sign in "-*/"},
    **{"sum": "+", "and": "AND", "or": "OR", "equal": "="},
    **{"lessThan": "<", "lessOrEqual": "<=", "greaterThan": ">"},
}
_HEAD = """-- wscore model {id}, for SQLite 3.35 or later and for Postgres.
-- A row that the service would refuse gets no score, and `error` says why.
-- Each LIMIT leaves out no row: it stops the planner from pasting a stage into the next.
"""
_FENCE = f"LIMIT {2**63 - 1} OFFSET 0"


def as_sql(model: ModelFile, table: str, keep: list[str] | None) -> str:
    """`table` may be `schema.table`. The columns in `keep` come first in the result."""
    keep = list(dict.fromkeys(keep or [feature.name for feature in inputs(model.document)]))
    answer = results(model.document, keep)
    stages = in_stages(answer)
    _check_names([feature.name for feature in inputs(model.document)])
    _check_names([*keep, *(step.name for step in answer)])

    kept = {f"kept{number}": name for number, name in enumerate(keep, 1)}
    columns = [f"{alias} AS {_name(name)}" for alias, name in kept.items()]
    columns += [f"{_spell(step.formula)} AS {_name(step.name)}" for step in answer]
    query = _select(columns, f"wscore_stage{len(stages)}")
    # From the last stage back, so that each passes on only what is still needed.
    needed = dict.fromkeys(chain(*(needs(step.formula) for step in answer)))
    parts: list[str] = []
    for number, stage in reversed(list(enumerate(stages, 1))):
        for step in stage:
            del needed[step]
        columns, source = [*kept, *(step.name for step in needed)], f"wscore_stage{number - 1}"
        if number == 1:
            columns = [f"{_column(name)} AS {alias}" for alias, name in kept.items()]
            source = ".".join(map(_name, table.split("."))) + " AS input"
        select = _select([*columns, *map(_definition, stage)], source)
        parts.insert(0, f"wscore_stage{number} AS (\n{select} {_FENCE}\n)")
        needed |= dict.fromkeys(chain(*(needs(step.formula) for step in stage)))
    return _HEAD.format(id=model.exported_id) + "WITH " + ", ".join(parts) + f"\n{query}\n"


def _check_names(names: list[str]) -> None:
    cut = {name: name.encode()[:MAX_NAME_BYTES].decode(errors="ignore") for name in names}
    counts = Counter(cut.values())
    if alike := [name for name in names if counts[cut[name]] > 1]:
        raise not_exportable(
            f"Postgres cuts names at {MAX_NAME_BYTES} bytes, so SQL cannot tell the model's "
            f"columns {listing(alike)} apart."
        )


def _select(columns: list[str], source: str) -> str:
    if len(columns) > MAX_COLUMNS:
        raise not_exportable(
            f"The model's terms and classes need {len(columns)} columns at once, and SQL is "
            f"limited to {MAX_COLUMNS}."
        )
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _definition(step: Step) -> str:
    # Postgres would compute with constants as decimals, which is slow and rounds differently.
    formula = _spell(step.formula)
    return f"{formula if step.is_text else _double(formula)} AS {step.name}"


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _column(name: str) -> str:
    # Unqualified, the name of an absent column would be a string to SQLite.
    return f"input.{_name(name)}"


def _double(sql: str) -> str:
    return f"CAST({sql} AS DOUBLE PRECISION)"


def _below(edge: float) -> str:
    """SQLite misreads some numbers, which would move a value to the next bin.

    It takes the least number above 0 for 0, and reads a few shortest forms one bit off.
    """
    if edge == math.ulp(0):
        return "<= 0"
    return f"< {edge!r}" if round(edge, 4) == edge and abs(edge) < 1e9 else f"< {edge:.18e}"


def _spell(formula: Formula) -> str:
    match formula:
        case None:
            return "NULL"
        case Step():
            return formula.name
        case str():
            return "'" + formula.replace("'", "''") + "'"
        case int():
            return str(formula)
        case float():
            return repr(float(formula))
        case ("given", name):
            return f"{_column(name)} IS NOT NULL"
        case ("number", name, largest):
            # SQLite would cast any text to 0.
            number = _double(_column(name))
            is_number = f"{number} = {_column(name)} AND abs({number}) <= {_spell(largest)}"
            # Postgres casts the `real` 31.8 to 31.799999, but writes it as 31.8. Only SQLite has
            # no single precision, and its text would lose digits.
            by_text = _double(f"CAST({_column(name)} AS TEXT)")
            exact = f"CASE WHEN CAST(0.1 AS REAL) = 0.1 THEN {number} ELSE {by_text} END"
            return f"CASE WHEN {is_number} THEN {exact} END"
        case ("text", name):
            text = f"lower(CAST({_column(name)} AS TEXT))"
            for spaces in ("\t", "\N{NO-BREAK SPACE}", " " * 4, " " * 3, " " * 2):
                text = f"replace({text}, '{spaces}', ' ')"
            return f"nullif(trim({text}), '')"
        case ("lookup", step, table, otherwise):
            whens = " ".join(f"WHEN {_spell(key)} THEN {_spell(table[key])}" for key in table)
            return f"CASE {step.name} {whens} ELSE {_spell(otherwise)} END"
        case ("bins", step, edges, values, gap):
            below = zip(map(_below, edges), map(_spell, values), strict=False)
            whens = "".join(f" WHEN {step.name} {test} THEN {value}" for test, value in below)
            return f"CASE WHEN {step.name} IS NULL THEN {gap}{whens} ELSE {values[-1]} END"
        case ("joined", *parts):
            pairs = zip(map(_spell, parts[::2]), parts[1::2], strict=True)
            texts = (f"CASE WHEN {met} THEN {_spell(t)} || ' ' ELSE '' END" for met, t in pairs)
            return f"rtrim({' || '.join(texts)})"
        case ("min", *values):
            # Both databases name a VALUES column `column1`, if the first row gives it no name.
            listed = ", ".join(f"({_spell(value)})" for value in (None, *values))
            return f"(SELECT min(column1) FROM (VALUES {listed}) AS each_value)"
        case ("max", *values):
            # The two databases give this function different names.
            leads = [
                (("and", *(("lessOrEqual", later, value) for later in values[index:])), value)
                for index, value in enumerate(values[:-1], 1)
            ]
            return _spell(("case", *chain(*leads), values[-1]))
    operator, operands = formula[0], list(map(_spell, formula[1:]))
    if operator == "case" and len(operands) > 1:
        branches = zip(operands[::2], operands[1::2], strict=False)
        whens = " ".join(f"WHEN {condition} THEN {then}" for condition, then in branches)
        return f"CASE {whens} ELSE {operands[-1]} END"
    if operator == "case":
        return operands[0]
    if operator == "isMissing":
        return f"{operands[0]} IS NULL"
    if operator in _INFIX:
        return "(" + f" {_INFIX[operator]} ".join(operands) + ")"
    return f"{operator}({operands[0]})"

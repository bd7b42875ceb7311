"""Recorded requests and answers as plain values, and the rows of a batch within them."""

from collections.abc import Callable, Collection
from typing import Any

from pydantic_core import to_json

from wscore.parsing import parse_json
from wscore.server.record.records import is_arrow

Values = dict[str, Any]
Change = Callable[[list[Any]], Any]


def values_of(body: bytes) -> Values:
    if not is_arrow(body):
        values: Values = parse_json(body)
        return values
    from wscore.model import arrow_batches

    return {"columns": arrow_batches.columns(arrow_batches.read(body))}


def as_json(values: Any) -> bytes:
    """Strict JSON of whatever a caller could send. orjson refuses integers beyond 64 bits."""
    return to_json(values, inf_nan_mode="null", bytes_mode="base64")


def asked_in_row(request: Values, row: int) -> Any:
    if request.get("rows") is not None:
        return request["rows"][row - 1]
    return {name: cells[row - 1] for name, cells in request["columns"].items()}


def answered_in_row(answer: Values, row: int) -> Values:
    one = _each_column(answer, lambda cells: cells[row - 1])
    if "columns" in one:
        return dict(one["columns"])
    return one | {
        "w": [{"i": w["i"], "j": w["j"], "value": w["values"]} for w in one["w"]],
        "errors": [fault for fault in answer["errors"] if fault["row"] == row],
    }


def without(request: bytes, answer: bytes, rows: Collection[int]) -> tuple[bytes, bytes]:
    """Both bodies with nulls for these rows, so that the others keep their numbers."""
    asked = _each_list(values_of(request), _blanker(rows))
    answered = answer_without(values_of(answer), rows)
    return _written_like(request, asked), _written_like(answer, answered)


def answer_without(answer: Values, rows: Collection[int]) -> Values:
    blanked = _each_column(answer, _blanker(rows))
    if "errors" in answer:
        gone = set(rows)
        blanked["errors"] = [fault for fault in answer["errors"] if fault["row"] not in gone]
    return blanked


def _written_like(body: bytes, values: Values) -> bytes:
    if not is_arrow(body):
        # An infinity must stay one: its row was refused for it, and must be again in a replay.
        return to_json(values, inf_nan_mode="constants")
    import pyarrow as pa

    from wscore.model import arrow_batches

    # Made anew from the values, since the old buffers and dictionaries hold the erased ones.
    arrays = {}
    for field in arrow_batches.read(body).schema:
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        keeps_type = pa.types.is_integer(kind) or field.type in (
            pa.float32(),
            pa.float64(),
            pa.string(),
        )
        arrays[field.name] = pa.array(values["columns"][field.name], kind if keeps_type else None)
    return arrow_batches.as_stream(pa.record_batch(arrays))


def _blanker(rows: Collection[int]) -> Change:
    def blank(cells: list[Any]) -> list[Any]:
        cells = cells.copy()
        for row in rows:
            cells[row - 1] = None
        return cells

    return blank


def _each_list(value: Any, change: Change) -> Any:
    if isinstance(value, dict):
        return {name: _each_list(item, change) for name, item in value.items()}
    return change(value) if isinstance(value, list) else value


def _each_column(answer: Values, change: Change) -> Values:
    """Change each list that has an item for every row."""

    def changed(name: str, value: Any) -> Any:
        if name in ("w", "canonical"):
            return [_each_list(item, change) for item in value]
        return value if name == "errors" else _each_list(value, change)

    return {name: changed(name, value) for name, value in answer.items()}

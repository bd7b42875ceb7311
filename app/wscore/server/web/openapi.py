"""The OpenAPI document: what FastAPI derives, plus access, errors and examples that run."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from wscore import errors
from wscore.server.problem_details import ProblemRead
from wscore.server.web.problems import MEDIA_TYPE
from wscore.server.web.routing import DEFERRED_BODIES

_SCHEMAS = "#/components/schemas/"
_PROBLEMS = (
    errors.Unauthorized,
    errors.Forbidden,
    errors.NotFound,
    errors.Conflict,
    errors.TooLarge,
    errors.Invalid,
    errors.TooManyRequests,
    errors.Unavailable,
)
_FILE = {"type": "string", "format": "binary", "description": "The table, in any readable format"}


def build(api: FastAPI, ids: dict[str, str]) -> dict[str, Any]:
    """`ids` holds the demo's real ids, which take the place of those in the examples."""
    document = get_openapi(
        title=api.title,
        version=api.version,
        description=api.description,
        routes=api.routes,
        separate_input_output_schemas=False,
    )
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    shapes = [(shape, "validation") for shape in (ProblemRead, *DEFERRED_BODIES.values())]
    _, deferred = models_json_schema(shapes, ref_template=_SCHEMAS + "{model}")  # type: ignore[arg-type]
    schemas = components["schemas"] = deferred["$defs"] | components["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    components["responses"] = {
        problem.__name__: {
            "description": problem.__doc__,
            "content": {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "ProblemRead"}}},
        }
        for problem in _PROBLEMS
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            _complete(operation, schemas)
            _add_path_examples(path, method, operation)
    completed: dict[str, Any] = _with_ids(document, ids)
    return completed


def _complete(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    scopes = operation.get("x-scopes")
    for problem in _PROBLEMS if scopes else [errors.Unavailable]:
        reference = {"$ref": f"#/components/responses/{problem.__name__}"}
        operation["responses"][str(problem.status)] = reference
    if scopes:
        needs = " or ".join(f"`{scope}`" for scope in scopes)
        operation["description"] = f"{operation.get('description', '')}\n\nScope: {needs}.".lstrip()
    if operation.pop("x-body", None) == "upload":
        reference = operation["requestBody"]["content"]["multipart/form-data"]["schema"]["$ref"]
        form = schemas[reference.removeprefix(_SCHEMAS)]
        form["properties"] = {"file": _FILE} | form.get("properties", {})
        form["required"] = sorted({"file", *form.get("required", [])})


def _add_path_examples(path: str, method: str, operation: dict[str, Any]) -> None:
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "path" and "examples" not in parameter["schema"]:
            kind = path.split("/")[2].removesuffix("es" if "aliases" in path else "s")
            if path.endswith("{decision_id}/rows"):
                kind = "file-decision"
            # Trying a deletion must not break the other examples.
            spare = "spare-" if method == "delete" else ""
            parameter["example"] = (
                "loans" if kind == "model" and not spare else f"demo-{spare}{kind}-id"
            )


def _with_ids(value: Any, ids: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_ids(item, ids) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_ids(item, ids) for item in value]
    return ids.get(value, value) if isinstance(value, str) else value

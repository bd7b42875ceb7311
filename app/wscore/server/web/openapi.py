"""The OpenAPI document: what FastAPI derives, plus access, errors and examples that run."""

import json
import re
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from wscore import errors
from wscore.server.problem_details import ProblemRead
from wscore.server.web.problems import MEDIA_TYPE, RequestTimeout, UnsupportedMediaType
from wscore.server.web.routing import DEFERRED_BODIES

_SCHEMAS = "#/components/schemas/"
_PROBLEMS = (
    errors.Unauthorized,
    errors.Forbidden,
    errors.NotFound,
    RequestTimeout,
    errors.Conflict,
    errors.TooLarge,
    UnsupportedMediaType,
    errors.Invalid,
    errors.TooManyRequests,
    errors.Unavailable,
)
_EXAMPLE_ID = re.compile(r"demo-[a-z-]+-id")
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
    for operations in document["paths"].values():
        for method, operation in operations.items():
            _complete(operation, schemas)
            _add_parameter_examples(method, operation)
    text = _EXAMPLE_ID.sub(lambda name: ids.get(name[0], name[0]), json.dumps(document))
    completed: dict[str, Any] = json.loads(text)
    return completed


def _complete(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    scopes = operation.get("x-scopes")
    for problem in _problems_of(operation):
        reference = {"$ref": f"#/components/responses/{problem.__name__}"}
        operation["responses"][str(problem.status)] = reference
    if scopes:
        needs = " or ".join(f"`{scope}`" for scope in scopes)
        operation["description"] = f"{operation.get('description', '')}\n\nScope: {needs}.".lstrip()
    if operation.pop("x-body", None) == "upload":
        reference = operation["requestBody"]["content"]["multipart/form-data"]["schema"]["$ref"]
        form = schemas[reference.removeprefix(_SCHEMAS)]
        for field in form.get("properties", {}).values():
            # Swagger UI draws a file picker for any text that has a media type, JSON included.
            for choice in field.get("anyOf", [field]):
                choice.pop("contentMediaType", None)
                choice.pop("contentSchema", None)
        form["properties"] = {"file": _FILE} | form.get("properties", {})
        form["required"] = sorted({"file", *form.get("required", [])})


def _problems_of(operation: dict[str, Any]) -> list[type[errors.Problem]]:
    names = set(operation.pop("x-errors", []))
    if "x-scopes" in operation:
        # Any such route refuses an unknown parameter, and looks up its key in the database.
        names |= {"Unauthorized", "Forbidden", "Invalid", "TooManyRequests", "Unavailable"}
    if "requestBody" in operation:
        names |= {"RequestTimeout", "TooLarge", "UnsupportedMediaType"}
    if any(parameter["in"] == "path" for parameter in operation.get("parameters", [])):
        names.add("NotFound")
    return [problem for problem in _PROBLEMS if problem.__name__ in names]


def _add_parameter_examples(method: str, operation: dict[str, Any]) -> None:
    """`dataset_id` gets the demo's dataset; in a deletion, a spare that no other example needs."""
    spare = "spare-" if method == "delete" else ""
    for parameter in operation.get("parameters", []):
        if examples := parameter["schema"].get("examples"):
            # Swagger UI does not look for a parameter's example in its schema.
            parameter["example"] = examples[0]
        elif parameter["in"] == "path":
            parameter["example"] = f"demo-{spare}{parameter['name'].removesuffix('_id')}-id"

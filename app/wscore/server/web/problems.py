"""Every error leaves as `application/problem+json`."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from wscore.errors import Problem
from wscore.parsing import invalid_from
from wscore.server.problem_details import ProblemRead, as_problem

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
_ROUTING = {
    404: ("not_found", "There is no such route. See /docs."),
    405: ("method_not_allowed", "This route does not take that method. See /docs."),
}


def respond(error: BaseException) -> Response:
    problem = _translate(error)
    headers = getattr(error, "headers", None) or _HEADERS.get(problem.status)
    return Response(ProblemRead.of(problem).model_dump_json(), problem.status, headers, MEDIA_TYPE)


def _translate(error: BaseException) -> Problem:
    if isinstance(error, RequestValidationError):
        # The first step of each place only says whether it is in the body, path or query.
        return invalid_from([{**fault, "loc": fault["loc"][1:]} for fault in error.errors()])
    if isinstance(error, HTTPException):
        # FastAPI wraps whatever goes wrong while it reads a body.
        if error.__cause__:
            return as_problem(error.__cause__)
        code, detail = _ROUTING.get(error.status_code, ("bad_request", error.detail))
        problem = Problem(detail, code=code)
        problem.status = error.status_code
        return problem
    return as_problem(error)


def install(api: FastAPI) -> None:
    async def handle(_request: Request, error: Exception) -> Response:
        return respond(error)

    for kind in (Problem, RequestValidationError, HTTPException, Exception):
        api.add_exception_handler(kind, handle)

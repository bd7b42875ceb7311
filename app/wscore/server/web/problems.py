"""Every error is answered as `application/problem+json`."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException

from wscore.errors import Problem
from wscore.parsing import invalid_from
from wscore.server.problem_details import ProblemRead, as_problem
from wscore.server.web import addresses

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    415: {"Accept-Encoding": "identity"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
_ROUTING = {
    404: ("not_found", "There is no such route. See /docs."),
    405: ("method_not_allowed", "This route does not take that method. See /docs."),
}


class RequestTimeout(Problem):
    """The body stopped arriving."""

    status = 408
    code = "request_timeout"


class UnsupportedMediaType(Problem):
    """The body has a `Content-Encoding`."""

    status = 415
    code = "unsupported_encoding"


def respond(error: BaseException) -> Response:
    problem = _translate(error)
    headers = _HEADERS.get(problem.status)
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


def _allowed_methods(api: FastAPI, path: str) -> str:
    """FastAPI names only those of the first route that has this path."""
    routes = [each for each in iter_route_contexts(api.routes) if each.path_regex.match(path)]
    # A folder of static files has no methods of its own.
    methods = {method for route in routes for method in route.methods or ["GET"]}
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def install(api: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        response = respond(error)
        if response.status_code == 405:
            response.headers["Allow"] = _allowed_methods(api, request.scope["path"])
        unrouted = response.status_code == 404 and isinstance(error, HTTPException)
        return (unrouted and addresses.without_last_slash(request.scope)) or response

    for kind in (Problem, RequestValidationError, HTTPException, Exception):
        api.add_exception_handler(kind, handle)

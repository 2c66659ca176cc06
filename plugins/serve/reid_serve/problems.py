"""Failures, as JSON for a program and as a page for a person."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from reid_core import ConflictError, ContradictionError, InputError, PluginError
from reid_serve import uploads
from reid_serve.rendering import render
from reid_serve.schemas import Problem

_KINDS = (
    (ConflictError, 409, "conflict"),
    (ContradictionError, 409, "contradiction"),
    (InputError, 400, "bad_request"),
    (OSError, 503, "unavailable"),
    (MemoryError, 503, "unavailable"),
    (PluginError, 500, "failure"),
)
EXPLAINED = (HTTPException, RequestValidationError, *(kind for kind, _, _ in _KINDS))
# The core's remedies name the command line's options.
_OPTIONS = {
    " (--overrule)": "",
    "--identity": "an identity, or give them a track",
    "--since and --until": "since and until",
    ", or use --skip-unreadable": "",
    "use --no-calibrate": "refit without calibration",
    "a person, or what is --older-than an age": "people, tracks, or what is older than an age",
}
_TITLES = {
    401: "This gallery is private",
    403: "That is not allowed",
    404: "Not found",
    409: "The gallery has changed",
    503: "The gallery is not available",
}


def describe(error: BaseException) -> tuple[int, Problem]:
    """The status and the body that tell of it."""
    if isinstance(error, HTTPException):
        status, kind = error.status_code, HTTPStatus(error.status_code).name.lower()
        detail = uploads.TOO_LARGE if status == 413 else error.detail
    elif isinstance(error, RequestValidationError):
        faults = (
            f"{'.'.join(map(str, e['loc'][1:] or e['loc']))}: {e['msg']}."
            for e in error.errors()[:5]
        )
        status, kind, detail = 422, "invalid", " ".join(faults)
    else:
        found = ((status, kind) for cause, status, kind in _KINDS if isinstance(error, cause))
        status, kind = next(found, (500, "failure"))
        detail = str(error) or type(error).__name__
        for option, words in _OPTIONS.items():
            detail = detail.replace(option, words)
    return status, Problem(error=kind, detail=detail.encode(errors="replace").decode())


async def explain(request: Request, error: Exception) -> Response:
    status, problem = describe(error)
    path = request.scope["path"]
    if path.startswith("/api/") or "text/html" not in request.headers.get("accept", ""):
        response: Response = JSONResponse(problem.model_dump(), status)
    else:
        title = _TITLES.get(status, "That did not work")
        response = render("problem.html", status=status, title=title, problem=problem)
        response.status_code = status
    response.headers.update(getattr(error, "headers", None) or {})
    return response

"""How a request that failed is answered: with a page for a browser, and with JSON for a program."""

import logging
from functools import partial
from http import HTTPStatus
from urllib.parse import urlencode, urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from fupan.app.web.visit import Visit
from fupan.errors import DiskError, FupanError, ServiceError
from fupan.wording import gist_of

log = logging.getLogger("fupan.serve")


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(FupanError)
    def refuse(request: Request, error: FupanError) -> Response:
        visit = visit_of(request)
        if isinstance(error, ServiceError) and not (visit.session or _is_call(request)):
            # The message can name a host or a path. Without the store, nobody is known to be a user.
            log.warning("%s", error)
            return failure(request, 503, gist_of(error, visit.language))
        return visit.refusing(error, partial(failure, request))

    @app.exception_handler(OSError)
    def blame_disk(request: Request, error: OSError) -> Response:
        return refuse(request, DiskError.of(error))

    @app.exception_handler(HTTPException)
    def fail(request: Request, error: HTTPException) -> Response:
        if error.status_code == 401:
            return _challenge(visit_of(request))
        said = None if error.detail == HTTPStatus(error.status_code).phrase else error.detail
        response = failure(request, error.status_code, said)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    def explain(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        if not _is_call(request):
            return failure(request, 404 if problem["loc"][0] == "path" else 400)
        remedy = " Send a JSON object, with Content-Type: application/json." * (problem["loc"] == ("body",))
        return failure(request, 400, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}.{remedy}")

    @app.exception_handler(Exception)
    def own_up(request: Request, _: Exception) -> Response:
        """uvicorn then logs the traceback, and closes the connection."""
        response = failure(request, 500, visit_of(request).say("error.unexpected"))
        response.headers["Connection"] = "close"
        return response


def failure(request: Request, status: int, message: str | None = None) -> Response:
    visit = visit_of(request)
    if _is_call(request) or not visit.wants_page:
        return JSONResponse({"error": message or HTTPStatus(status).phrase}, status)
    missing = "error.missing" if visit.workspace.caller.sees_all else "access.missing"
    problem = message or visit.say(missing if status in (404, 405) else "error.malformed")
    reads = request.method == "GET"
    passing = reads and status in (429, 503)
    return visit.page("error", status, problem, code=status, here=visit.here if reads else "/", passing=passing)


def visit_of(request: Request) -> Visit:
    return getattr(request.state, "visit", None) or Visit(request)


def _is_call(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))


def _challenge(visit: Visit) -> Response:
    if visit.wants_page and not _is_call(visit.request):
        # A form's own address may have no page, so its sender goes back to where the form was.
        came_from = urlsplit(visit.request.headers.get("referer", "")).path.removeprefix(visit.root)
        wanted = visit.here if visit.request.method == "GET" else came_from
        return visit.redirect(f"/sign-in?{urlencode({'next': wanted})}" if wanted != "/" else "/sign-in")
    if not visit.service.password:
        return JSONResponse({"error": "sign in with a browser. A program needs PREFECT_API_AUTH_STRING set."}, 401)
    challenge = {"WWW-Authenticate": 'Basic realm="fupan"'}
    return JSONResponse({"error": "give the user and password of PREFECT_API_AUTH_STRING."}, 401, challenge)

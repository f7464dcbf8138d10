"""The application: its parts, what every answer carries, how errors look, and running it beside the service."""

from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from secrets import token_urlsafe
from threading import Thread
from urllib.parse import urlencode, urlsplit

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from fupan.app.web import (
    accounts,
    actions,
    chat,
    evaluation,
    incidents,
    reports,
    requests,
    retrospectives,
    reviews,
    traces,
)
from fupan.app.web.pending import Desk, noting_progress
from fupan.app.web.visit import STATUS, Visit
from fupan.errors import FupanError
from fupan.review.accounts import Throttle, list_users
from fupan.tasks.serving.guard import Guard
from fupan.tasks.serving.service import Service
from fupan.wording import template_text

MOST_BYTES = 65_536
MOST_REVIEW_BYTES = 2_000_000
"""A review's form holds each text twice, at nine bytes to a Chinese character."""
POLICY = (
    "default-src 'none'; style-src 'self'; img-src data:; frame-src 'self'; form-action 'self'; base-uri 'self'; "
    "frame-ancestors 'none'"
)
# With no referrer at all, browsers would send a form's Origin as null.
HEADERS = {"Referrer-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin"}

Respond = Callable[[Request], Awaitable[Response]]


def create_app(service: Service) -> FastAPI:
    # FastAPI's own pages load their scripts from a CDN, and its telemetry would see the link that creates an admin.
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry={"exclude": lambda _: True})
    app.state.service, app.state.throttle, app.state.invitation = service, Throttle(), token_urlsafe(24)
    app.state.desk = Desk()
    app.state.readings = deque(maxlen=requests.MOST_REMEMBERED)
    for part in (accounts, chat, reports, requests, reviews, incidents, actions, evaluation, traces, retrospectives):
        app.include_router(part.router)
    style = template_text("report/report.css") + template_text("web/site.css")

    @app.get("/site.css")
    def stylesheet() -> Response:
        return Response(style, media_type="text/css")

    app.add_middleware(Guard, has_password=service.password is not None)

    # Added after the guard, this lies outside it, and so replaces the loose policy that Prefect's UI needs.
    @app.middleware("http")
    async def limit_and_mark(request: Request, respond: Respond) -> Response:
        most = MOST_REVIEW_BYTES if request.scope["path"].startswith("/runs/") else MOST_BYTES
        if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > most:
            return JSONResponse({"error": f"send a Content-Length of at most {most:,} bytes."}, 413)
        request.state.policy = POLICY
        response = await respond(request)
        response.headers.update(HEADERS | {"Content-Security-Policy": request.state.policy})
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.exception_handler(FupanError)
    def refuse(request: Request, error: FupanError) -> Response:
        return _failure(request, STATUS[error.exit_status], str(error))

    @app.exception_handler(HTTPException)
    def fail(request: Request, error: HTTPException) -> Response:
        if error.status_code == 401:
            return _challenge(_visit(request))
        said = None if error.detail == HTTPStatus(error.status_code).phrase else error.detail
        response = _failure(request, error.status_code, said)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    def explain(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        if not _is_call(request):
            return _failure(request, 404 if problem["loc"][0] == "path" else 400)
        remedy = " Send a JSON object, with Content-Type: application/json." * (problem["loc"] == ("body",))
        return _failure(request, 400, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}.{remedy}")

    return app


@contextmanager
def running(service: Service) -> Iterator[str | None]:
    """While there is no user, this gives the link that creates the first."""
    app = create_app(service)
    # Without a password, the site answers only on loopback.
    base = (service.password and service.workspace.settings.public_url) or service.addresses.site
    setup = None if list_users(service.workspace) else f"{base.rstrip('/')}/setup?token={app.state.invitation}"
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2))
    thread = Thread(target=server.run, args=([service.listener],), daemon=True)
    thread.start()
    try:
        with noting_progress():
            yield setup
    finally:
        server.should_exit = True
        thread.join(5)


def _visit(request: Request) -> Visit:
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


def _failure(request: Request, status: int, message: str | None = None) -> Response:
    visit = _visit(request)
    if _is_call(request) or not visit.wants_page:
        return JSONResponse({"error": message or HTTPStatus(status).phrase}, status)
    problem = message or visit.say("error.missing" if status in (404, 405) else "error.malformed")
    return visit.page("error", status, problem=problem, here=visit.here if request.method == "GET" else "/")

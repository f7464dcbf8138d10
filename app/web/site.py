"""The application: who may come in, how errors look, and running it beside the service."""

from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from secrets import compare_digest
from threading import Thread

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from fupan.app.web import reports, retrospectives
from fupan.errors import FupanError
from fupan.tasks.serving.guard import Guard
from fupan.tasks.serving.service import Service

MOST_BYTES = 65_536
_STATUS = {1: 422, 2: 400, 3: 503}


def create_app(service: Service) -> FastAPI:
    # FastAPI's own pages load their scripts from a CDN.
    app = FastAPI(openapi_url=None)
    app.include_router(reports.routes(service))
    app.include_router(retrospectives.routes(service))

    @app.middleware("http")
    async def admit(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if service.password and not (
            scheme.lower() == "basic" and compare_digest(given.encode(), b64encode(service.password.encode()))
        ):
            challenge = {"WWW-Authenticate": 'Basic realm="fupan"'}
            return JSONResponse({"error": "give the user and password of PREFECT_API_AUTH_STRING."}, 401, challenge)
        if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MOST_BYTES:
            return JSONResponse({"error": f"send a Content-Length of at most {MOST_BYTES:,} bytes."}, 413)
        return await respond(request)

    @app.exception_handler(FupanError)
    def refuse(_: Request, error: FupanError) -> Response:
        return JSONResponse({"error": str(error)}, _STATUS[error.exit_status])

    @app.exception_handler(HTTPException)
    def fail(_: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    def explain(_: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        remedy = " Send a JSON object, with Content-Type: application/json." * (problem["loc"] == ("body",))
        return JSONResponse({"error": f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}.{remedy}"}, 400)

    app.add_middleware(Guard, has_password=service.password is not None)
    return app


@contextmanager
def running(service: Service) -> Iterator[None]:
    server = uvicorn.Server(uvicorn.Config(create_app(service), log_level="error", timeout_graceful_shutdown=2))
    thread = Thread(target=server.run, args=([service.listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)

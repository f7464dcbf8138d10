"""The HTTP server of the web site and of the Feishu bot."""

import uvicorn
from starlette.types import ASGIApp

MOST_CONNECTIONS = 500
"""Past these, uvicorn answers 503 at once. Many systems allow a process 1,024 open files."""
IDLE_SECONDS = 65
"""Proxies commonly keep a connection for a minute, and a request fails if it is closed as they use it."""


def server_of(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="error",
        limit_concurrency=MOST_CONNECTIONS + 1,  # uvicorn refuses the connection that reaches its limit.
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)

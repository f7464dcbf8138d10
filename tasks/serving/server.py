"""Prefect's server and UI behind the guard, on a socket that is already bound. Usage: python -m ... DESCRIPTOR"""

import socket
import sys

import uvicorn
from prefect.server.api.collections import KNOWN_VIEWS
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings

from fupan.tasks.serving.guard import Guard

if __name__ == "__main__":
    # The server fetches these lists from GitHub, and no setting stops it. Without an address it reads its own copies.
    KNOWN_VIEWS.update(dict.fromkeys(KNOWN_VIEWS, ""))
    app = Guard(create_app(final=True), has_password=get_current_settings().server.api.auth_string is not None)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])

"""A stand-in for any JSON API, and a way to run one specialist's checks."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from fupan.evidence import Assignment, Clue
from fupan.team.specialists import standard_checks
from fupan.workspace import Workspace


def check(folder, specialist, kind, name, hours_ago=0):
    now = datetime.now(UTC) - timedelta(hours=hours_ago)
    clues = [Clue(kind=kind, name=name)]
    asked = Assignment(specialist=specialist, question="", start=now - timedelta(days=1), end=now, clues=clues)
    return [evidence for evidence, _ in standard_checks(Workspace.open(folder.path), specialist, asked)]


def verdicts(evidence):
    return [(each.state, each.kind) for each in evidence]


@dataclass
class Api:
    url: str = ""
    replies: dict = field(default_factory=dict)
    """By path: JSON, or a function of the request that returns JSON, or None once it has answered by itself."""
    requests: list = field(default_factory=list)


@contextmanager
def api():
    stub = Api()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
            stub.requests.append(self)
            if (reply := stub.replies.get(self.path.partition("?")[0], stub.replies.get("*"))) is None:
                self.answer(404)
            elif (reply := reply(self) if callable(reply) else reply) is not None:
                self.answer(200, json.dumps(reply).encode())

        do_POST = do_GET

        def answer(self, status, content=b"", **headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stub.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield stub
        finally:
            server.shutdown()

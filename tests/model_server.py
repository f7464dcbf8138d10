"""A loopback server that speaks OpenAI's chat completions, as well or as badly as a test scripts it.

    with ModelServer(lambda request: {"city": request.options("city")[0]}) as server:
        folder.write(YAML + server.settings)

A script gives a dict (sent as JSON), a text (sent as it is), or one of the misbehaviours below. A list of those is
played in turn, and its last item repeats.
"""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-loopback-0123456789"


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return self.messages[0]["content"]

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.messages)

    @property
    def output(self):
        return self.body.get("response_format", {}).get("type")

    @property
    def is_retry(self):
        return len(self.messages) > 2

    def block(self, name):
        return self.messages[1]["content"].partition(f"<{name}>\n")[2].partition(f"\n</{name}>")[0]

    @property
    def schema(self):
        """Also in JSON mode, where it is only in the prompt."""
        return json.loads(self.block("shape"))

    def options(self, name):
        """What is offered for the first field of this name, however deep it lies."""
        nodes = [self.schema, *self.schema.get("$defs", {}).values()]
        node = next(each["properties"][name] for each in nodes if name in each.get("properties", {}))
        while "enum" not in (node := self._resolve(node)):
            node = node["items"] if "items" in node else node["anyOf"][0]
        return node["enum"]

    def example(self, node=None):
        """The least reply that fits the schema: first options, and as few items as are allowed."""
        node = self._resolve(self.schema if node is None else node)
        if "enum" in node:
            return node["enum"][0]
        if "anyOf" in node:
            return self.example(node["anyOf"][0])
        if node.get("type") == "object":
            return {name: self.example(each) for name, each in node.get("properties", {}).items()}
        if node.get("type") == "array":
            return [self.example(node["items"]) for _ in range(node.get("minItems", 0))]
        least = node.get("minimum", 0)
        return {"string": "text", "integer": least, "number": least, "boolean": False}.get(node.get("type"))

    def _resolve(self, node):
        return self.schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node


@dataclass
class Raw:
    """A whole HTTP response."""

    body: bytes | str | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Wire:
    """Something done to the connection. It gets the handler, and an event that is set when the server stops."""

    act: Callable


def _text(content):
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def completion(content, finish="stop", usage=(100, 20), **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    counts = {"usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}} if usage else {}
    return Raw({"id": "chatcmpl-1", "object": "chat.completion", "model": "scripted", "choices": [choice], **counts})


def fenced(content):
    return f"Sure! Here is {{my}} answer:\n```json\n{_text(content)}\n```\nAnything else?"


def thinking(content, thought="Let me see."):
    return f"<think>{_text(thought)}</think>\n{_text(content)}"


def cut_off(content):
    return completion(_text(content)[:-2], finish="length")


def without_usage(content):
    return completion(_text(content), usage=None)


def in_parts(content):
    return completion([{"type": "text", "text": _text(content)}])


def error(status, message="something went wrong", **headers):
    return Raw({"error": {"message": message, "type": "error"}}, status, headers)


def too_many(retry_after=0):
    return error(429, "Rate limit reached", **{"Retry-After": str(retry_after)})


def json_mode_only(script):
    return lambda request: (
        error(400, "This response_format type is unavailable now")
        if request.output == "json_schema"
        else script(request)
    )


def _drip(opening):
    def act(handler, stopped):
        handler.wfile.write(opening)
        while not stopped.wait(0.02):
            handler.wfile.write(b" ")

    return Wire(act)


def _flood(status):
    def act(handler, stopped):
        handler.wfile.write(b"HTTP/1.0 %d Fine\r\n\r\n" % status)
        while not stopped.is_set():
            handler.wfile.write(b"x" * 65536)

    return Wire(act)


STALLS = {
    "hang": Wire(lambda handler, stopped: stopped.wait()),
    "dripping body": _drip(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n"),
    "dripping headers": _drip(b"HTTP/1.0 200 OK\r\nX-Wait: a"),
}
"""These last until the client's time-out, so set `seconds`."""
HANG = STALLS["hang"]

OUTAGES = {
    "wrong key": error(401, f"Incorrect API key provided: {KEY}"),
    "forbidden": error(403, f"{KEY} may not use this model"),
    "no such model": error(404, "The model does not exist"),
    "bad request": error(400),
    "no quota": Raw({"error": {"message": "You exceeded your quota", "code": "insufficient_quota"}}, 429),
    "come back tomorrow": too_many(86400),
    "redirect": Raw(b"", 307, {"Location": "/elsewhere"}),
    "sign-in page": Raw("<!doctype html><title>Sign in</title>", 200, {"Content-Type": "text/html"}),
    "error as success": Raw({"error": {"message": "upstream failed"}}),
    "empty body": Raw(),
    "not UTF-8": Raw(b"\xff\xfe\xfa\x00\x01"),
    "a list": Raw([1, 2]),
    "deep body": Raw("[" * 100_000),
    "false gzip": Raw(b"not gzip", 200, {"Content-Encoding": "gzip"}),
    "endless body": _flood(200),
    "endless error": _flood(403),
}
"""The model counts as down at once."""

HICCUPS = {
    "429": too_many(),
    "500": error(500),
    "gateway page": Raw("<html>502 Bad Gateway</html>", 502, {"Content-Type": "text/html"}),
    "dropped": Wire(lambda handler, stopped: None),
    "short body": Wire(lambda handler, _: handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\n{")),
    "not HTTP": Wire(lambda handler, _: handler.wfile.write(b"hello\r\n\r\n")),
}
"""These are tried again after a pause."""

NONSENSE = {
    "prose": "I think it was the weather.",
    "empty": "",
    "null content": completion(None),
    "no choices": Raw({"choices": []}),
    "null choices": Raw({"choices": None, "usage": "many"}),
    "no message": Raw({"choices": [{"finish_reason": 3}]}),
    "refusal": completion(None, refusal="I cannot help with that."),
    "filtered": completion("", finish="content_filter"),
    "tool call": completion(None, "tool_calls", tool_calls=[{"id": "1", "function": {"name": "x", "arguments": "{}"}}]),
    "cut-off JSON": cut_off({"answer": {"text": "it was"}}),
    "endless thought": completion('<think>Perhaps {"a": 1}, or', finish="length"),
    "deep JSON": '{"a":' * 20_000,
    "long number": '{"a": ' + "9" * 9000 + "}",
    "half a character": 'broken \ud83d\x00 {"\\ud83d": ',
    "long prose": "and so on " * 20_000,
}
"""Replies that fit no shape."""


class ModelServer:
    def __init__(self, script=Request.example):
        self.script, self.requests, self.stopped = script, [], threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
                server.requests.append(request)
                with suppress(ConnectionError):
                    server._send(self, server._play(request))

            def log_message(self, *arguments):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}/v1"

    @property
    def settings(self):
        """One line for fupan.yaml."""
        return self.settings_with()

    def settings_with(self, **more):
        return f"model: {json.dumps({'base_url': self.url, 'name': 'scripted', 'api_key': KEY, **more})}\n"

    def _play(self, request):
        reply = self.script
        if isinstance(reply, list):
            reply = reply[min(len(self.requests), len(reply)) - 1]
        return reply(request) if callable(reply) else reply

    def _send(self, handler, reply):
        if isinstance(reply, Wire):
            reply.act(handler, self.stopped)
            return
        raw = reply if isinstance(reply, Raw) else completion(_text(reply))
        body = json.dumps(raw.body) if isinstance(raw.body, dict | list) else raw.body
        body = body.encode() if isinstance(body, str) else body
        handler.send_response(raw.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **raw.headers}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body)

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *problem):
        self.stopped.set()
        self.http.shutdown()
        self.http.server_close()

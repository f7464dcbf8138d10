"""Building and sending an operation's HTTP requests, to the configured service and nowhere else."""

import json
import ssl
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from time import monotonic, sleep
from typing import Any
from urllib.parse import quote

import httpx

from fupan.errors import FupanError, InputError, ServiceError
from fupan.settings.services import Service
from fupan.store.database import connect
from fupan.store.queries import log_query
from fupan.team.specialists.folder import PLACEHOLDER, Operation
from fupan.wording import phrases
from fupan.workspace import Workspace

MOST_BYTES = 10_000_000
SHORTEST_CREDENTIAL = 4
BUSY_PAUSES = (0.2, 1)
_STATUSES = {400: "rejected", 401: "login", 403: "login", 404: "absent", 422: "rejected"}


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, Any]
    body: dict[str, Any] | None = None
    empty_on: Sequence[int] = ()


def build_request(operation: Operation, values: Mapping[str, Any]) -> Request:
    """Whatever stands for an optional parameter that was not given is left out."""
    written = {name: operation.parameters[name].written(value) for name, value in values.items()}

    def in_path(name: str) -> str:
        # Some servers decode a path before they route it, so escaping these is not enough.
        if not (text := str(written[name])).strip(". ") or set(text) & set("/\\%;"):
            raise InputError(f"{name} goes into a path, so it cannot be only dots, or have / \\ % or ; in it.")
        return quote(text, safe="")

    path = "/".join(
        PLACEHOLDER.sub(lambda match: in_path(match[1]), segment)
        for segment in (operation.path or "").split("/")
        if written.keys() >= set(PLACEHOLDER.findall(segment))
    )
    body = (_filled(operation.body, written) or {}) if operation.post else None
    query = _filled(operation.query, written) or {}
    return Request("POST" if operation.post else "GET", path, query, body, operation.empty_on)


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(template, dict):
        entries = {key: _filled(each, values) for key, each in template.items()}
        return {key: each for key, each in entries.items() if each is not None} or None
    if isinstance(template, list):
        return [filled for each in template if (filled := _filled(each, values)) is not None] or None
    if not isinstance(template, str):
        return template
    if whole := PLACEHOLDER.fullmatch(template):
        return values.get(whole[1])
    given = values.keys() >= set(PLACEHOLDER.findall(template))
    return PLACEHOLDER.sub(lambda match: str(values[match[1]]), template) if given else None


class _Busy(ServiceError):
    """Prefect, for one, answers so while its database is locked, and expects to be asked again."""

    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


class Line:
    """To one service, for one operation: its requests share a time limit, and each is in the audit log."""

    def __init__(self, workspace: Workspace, name: str, service: Service, run: str | None) -> None:
        self._workspace, self._name, self._run = workspace, name, run
        self._seconds, self._deadline = service.seconds, monotonic() + service.seconds
        place = ("services", name)
        try:
            url = httpx.URL(workspace.expand(service.url, place).strip())
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host or url.query or url.fragment:
            form = "http(s)://USER:PASSWORD@HOST:PORT/PATH. Write @, / ? or # in a password as %40, %2F, %3F or %23"
            raise workspace.error(place, f"the url of service {name} is not {form}.")
        headers = {key: workspace.expand(value, place).strip() for key, value in service.headers.items()}
        if url.userinfo:
            headers["Authorization"] = f"Basic {b64encode(f'{url.username}:{url.password}'.encode()).decode()}"
        if not all((key + value).isascii() and (key + value).isprintable() for key, value in headers.items()):
            raise workspace.error(place, f"a header of service {name} is not one line of ASCII. Correct it.")
        self._base, self._headers = str(url.copy_with(userinfo=b"")).rstrip("/"), headers
        login = url.password or url.username
        credentials = [login, *(value.rpartition(" ")[2] for key, value in headers.items() if _is_secret(key))]
        self.secrets = [secret for secret in credentials if len(secret) >= SHORTEST_CREDENTIAL]

    def send(self, request: Request) -> Any:
        """The JSON of the reply."""
        target = httpx.URL(request.path, params=request.query or None)
        body = "" if request.body is None else json.dumps(request.body, ensure_ascii=False)
        entry, started = f"{request.method} {self._name}:{target} {body}".strip(), monotonic()
        with connect(self._workspace) as store:
            try:
                reply = self._patiently(request)
            except FupanError as error:
                log_query(store, self._run, entry, monotonic() - started, error=str(error))
                raise
            log_query(store, self._run, entry, monotonic() - started, row_count=_count(reply))
        return reply

    def _patiently(self, request: Request) -> Any:
        for pause in BUSY_PAUSES:
            try:
                return self._exchange(request)
            except _Busy as busy:
                if monotonic() + (pause := busy.pause or pause) >= self._deadline:
                    raise
                sleep(pause)
        return self._exchange(request)

    def _exchange(self, request: Request) -> Any:
        late = self.error("slow", seconds=f"{self._seconds:g}")
        if (left := self._deadline - monotonic()) <= 0:
            raise late
        content = bytearray()
        try:
            # A proxy from the environment would be another host, and would see the credentials.
            with (
                httpx.Client(verify=_certificates(), trust_env=False, timeout=left, headers=self._headers) as client,
                client.stream(
                    request.method,
                    self._base + request.path,
                    params=request.query or None,
                    json=request.body,
                    headers={"Accept": "application/json", "Accept-Encoding": "identity"},
                ) as response,
            ):
                if (status := response.status_code) in request.empty_on:
                    return None
                if status in (429, 502, 503):
                    asked = response.headers.get("Retry-After", "")
                    error = self.error("failing", path=request.path, status=status)
                    raise _Busy(str(error), float(asked) if asked.isdecimal() else None)
                if not response.is_success:
                    trouble = "redirect" if 300 <= status < 400 else _STATUSES.get(status, "failing")
                    raise self.error(trouble, path=request.path, status=status)
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MOST_BYTES:
                        raise self.error("large", bytes=f"{MOST_BYTES:,}")
                    if monotonic() > self._deadline:
                        raise late
            return json.loads(content)
        except httpx.TimeoutException:
            raise late from None
        except httpx.HTTPError as error:
            raise self.error("down", error=type(error).__name__) from None
        except (ValueError, RecursionError):
            raise self.error("strange") from None

    def error(self, trouble: str, **values: object) -> ServiceError:
        """In the workspace's language, since it is read in a diagnosis."""
        text = phrases(self._workspace.settings.language)[f"service.{trouble}"]
        return ServiceError(text.format(name=self._name, **values))


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _is_secret(header: str) -> bool:
    return any(word in header.lower() for word in ("auth", "token", "key", "secret", "cookie", "password"))


def _count(reply: Any) -> int:
    return len(reply) if isinstance(reply, list) else 1

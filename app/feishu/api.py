"""The calls that the bot makes to Feishu's open API."""

import json
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from threading import Lock
from time import monotonic, sleep
from typing import Any
from urllib.parse import quote

import httpx

from fupan.app.feishu.events import Message, moment, text_of
from fupan.ask.overhearing import Said
from fupan.errors import ServiceError
from fupan.wording import printable

SECONDS, PAUSES, LONGEST_PAUSE = 10, (0.5, 2, 5), 60
EARLY_SECONDS = 600
"""A token lasts for two hours, and Feishu gives a new one only in the last half hour."""
MOST_BYTES = 28_000
"""Of Feishu's 30 KB for the request of a rich text."""
PAGE_SIZE, MOST_PAGES = 50, 4
"""Of a chat's history. Feishu has no larger page."""
_STALE_TOKEN = {99991663, 99991664, 99991665, 99991666, 99991668, 99991671}
_THROTTLED = {230020, 99991400}

Line = list[dict[str, str]]


class Feishu:
    def __init__(self, client: httpx.Client, app_id: str, app_secret: str) -> None:
        self._client, self._login = client, {"app_id": app_id, "app_secret": app_secret}
        self._token, self._until, self._lock = "", 0.0, Lock()

    def own_id(self) -> str:
        return str(self._call("GET", "bot/v3/info")["bot"]["open_id"])

    def acknowledge(self, message: str) -> None:
        self._call("POST", f"{_path(message)}/reactions", json={"reaction_type": {"emoji_type": "OnIt"}})

    def reply(self, message: str, lines: list[Line], kind: str = "reply") -> None:
        """A message gets at most one reply of each kind."""
        self._call("POST", f"{_path(message)}/reply", json=_body(lines, f"{kind} {message}"))

    def tell_sender(self, message: Message, lines: list[Line]) -> None:
        body = _body(lines, f"tell {message.id}") | {"receive_id": message.sender}
        self._call("POST", "im/v1/messages", params={"receive_id_type": "open_id"}, json=body)

    def history(self, message: Message, since: datetime) -> Iterator[Said]:
        """The message that it quotes, and then those before it, the latest first."""
        if message.quoted:
            yield from _said(self._call("GET", _path(message.quoted)), quoted=not message.thread)
        where = {"container_id_type": "thread" if message.thread else "chat"}
        where |= {"container_id": message.thread or message.chat}
        where |= {"sort_type": "ByCreateTimeDesc", "page_size": str(PAGE_SIZE)}  # A thread takes no `start_time`.
        for _ in range(MOST_PAGES):
            page = list(_said(found := self._call("GET", "im/v1/messages", params=where)))
            yield from (said for said in page if since <= said.at <= message.at)
            if not found["data"].get("has_more") or (page and page[-1].at < since):
                return
            where["page_token"] = found["data"]["page_token"]

    def _call(self, method: str, path: str, *, logged_in: bool = True, **options: Any) -> dict[str, Any]:
        """It is safe to send a message twice, since Feishu drops one with a `uuid` that it has seen."""
        for pause in (*PAUSES, None):
            headers = {"Authorization": self._bearer()} if logged_in else {}
            status, body, wait = self._send(method, path, headers=headers, **options)
            if (code := body.get("code")) == 0:
                return body
            if code in _STALE_TOKEN:
                self._until = 0
            if pause is None or not (code in _STALE_TOKEN | _THROTTLED or status in (0, 429) or status >= 500):
                break
            sleep(min(max(pause, wait), LONGEST_PAUSE))
        reason = printable(f"status {status}, code {code}: {body.get('msg')}")[:300]
        remedy = "the app's permissions, and that it is published" if logged_in else "base_url, app_id and app_secret"
        raise ServiceError(f"Feishu did not take {path} ({reason}). Check {remedy}.")

    def _bearer(self) -> str:
        with self._lock:
            if monotonic() >= self._until:
                body = self._call("POST", "auth/v3/tenant_access_token/internal", logged_in=False, json=self._login)
                self._token, self._until = body["tenant_access_token"], monotonic() + body["expire"] - EARLY_SECONDS
            return f"Bearer {self._token}"

    def _send(self, method: str, path: str, **options: Any) -> tuple[int, dict[str, Any], float]:
        """The status, which is 0 without an answer, the body, and how long Feishu asks to be left alone."""
        try:
            response = self._client.request(method, f"open-apis/{path}", timeout=SECONDS, **options)
        except httpx.HTTPError as error:
            return 0, {"msg": type(error).__name__}, 0
        wait = response.headers.get("x-ogw-ratelimit-reset", "")
        try:
            body = dict(response.json())
        except (TypeError, ValueError):
            body = {"msg": "the answer is not Feishu's"}
        return response.status_code, body, float(wait) if wait.replace(".", "", 1).isdecimal() else 0


def lines_of(text: str, cut: str, link: tuple[str, str] | None = None) -> list[Line]:
    """Elements of a rich text are shown as they are. In a plain text message, `<at>` and `[a](b)` would act."""
    end: list[Line] = [[{"tag": "a", "text": link[0], "href": link[1]}]] if link else []
    while True:
        lines = [[{"tag": "text", "text": printable(line)}] for line in text.split("\n")] + end
        if (size := len(json.dumps(_body(lines, ""), ensure_ascii=False).encode())) <= MOST_BYTES:
            return lines
        kept = text[: int(len(text) * 0.9 * MOST_BYTES / size)]
        text = "\n".join([kept.rpartition("\n")[0] or kept, cut])


def _body(lines: list[Line], once: str) -> dict[str, str]:
    content = json.dumps({"zh_cn": {"content": lines}}, ensure_ascii=False, separators=(",", ":"))
    return {"msg_type": "post", "content": content, "uuid": sha256(once.encode()).hexdigest()[:32]}


def _path(message: str) -> str:
    return f"im/v1/messages/{quote(message, safe='')}"


def _said(found: dict[str, Any], *, quoted: bool = False) -> Iterator[Said]:
    for item in found["data"].get("items") or []:
        if not item.get("deleted"):
            by_person = item["sender"].get("sender_type") == "user"
            yield Said(text_of(item["body"]["content"]), moment(item["create_time"]), by_person, quoted)

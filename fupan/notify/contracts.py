"""What each service takes, how fast, and how it says no."""

import base64
import hmac
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from fupan.notify.attempt import Trouble
from fupan.notify.layout import Page, Style

MARKDOWN = Style("### {}", "**{}**", "- {}", "[{label}]({url})", after_headline="\n\n")
WECOM = Style("### {}", "**{}**", "> {}", "[{label}]({url})")
SLACK = Style("*{}*", "*{}*", "• {}", "<{url}|{label}>")
COLOURS = {"alert": "red", "recovery": "green", "info": "blue"}


@dataclass(frozen=True)
class Request:
    body: bytes
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


Answer = tuple[str, str] | None
"""The service's own code and words, or None if the reply is not the service's."""


@dataclass(frozen=True)
class Contract:
    request: Callable[[Page, str, str], Request]
    """From the page, the message's id and the secret."""
    answer: Callable[[str], Answer]
    most_bytes: int
    rates: Mapping[int, int]
    """The most requests in so many seconds."""
    success: str = "0"
    troubles: Mapping[str, Trouble] = field(default_factory=dict)
    """By the code and its words, or else by the code alone. Any other is a refusal."""

    def trouble(self, code: str, words: str) -> Trouble | None:
        return self.troubles.get(f"{code} {words}") or self.troubles.get(code)


def _feishu(page: Page, uuid: str, secret: str) -> Request:
    def plain(text: str) -> dict[str, str]:
        return {"tag": "plain_text", "content": text}

    elements: list[Any] = [{"tag": "div", "text": plain("\n\n".join(page.paragraphs(Style())) or page.message.title)}]
    if page.message.link:
        button = {"tag": "button", "text": plain(page.phrase("link")), "url": page.message.link, "type": "primary"}
        elements.append({"tag": "action", "actions": [button]})
    header = {"title": plain(page.message.title), "template": COLOURS[page.message.tone]}
    body: dict[str, Any] = {"msg_type": "interactive", "card": {"header": header, "elements": elements}}
    if secret:
        now = str(int(time.time()))
        body |= {"timestamp": now, "sign": _signature(f"{now}\n{secret}".encode(), b"")}
    return Request(to_json(body))


def _dingtalk(page: Page, uuid: str, secret: str) -> Request:
    markdown = {"title": page.message.title, "text": page.text(MARKDOWN)}
    now = str(int(time.time() * 1000))
    signed = {"timestamp": now, "sign": _signature(secret.encode(), f"{now}\n{secret}".encode())}
    return Request(to_json({"msgtype": "markdown", "markdown": markdown, "msgUuid": uuid}), signed if secret else {})


def _wecom(page: Page, uuid: str, secret: str) -> Request:
    return Request(to_json({"msgtype": "markdown", "markdown": {"content": page.text(WECOM)}}))


def _slack(page: Page, uuid: str, secret: str) -> Request:
    text = page.text(SLACK).replace("&", "&amp;")
    return Request(to_json({"text": text, "unfurl_links": False}))


def _webhook(page: Page, uuid: str, secret: str) -> Request:
    body = to_json({"id": uuid, **page.message.model_dump(), "text": page.text(Style()), "left_out": page.left_out})
    now = str(int(time.time()))
    headers = {"Idempotency-Key": uuid, "webhook-id": uuid, "webhook-timestamp": now}
    if secret:
        headers["webhook-signature"] = f"v1,{_signature(_webhook_key(secret), f'{uuid}.{now}.'.encode() + body)}"
    return Request(body, headers=headers)


def _webhook_key(secret: str) -> bytes:
    """Standard Webhooks writes a key as `whsec_` and its base64, with or without the padding."""
    return base64.b64decode(f"{secret[6:]}==") if secret.startswith("whsec_") else secret.encode()


def _signature(key: bytes, message: bytes) -> str:
    return base64.b64encode(hmac.digest(key, message, "sha256")).decode()


def _coded(*keys: tuple[str, str]) -> Callable[[str], Answer]:
    def answer(reply: str) -> Answer:
        try:
            body = json.loads(reply)
        except (ValueError, RecursionError):
            return None
        found = ((code, words) for code, words in keys if isinstance(body, dict) and code in body)
        return next(((str(body[code]), str(body.get(words, ""))) for code, words in found), None)

    return answer


def _word(reply: str) -> Answer:
    return (reply.strip(), "") if reply.strip().isidentifier() else None


def _each(trouble: Trouble, *codes: int | str) -> dict[str, Trouble]:
    return dict.fromkeys(map(str, codes), trouble)


_ERRCODE = _coded(("errcode", "errmsg"))
_FEISHU = Contract(
    _feishu,
    _coded(("code", "msg"), ("StatusCode", "StatusMessage")),
    20_000,
    {1: 5, 60: 100},
    # Its throttling passes in a moment, unlike the others'. It gives 9499 both for that and for a bad request.
    troubles=_each("busy", 11232, 9499) | _each("content", "9499 Bad Request", 11246),
)
CONTRACTS = {
    "feishu": _FEISHU,
    "lark": _FEISHU,
    "dingtalk": Contract(
        _dingtalk,
        _ERRCODE,
        20_000,
        {60: 20},
        troubles=_each("busy", -1)
        | _each("throttled", 90030, 130101, 410100, 660026)
        | _each("content", 101002, 460101, *range(430101, 430105)),
    ),
    "wecom": Contract(
        _wecom,
        _ERRCODE,
        4096,
        {60: 20},
        troubles=_each("busy", -1, 45033) | _each("throttled", 45009) | _each("content", 40058, 45002),
    ),
    "slack": Contract(_slack, _word, 3000, {1: 1}, "ok", _each("content", "invalid_payload", "no_text")),
    "webhook": Contract(_webhook, lambda reply: ("0", ""), 256_000, {}),
}

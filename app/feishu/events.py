"""Feishu's callbacks: that one is genuine, and what a message in it says."""

import json
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from hmac import compare_digest
from typing import Any

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

RECEIVED = "im.message.receive_v1"


class Forged(Exception):
    """It has no reason, since one would help to guess at the cipher."""


@dataclass(frozen=True)
class Message:
    id: str
    chat: str
    in_group: bool
    thread: str | None
    quoted: str | None
    sender: str
    at: datetime
    text: str


@dataclass(frozen=True)
class Keys:
    app_id: str
    encrypt_key: str = field(repr=False)
    token: str = field(repr=False)

    def open(self, headers: Mapping[str, str], body: bytes) -> dict[str, Any]:
        """Feishu signs every callback but the one that verifies the address."""
        signed = headers.get("x-lark-request-timestamp", "") + headers.get("x-lark-request-nonce", "")
        signature = sha256((signed + self.encrypt_key).encode() + body).hexdigest()
        try:
            event = dict(json.loads(self._decrypted(b64decode(json.loads(body)["encrypt"]))))
            if event.get("type") == "url_verification":
                pairs = [(event["token"], self.token)]
            else:
                pairs = [(headers.get("x-lark-signature", ""), signature), (event["header"]["token"], self.token)]
                pairs.append((event["header"]["app_id"], self.app_id))
            genuine = all(compare_digest(given.encode(), own.encode()) for given, own in pairs)
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            genuine = False
        if not genuine:
            raise Forged
        return event

    def _decrypted(self, sealed: bytes) -> bytes:
        cipher = Cipher(algorithms.AES(sha256(self.encrypt_key.encode()).digest()), modes.CBC(sealed[:16])).decryptor()
        padding = PKCS7(128).unpadder()
        return padding.update(cipher.update(sealed[16:]) + cipher.finalize()) + padding.finalize()


def message_for(bot: str, event: Mapping[str, Any]) -> Message | None:
    """A person's message, if it is in a private chat or mentions the bot."""
    if event["header"]["event_type"] != RECEIVED or event["event"]["sender"]["sender_type"] != "user":
        return None
    message, in_group = event["event"]["message"], event["event"]["message"]["chat_type"] != "p2p"
    if in_group and not any(each["id"].get("open_id") == bot for each in message.get("mentions") or []):
        return None
    return Message(
        id=message["message_id"],
        chat=message["chat_id"],
        in_group=in_group,
        thread=message.get("thread_id") or None,
        quoted=message.get("parent_id") or None,
        sender=event["event"]["sender"]["sender_id"]["open_id"],
        at=moment(message["create_time"]),
        text=text_of(message["content"]) if message["message_type"] in ("text", "post") else "",
    )


def moment(milliseconds: str) -> datetime:
    return datetime.fromtimestamp(int(milliseconds) / 1000, UTC)


def text_of(content: str) -> str:
    """Of a text, a rich text or a card, without its mentions."""
    try:
        parts = list(_texts(json.loads(content)))
    except ValueError:  # A message that was recalled, or that forwards others, has a notice here.
        return ""
    return " ".join(re.sub(r"@_(?:user_\d+|all)", " ", "".join(parts)).split())


def _texts(node: object) -> Iterator[str]:
    if isinstance(node, list):
        yield from (text for each in node for text in _texts(each))
        yield "\n"
    elif isinstance(node, dict):
        # A rich text may come a second time, as Markdown, under another key.
        for name in ("title", "text", "content", "elements", "href", "zh_cn", "en_us"):
            if isinstance(value := node.get(name), str):
                yield value if name == "text" else f" {value} "
            else:
                yield from _texts(value)

"""The words that all prompts share, and the blocks that set data apart from them."""

import re
import tomllib
from functools import cache
from typing import Any

from fupan.wording import template_text

# Our own tags, any closing or bare tag, and the markers of chat templates such as <|im_end|>. `a < b` and `a<b` stay.
_TAG = re.compile(r"<(?=\s*[/|｜]|\w+>|\s*(?:brief|constraints|memory|results|task|question|shape|problem)\b)", re.I)


@cache
def _common() -> dict[str, Any]:
    return tomllib.loads(template_text("prompts/common.toml"))


def say(key: str, **values: object) -> str:
    section, _, name = key.rpartition(".")
    text: str = (_common()[section] if section else _common())[name]
    return text.format(**values)


def encodable(text: str) -> str:
    """Without the lone surrogates that JSON allows and UTF-8 does not."""
    return text.encode(errors="replace").decode()


def inert(text: str) -> str:
    """Text that can neither close its block nor open another."""
    return _TAG.sub("‹", encodable(text))


def block(name: str, text: str) -> str:
    return f"<{name}>\n{inert(text)}\n</{name}>\n" if text else ""

"""The wording of drafts and of suggested values."""

import tomllib
from functools import cache
from typing import Any

from fupan.wording import template_text


@cache
def wording(language: str) -> dict[str, Any]:
    return tomllib.loads(template_text(f"init/{language}.toml"))

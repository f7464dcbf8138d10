"""Access to the templates' wording."""

import re
import shlex
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from fupan.errors import FupanError
from fupan.settings.fields import Language

LONGEST_TRANSLATED = 500


def printable(text: str) -> str:
    """One line, without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+", " ", text)


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def shell_word(word: str) -> str:
    """For a command that the user is to copy. `shlex` alone would quote every Chinese word."""
    return word if re.fullmatch(r"[\w./=-]+", word) else shlex.quote(word)


def language_of(text: str, usual: Language = "en") -> Language:
    """Names do not decide it: "orders in 杭州 last week" is English, and "上周 cancel_rate 是多少" is Chinese."""
    characters, words = re.findall(r"[\u4e00-\u9fff]", text), re.findall(r"[A-Za-z]\w+", text, re.ASCII)
    if not characters:
        return "en" if len(words) > 1 else usual
    return "en" if len(words) > max(len(characters), 3) else "zh"


def gist_of(error: FupanError, language: Language) -> str:
    """What kind of thing went wrong. It names no path, host or value."""
    said = phrases(language)
    return str(next(said[key] for kind in type(error).__mro__ if (key := f"trouble.{kind.__name__}") in said))


def explained(error: FupanError, language: Language) -> str:
    """Most errors are written in English only, so a Chinese reader is first told the gist of the rarer ones."""
    if language == "en" or re.search("[。？]", str(error)):
        return error.in_full
    return _translated(error.in_full, language) or f"{gist_of(error, language)}\n{error.in_full}"


def _translated(message: str, language: Language) -> str | None:
    """By its text, since that is all that is left of an error which has been through Prefect."""
    for key, english in phrases("en").items():
        if key.startswith("slip.") and len(message) <= LONGEST_TRANSLATED:
            pattern = re.sub(r"\\{(\w*)\\}", lambda gap: f"(?P<{gap[1]}>.+?)" if gap[1] else ".+", re.escape(english))
            if found := re.fullmatch(pattern, message):
                remedy = found.groupdict().get("remedy", "")
                values = found.groupdict() | {"remedy": _translated(remedy, language) or remedy}
                return str(phrases(language)[key].format(**values))
    return None


def template_text(name: str) -> str:
    return files("fupan.templates").joinpath(name).read_text(encoding="utf-8")


@cache
def phrases(language: Language) -> dict[str, Any]:
    """Every phrase under its `section.key`, with `{name}` where a value goes."""
    return {
        f"{section}.{key}": text
        for file in files("fupan.templates").joinpath("wording", language).iterdir()
        for section, entries in tomllib.loads(file.read_text(encoding="utf-8")).items()
        for key, text in entries.items()
    }

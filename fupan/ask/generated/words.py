"""The words of a question, as far as choosing tables and checking a query need them. None of this answers it."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import get_args

from fupan.onboarding import names
from fupan.settings.fields import Language
from fupan.wording import phrases

SHORTEST_PART = 4
"""A shorter word may be found inside a name by chance."""


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def stem(word: str) -> str:
    return names.singular(word) if len(word) > 2 else word


def stems(text: str) -> set[str]:
    """Chinese has no spaces, so each pair of characters stands for a word."""
    found: set[str] = set()
    for word in names.words(re.sub(r"[(\[（【]", " ", text)):
        found |= {word[at : at + 2] for at in range(max(len(word) - 1, 1))} if names.HAN.match(word) else {stem(word)}
    return found


def topics(text: str) -> set[str]:
    """Its stems, without those that any question might have."""
    return {word for word in stems(_cue("common").sub(" ", fold(text))) if len(word) > 1}


def named_by(words: set[str], known: Iterable[str]) -> set[str]:
    """Those of the words that are in one of these names, even where it runs them together."""
    parts = {part for name in known for part in stems(name)}
    return {w for w in words if w in parts or (len(w) >= SHORTEST_PART and any(w in part for part in parts))}


def holds(text: str, phrase: str) -> bool:
    """As whole words, or their plural."""
    if not (phrase := fold(phrase)) or phrase not in (text := fold(text)):
        return False
    return bool(re.search(rf"(?<![a-z\d]){re.escape(phrase)}(?:e?s)?(?![a-z\d])", text))


def without(text: str, known: Iterable[str]) -> str:
    """The folded text with these phrases blanked out."""
    text = fold(text)
    for phrase in sorted({fold(each) for each in known if holds(text, each)}, key=len, reverse=True):
        text = re.sub(rf"(?<![a-z\d]){re.escape(phrase)}(?:e?s)?(?![a-z\d])", " ", text)
    return text


def cue(kind: str, text: str) -> str | None:
    """The words, in any language, by which the text asks for this kind of thing."""
    return found[0] if (found := _cue(kind).search(fold(text))) else None


def without_cues(text: str, *kinds: str) -> str:
    return re.sub("|".join(_cue(kind).pattern for kind in kinds), " ", fold(text), flags=re.ASCII)


def quoted(text: str) -> list[str]:
    pattern = r"""(?<![A-Za-z\d])(?:"([^"]+)"|'([^']+)'|`([^`]+)`)(?![A-Za-z\d])|[“‘「]([^”’」]+)[”’」]"""
    return [said for groups in re.findall(pattern, text) if (said := "".join(groups).strip(" ,.?，。"))]


@cache
def _cue(kind: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases(each)[f"query_cues.{kind}"] for each in get_args(Language)), re.ASCII)

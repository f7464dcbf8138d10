"""Counting tokens from above, without the model's tokenizer."""

import re
from bisect import bisect_right
from functools import lru_cache
from math import ceil

from fupan.llm.wording import say

MESSAGE = 8
"""What a chat template puts around each message."""
COMMON_HAN = 2.25
"""A vocabulary made for English spells Chinese in bytes. One made for Chinese needs far fewer tokens."""
LONGEST_WORD = 14

# A space joins the word after it. Most open models give each digit a token of its own.
_PIECES = re.compile(r" ?([A-Za-z][A-Za-z0-9]*)|(.)", re.S)


def estimate(text: str) -> int:
    return ceil(sum(_word(word) if word else _character(other) for word, other in _PIECES.findall(text)))


def _word(word: str) -> int:
    if word.isalpha() and len(word) <= LONGEST_WORD:
        if word.islower():
            return ceil(len(word) / 4)
        if word.istitle():  # Names are rarer than words.
            return ceil(len(word) / 2.5)
    return len(word)  # A code or a key, which no vocabulary holds.


@lru_cache(maxsize=8192)
def _character(character: str) -> float:
    # GB 2312 puts punctuation and the 3,755 commonest characters first.
    common = b"\xa1" <= character.encode("gb2312", errors="replace") < b"\xd8"
    return COMMON_HAN if common else len(character.encode(errors="replace"))


def cut(text: str, most: int) -> str:
    """The text's beginning, with a mark if that is not all of it."""
    # No token is counted for more than five characters, so what lies beyond cannot fit.
    reach = 5 * max(most, 0) + 5
    if len(text) < reach and estimate(text) <= most:
        return text
    mark = say("cut")
    fitting = bisect_right(range(min(len(text), reach)), most, key=lambda end: estimate(text[:end] + mark))
    # Half of a number or of an id would pass for another one.
    return re.sub(r"[!-~]{1,40}\Z", "", text[: max(fitting - 1, 0)]) + mark

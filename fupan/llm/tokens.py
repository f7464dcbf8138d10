"""Counting tokens from above, without the model's tokenizer."""

import re
from bisect import bisect_right
from math import ceil

from fupan.llm.wording import say

MESSAGE = 8
"""What a chat template puts around each message."""
HAN = 1.25
LONGEST_WORD = 12

# A space joins the word after it. Most open models give each digit a token of its own.
_PIECES = re.compile(r" ?(?:(?P<word>[A-Z]?[a-z]+)|(?P<capitals>[A-Z]+))|(?P<han>[\u4e00-\u9fff]+)|(?P<other>.)", re.S)
_COMMON = frozenset("，。、：；！？（）《》“”‘’…—·")


def estimate(text: str) -> int:
    count = 0.0
    for piece in _PIECES.finditer(text):
        if word := piece["word"]:
            # A long run of letters is a key or a code, which no vocabulary holds.
            count += ceil(len(word) / 4) if len(word) <= LONGEST_WORD else len(word) * 0.7
        elif capitals := piece["capitals"]:
            count += ceil(len(capitals) * 0.7)
        elif han := piece["han"]:
            count += len(han) * HAN
        else:
            count += 1 if piece[0] in _COMMON else len(piece[0].encode(errors="replace"))
    return ceil(count)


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

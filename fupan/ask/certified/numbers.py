"""Numbers and hours of the day as people say them. The text is folded to lower case and half width."""

import re
from dataclasses import dataclass

from fupan.ask.date_words import COUNT, END, ORDINAL, TO, ZH, number

_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "billion": 1e9, "hundred": 100, "w": 1e4}
_SCALES |= {"百": 100, "千": 1e3, "万": 1e4, "百万": 1e6, "千万": 1e7, "亿": 1e8}
_TENS = {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "zero": 0, "零": 0}
_NUMBER = re.compile(
    rf"(?P<percent>百分之)?[$¥€£]?(?:(?P<digits>-?(?:\d{{1,3}}(?:,\d{{3}})+|\d{{1,15}})(?:\.\d{{1,15}})?)"
    rf"|(?P<word>{COUNT}|{'|'.join(_TENS)})|(?P<han>[一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]*))"
    rf"(?: ?(?P<scale>{'|'.join(sorted(_SCALES, key=len, reverse=True))}))?"
    rf"(?:(?P<sign> ?(?:%|percent|per cent))| ?(?:[个名位家条种座笔次架班项款类](?![分时])|个))?{END}"
)
_PLACE = re.compile(rf"({ORDINAL})(?=[ -](?:most|least|best|worst|\w+est)\b)|第 ?({ZH}) ?[名位]?")
_PART = r"(凌晨|早上|早晨|上午|中午|下午|傍晚|晚上|早|晚)?"
_ZH_HOUR = re.compile(rf"{_PART} ?({ZH}) ?(?:[点时]钟?(?![\d半一二三四五六七八九十])|(?={TO}.{{1,4}}[点时]))")
_EN_HOUR = re.compile(rf"(\d\d?)(?:(?::00)? ?([ap])m|:00){END}")


@dataclass(frozen=True)
class Number:
    value: float
    percent: bool = False


def read_number(text: str, at: int) -> tuple[int, Number] | None:
    if not (said := _NUMBER.match(text, at)):
        return None
    word = said["word"] or said["han"]
    value = float(said["digits"].replace(",", "")) if said["digits"] else _TENS.get(word, number(word) or None)
    if value is None:
        return None
    return said.end(), Number(value * _SCALES.get(said["scale"], 1), bool(said["percent"] or said["sign"]))


def read_place(text: str, at: int) -> tuple[int, int] | None:
    """The "second" of "second highest", and 第二."""
    said = _PLACE.match(text, at)
    return (said.end(), place) if said and (place := number(said[1] or said[2])) else None


def read_hours(text: str, at: int) -> tuple[int, tuple[int, ...]] | None:
    """One hour, or those from one time up to another."""
    between = text.startswith("between ", at)
    if not (first := _hour(text, at + len("between ") * between, False)):
        return None
    link = re.compile(" and " if between else TO).match(text, first[0])
    if link and (last := _hour(text, link.end(), first[1] >= 12)) and last[1] != first[1]:
        return last[0], tuple(hour % 24 for hour in range(first[1], last[1] + 24 * (last[1] < first[1])))
    return None if between or link or first[1] == 24 else (first[0], (first[1],))


def _hour(text: str, at: int, late: bool) -> tuple[int, int] | None:
    """`late` is whether an hour without a part of the day follows one of the afternoon."""
    if said := _EN_HOUR.match(text, at):
        hour = int(said[1]) % 12 + 12 * (said[2] == "p") if said[2] and int(said[1]) <= 12 else int(said[1])
    elif said := _ZH_HOUR.match(text, at):
        hour = number(said[2])
        late = said[1] in ("下午", "傍晚", "晚上", "晚") or (said[1] == "中午" and hour < 3) or (late and not said[1])
        hour += 12 * (late and hour < 12 + ("晚" in (said[1] or "")))
    else:
        return None
    return (said.end(), hour) if hour <= 24 else None

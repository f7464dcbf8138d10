"""The quantities in a text, in digits or in Chinese or English words. Dates, ordinals and names are none."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from fupan.claims import Claim

Kind = Literal["plain", "percent", "points", "times"]
MASK = "\0"

_HAN = "[零〇一二两兩三四五六七八九十百千万萬亿億廿卅壹贰叁肆伍陆柒捌玖拾佰仟]"
_HANS = rf"{_HAN}+(?:点[零〇一二三四五六七八九]+[万亿]?)?"
_SMALL = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_LARGE = r"(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundreds?|thousands?"
_WORD = rf"(?:one|zero|{'|'.join(_SMALL)}|{_LARGE}|[mb]illions?|dozens?)"
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"(?<![\d.,])(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?(?![\d%]|[.,]\d|\s*(?:%|pp|percent|×|times))"
_DAYS = rf"{_DAY}(?:\s*(?:-|–|to|and)\s*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\s)?{_DAY})?"
_COUNT = rf"(?:(?<!\d)\d{{1,2}}|{_HAN}{{1,3}})"
_NO_QUANTITY = re.compile(
    "|".join(
        [
            r"\d{4}[-/]\d{1,2}(?:[-/]\d{1,2})?(?![\d%])|\d{1,2}:\d\d(?::\d\d)?|\b\d{1,2}\s?[ap]m\b",
            rf"{_DAYS}\s+(?:of\s+)?{_MONTH}(?:,?\s+\d{{4}})?|\b{_MONTH}\s+(?:\d{{4}}\b|{_DAYS}(?:,\s*\d{{4}})?)",
            rf"(?:\d{{4}}|{_HAN}{{4}})\s*年|(?:{_COUNT}\s*[至到、和~-]\s*)?{_COUNT}\s*[日号]|{_COUNT}\s*月",
            rf"{_COUNT}\s*(?:点(?![零〇一二三四五六七八九\d])|时(?![长间]))|[一二三四]季度|(?:周|星期|礼拜)[一二三四五六]",
            rf"第\s*(?:\d+|{_HAN}+)|\b\d+(?:st|nd|rd|th)\b|\b(?:[qh][1-4]|p\d\d|week \d\d?)\b",
            r"95\s*%(?=\s*(?:的?(?:置信)?区间|(?:confidence )?interval|ci\b))",
            r"十分(?![钟之])|千万(?=[不别要])|万一|零[售星散部件]|两[者端侧头难]|二者|再三|[一二三四五]+线|二次|一一",
            r"[一三]方面?|百分比|百货|十足|(?<=[大登着])陆|陆[续运路]|队伍|(?:first|second) half",
        ]
    ),
    re.IGNORECASE,
)
_QUANTITY = re.compile(
    rf"""(?P<below>{_HAN}+)分之\s*(?P<above>{_DIGITS}|{_HANS})
    | (?P<half>[一过减]半|半数|腰斩|\bhal(?:f|ved|ves)\b)
    | (?P<double>翻了?一?[倍番]|\b(?:twice|doubl(?:e|ed|es|ing))\b)
    | (?P<vague>翻了?{_HAN}+番|[数几好]+倍|\b(?:tripl|quadrupl)\w+
        | \b(?:an?|one|two|three)[ -](?:third|quarter|fifth|tenth)s?\b)
    | (?P<sign>(?<![a-z\d])[-−+]|负)?
      (?:(?P<digits>{_DIGITS})\s*(?P<scale>万|亿|千|(?:k|m|bn|thousand|million|billion)\b)?
        | (?P<hans>{_HANS}) | \b(?P<words>{_WORD}(?:[ -]{_WORD})*)(?:\b|(?=fold)))
      (?:\s*(?:(?P<points>个?百分点|pp\b|(?:percentage\s)?points?\b) | (?P<percent>%|per\s?cent\b)
        | (?P<times>倍|×|x\b|times\b|-?fold\b) | 成(?![本功交为长立熟果效])(?P<tenths>[一二三四五六七八九]?)))?""",
    re.IGNORECASE | re.VERBOSE,
)
_SCALES = {
    "万": 1e4,
    "亿": 1e8,
    "千": 1e3,
    "k": 1e3,
    "thousand": 1e3,
    "m": 1e6,
    "million": 1e6,
    "bn": 1e9,
    "billion": 1e9,
}


@dataclass(frozen=True)
class Quantity:
    start: int
    end: int
    value: float
    """NaN where it is too vague to check."""
    kind: Kind = "plain"
    rounding: float = 0
    """How far the true value may lie from what is written."""
    signed: bool = False

    def fits(self, claim: Claim) -> bool:
        """Whether the claim, rounded as the text is, gives this. A round number does not pass for a far one."""
        if claim.value is None or self.kind not in kinds_of(claim):
            return False
        value = claim.value * (100 if self.kind in ("percent", "points") else 1)
        gap = abs(value - self.value) if self.signed else abs(abs(value) - self.value)
        return gap <= min(self.rounding, 0.1 * abs(self.value)) + 1e-9 * max(abs(value), 1)


def kinds_of(claim: Claim) -> tuple[Kind, ...]:
    if claim.style in ("share", "growth"):
        return ("percent",)
    if claim.style == "times":
        return ("times",)
    if claim.unit == "percent":
        return ("points",) if claim.style == "change" else ("percent",)
    return ("plain",)


def normalised(text: str) -> str:
    """Without the characters that could hide a number, or that a terminal would obey."""
    visible = (each for each in text if each.isspace() or unicodedata.category(each) not in ("Cf", "Cc", "Cs"))
    return " ".join("".join(visible).translate(str.maketrans("％．＋－٪", "%.+-%")).split())


def masked(text: str, names: Iterable[str]) -> str:
    """The text with each name blanked out, at the same length."""
    present = sorted({name for name in names if name and name.casefold() in text.casefold()}, key=len, reverse=True)
    for name in present:
        text = re.sub(whole_word(name), lambda match: MASK * len(match[0]), text, flags=re.IGNORECASE)
    return text


def whole_word(name: str) -> str:
    return rf"(?<![A-Za-z\d.]){re.escape(name)}(?![A-Za-z\d]|[.,]\d)" if name.isascii() else re.escape(name)


def find_quantities(text: str) -> Iterator[Quantity]:
    """`text` is normalised, and its names are masked."""
    text = _NO_QUANTITY.sub(lambda match: MASK * len(match[0]), text)
    found = [quantity for match in _QUANTITY.finditer(text) if (quantity := _read(match))]
    odd = (at for at, each in enumerate(text) if unicodedata.category(each) in ("No", "Nl") and each != "〇")
    yield from sorted([*found, *(Quantity(at, at + 1, math.nan) for at in odd)], key=lambda each: each.start)


def find_days(text: str) -> Iterator[tuple[str, str, int]]:
    """Each day of a month (`%d`) or of a week (`%u`) that the text names, as written and as a number."""
    named = rf"({_DAYS})\s+(?:of\s+)?{_MONTH}|\b{_MONTH}\s+({_DAYS})|(\d\d?)\s*[日号]"
    for match in re.finditer(named, text, re.IGNORECASE):
        yield from ((match[0], "%d", int(day)) for day in re.findall(r"\d+", match[1] or match[2] or match[3]))
    for index, (english, chinese) in enumerate(
        zip(_WEEKDAYS, ["一", "二", "三", "四", "五", "六", "日天"], strict=True)
    ):
        for match in re.finditer(rf"\b{english[:3]}(?:{english[3:]}s?)?\b|(?:周|星期)[{chinese}](?!均|气)", text):
            yield match[0], "%u", index + 1


def _read(match: re.Match[str]) -> Quantity | None:
    start, end = match.span()
    if match["half"] or match["double"] or match["vague"]:
        if match["half"]:
            return Quantity(start, end, 50, "percent", 5)
        return Quantity(start, end, 2 if match["double"] else math.nan, "times", 0.2)
    if match["below"]:
        above, rounding = _number(match["above"])
        scale = 100 / (
            {"百": 100, "千": 1000, "万": 10_000}.get(match["below"]) or _number(match["below"])[0] or math.nan
        )
        return Quantity(start, end, above * scale, "percent", rounding * scale)
    kinds: dict[str, Kind] = {"points": "points", "percent": "percent", "times": "times", "tenths": "percent"}
    kind: Kind = next((kind for group, kind in kinds.items() if match[group] is not None), "plain")
    written = match["digits"] or match["hans"] or match["words"]
    # "One" is mostly an article, and the formal numerals are mostly parts of other words.
    amount = re.match(r"\s*(?:单(?![一独位])|元|秒|分钟|小时|笔)", match.string[end:])
    if kind == "plain" and not amount and written.lower() in ("一", "one", *"壹贰叁肆伍陆柒捌玖拾"):
        return None
    value, rounding = _number(written)
    if match["tenths"] is not None:
        value, rounding = (value * 10 + _number(match["tenths"])[0], 0.5) if match["tenths"] else (value * 10, 5)
    scale = _SCALES[match["scale"].lower()] if match["scale"] else 1
    sign = -1 if match["sign"] in ("-", "−", "负") else 1
    return Quantity(start, end, sign * value * scale, kind, rounding * scale, bool(match["sign"]))


def _number(written: str) -> tuple[float, float]:
    if written[-1].isdecimal():
        return float(written.replace(",", "")), 0.5 * 10.0 ** -len(written.partition(".")[2])
    if written.isascii():
        words = ["zero", "one", *_SMALL]
        return (words.index(written.lower()) if written.lower() in words else math.nan), 0.5
    from cn2an import cn2an  # It takes a fifth of a second to import, and few texts need it.

    scale = _SCALES.get(written[-1], 1) if "点" in written else 1
    digits = written[:-1] if scale > 1 else written
    try:
        return float(cn2an(digits, "normal")) * scale, 0.5 * scale * 10.0 ** -len(digits.partition("点")[2])
    except (ValueError, KeyError):
        return math.nan, 0

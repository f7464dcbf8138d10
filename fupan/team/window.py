"""The stretch of time that a question is about."""

import re
from calendar import SATURDAY
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from fupan.ask.dates import When
from fupan.errors import InputError
from fupan.inspection.grid import to_local, to_utc
from fupan.periods import DAY, HOUR, Period, around, hull, midnight

Window = tuple[datetime, datetime]
LONGEST = 93 * DAY
AROUND = 2 * HOUR
"""Whoever says "at nine" means about then."""

_NUMBERS = {"": 1, "a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "few": 3, "six": 6, "半": 0.5, "两": 2, "几": 3}
_NUMBERS |= {han: number for number, han in enumerate("一二三四五六七八九十", 1)} | {"十一": 11, "十二": 12}
_COUNT = r"(?P<count>\d{1,4}|十[一二]|[一二两三四五六七八九十半几]|an?\b|one|two|three|few|six|)"
_UNIT = r" ?个?(?:(?P<hours>hours?\b|hrs?\b|h\b|小时|钟头)|(?P<days>days\b|天)|minutes?\b|mins?\b|分钟)"
_LATELY = [
    re.compile(rf"(?:\b(?:last|past|for)|最近|过去|近|这) ?{_COUNT}{_UNIT}"),
    re.compile(rf"{_COUNT}{_UNIT} ?(?:ago|前)"),
]
_CLOCK = re.compile(
    r"(?P<part>凌晨|早上|早晨|上午|中午|下午|傍晚|晚上?|早)? ?"
    r"(?<![\d:+])(?P<hour>\d{1,2}|十[一二]|[二两三四五六七八九十]|(?<=[晨午])一)"
    r"(?::(?P<minute>\d\d)(?::\d\d)?|点(?P<half>半)?|(?= ?[ap]m\b)| o'clock) ?(?P<meridiem>[ap]m\b)?"
)
_WEEKDAYS = [
    re.compile(rf"\b{english}day\b|\b(?:on|since) {english[:3]}\b|(?:周|星期|礼拜){han}(?![直共均般起])")
    for english, han in zip(
        ["mon", "tues", "wednes", "thurs", "fri", "satur", "sun"], [*"一二三四五六", "[日天]"], strict=True
    )
]
_WEEKEND = re.compile(r"\bweekend\b|周末")
_DAY_OF_MONTH = re.compile(
    r"\b(?:on|since) the (\d\d?)(?:st|nd|rd|th)\b|(?<![\da-z.-])(\d\d?) ?号(?![店门线仓楼机站车柜馆厂])"
)
_SINCE = re.compile(r"\b(?:since|from|after)\b|以来|[点日号天\d] ?[起后]|开始|之后|以后|至今")
_DAY_WORDS = {
    r"\bthis (?:morning|afternoon|evening)\b|\btonight\b|今早|今晨": " today ",
    r"\blast night\b|\bovernight\b|昨夜": " since yesterday ",
    "今晚": " today 晚",
    "昨晚": " since yesterday 晚",
}


def plainer(text: str) -> str:
    """With parts of days as the days that the reader of dates knows."""
    for pattern, plain in _DAY_WORDS.items():
        text = re.sub(pattern, plain, text)
    return re.sub(r"(?<=\d)t(?=\d\d:)", " ", text)


def take_clocks(text: str) -> tuple[str, list[time]]:
    """The times of day, and the text without them."""
    found = []
    for match in _CLOCK.finditer(text):
        hour = int(_NUMBERS.get(match["hour"]) or match["hour"])
        later = match["meridiem"] == "pm" or match["part"] in ("下午", "傍晚", "晚上", "晚")
        hour = hour % 12 + 12 * later if later or match["meridiem"] else hour
        with suppress(ValueError):
            found.append(time(hour, int(match["minute"] or 30 * bool(match["half"]))))
    return _CLOCK.sub(" ", text), found


def read_window(
    text: str, dates: Sequence[When], clocks: Sequence[time], now: datetime, zone: ZoneInfo
) -> Window | None:
    """None if it names no time. Of several dates the latest counts, since the others are there for comparison."""
    local = to_local(now, zone)
    lately = next(filter(None, (pattern.search(text) for pattern in _LATELY)), None)
    # In "for 3 hours yesterday", the day says when.
    if lately and not (lately[0].startswith(("for", "这天")) and (dates or _latest_named(text, local.date()))):
        count = _NUMBERS.get(lately["count"]) or int(lately["count"])
        start = now - count * (DAY if lately["days"] else HOUR if lately["hours"] else timedelta(minutes=1))
        return require_window(start - AROUND * (lately.re is _LATELY[1]), now)
    days = max(
        (period for when in dates for period in _latest(when, local.date())), key=lambda each: each.first, default=None
    )
    days = days or _latest_named(text, local.date())
    if not (days or clocks):
        return None
    since = bool(_SINCE.search(text))
    start, end = days.span if days else (midnight(local.date()), local)
    if clocks:
        first, last = (
            datetime.combine(start.date(), clocks[0]),
            datetime.combine(days.last if days else start.date(), clocks[-1]),
        )
        back = DAY * (not days and first > local)
        since &= len(clocks) == 1
        start, end = (
            (first - back, last - back + DAY * (last <= first)) if clocks[1:] else (first - back, first - back + AROUND)
        )
        start -= AROUND / 2 * (len(clocks) == 1 and not since)
    elif days and len(days) > 1:
        since = False
    if start > local:
        raise InputError(f"the question is about {start:%Y-%m-%d %H:%M}, which has not come yet. Check it, or --at.")
    return require_window(min(to_utc(start, zone), now - HOUR), now if since else min(to_utc(end, zone), now))


def require_window(start: datetime, end: datetime) -> Window:
    if not timedelta() < end - start <= LONGEST:
        raise InputError(
            f"a diagnosis looks at up to {LONGEST.days} days. Name the day on which it began, or use `fupan retro`."
        )
    return start, end


def _latest_named(text: str, today: date) -> Period | None:
    """By itself, a weekday, the weekend or a day of the month is the last such one."""
    for number, pattern in enumerate(_WEEKDAYS):
        if pattern.search(text):
            day = today - DAY * ((today.weekday() - number) % 7)
            return Period(day, day)
    if _WEEKEND.search(text):
        saturday = around(today, "week", weekday=SATURDAY).first
        return Period(saturday, saturday + DAY)
    latest = {day.day: Period(day, day) for day in Period(today - 62 * DAY, today).days}
    wanted = (int(said[1] or said[2]) for said in _DAY_OF_MONTH.finditer(text))
    return hull(days) if (days := [latest[number] for number in wanted if number in latest]) else None


def _latest(when: When, today: date) -> Iterator[Period]:
    """A date without a year is the last such one."""
    for year in [when.year] if when.year else range(today.year, today.year - 5, -1):
        with suppress(ValueError):
            if (period := when.on(year)).first <= today or when.year:
                yield period
                return

"""Days, periods and durations as users write them."""

import re
from calendar import monthrange
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal, Self

from fupan.errors import InputError

Grain = Literal["hour", "day", "week", "month", "quarter", "year"]
Span = tuple[datetime, datetime]
"""Local wall-clock times without a zone; the end is exclusive."""

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
WEEK = timedelta(days=7)
YEARS = range(1800, 2300)
LONGEST_DURATION = 3700 * DAY
MONTHS_IN: dict[Grain, int] = {"year": 12, "quarter": 3, "month": 1}
STEP_DAYS: dict[Grain, float] = {"day": 1, "week": 7, "month": 365.25 / 12, "quarter": 365.25 / 4, "year": 365.25}

_DAY = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?|(\d{4})(\d\d)(\d\d)")
_MONTH = re.compile(r"(\d{4})[-/年](\d{1,2})月?")
_DURATION = re.compile(r"(\d{1,6})\s*([smhdw])")
_LAST_DAYS = re.compile(r"last ([1-9]\d{0,2}) days")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Period:
    """Whole local days, both ends included."""

    first: date
    last: date

    @classmethod
    def parse(cls, text: str) -> Self:
        start, dots, end = text.partition("..")
        first, last = _parse_end(start, text)[0], _parse_end(end if dots else start, text)[1]
        if last < first:
            raise InputError(f'period "{text}" ends before it starts. Write the earlier day first: {last}..{first}.')
        return cls(first, last)

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}..{self.last}"

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    @property
    def days(self) -> tuple[date, ...]:
        return tuple(self.first + DAY * offset for offset in range(len(self)))

    @property
    def span(self) -> Span:
        return midnight(self.first), midnight(self.last + DAY)

    def earlier(self, by: timedelta) -> "Period":
        return Period(self.first - by, self.last - by)


def midnight(day: date) -> datetime:
    return datetime.combine(day, time())


def runs(days: Iterable[date]) -> list[Period]:
    """The days as the fewest periods."""
    found: list[Period] = []
    for day in sorted(set(days)):
        first = found.pop().first if found and found[-1].last + DAY == day else day
        found.append(Period(first, day))
    return found


def hull(periods: Collection[Period]) -> Period:
    return Period(min(each.first for each in periods), max(each.last for each in periods))


def whole_month(year: int, month: int) -> Period:
    return Period(date(year, month, 1), date(year, month, monthrange(year, month)[1]))


def whole_months(year: int, first: int, count: int) -> Period:
    return Period(date(year, first, 1), whole_month(year, first + count - 1).last)


def around(day: date, unit: Grain, step: int = 0, weekday: int = 0) -> Period:
    """The calendar's unit that holds the day, or one before or after it. Weeks start on `weekday`, which is Monday."""
    if unit == "day":
        return Period(day + DAY * step, day + DAY * step)
    if unit == "week":
        first = day - DAY * ((day.weekday() - weekday) % 7) + WEEK * step
        return Period(first, first + DAY * 6)
    size = MONTHS_IN[unit]
    year, month = divmod(((12 * day.year + day.month - 1) // size + step) * size, 12)
    return whole_months(year, month + 1, size)


def steps_of(days: Period, unit: Grain, weekday: int = 0) -> list[Period]:
    """The units that hold any of the days."""
    found = [around(days.first, unit, 0, weekday)]
    while found[-1].last < days.last:
        found.append(around(found[-1].first, unit, 1, weekday))
    return found


def widened(days: Period, unit: Grain) -> Period:
    """To whole units. Weeks start as the days do, since any seven hold one row of a weekly table."""
    return days if unit in ("hour", "day") else hull(steps_of(days, unit, days.first.weekday()))


def relative_period(text: str, today: date) -> Period:
    """Whole days before today. Weeks start on Monday."""
    yesterday = today - DAY
    match " ".join(text.lower().split()):
        case "yesterday":
            return Period(yesterday, yesterday)
        case "last week":
            return around(today, "week", -1)
        case "last month":
            return around(today, "month", -1)
        case "month to date":
            return Period(yesterday.replace(day=1), yesterday)
        case words if days := _LAST_DAYS.fullmatch(words):
            return Period(today - DAY * int(days[1]), yesterday)
    raise InputError(
        f'"{text}" is not understood. Write yesterday, last week, last month, month to date or last 7 days.'
    )


def parse_today(text: str) -> date:
    with suppress(InputError):
        if len(day := Period.parse(text)) == 1:
            return day.first
    raise InputError(f'--today "{text}" is not a day. Write one such as 2026-03-09.')


def parse_duration(text: str) -> timedelta:
    if not (match := _DURATION.fullmatch(text.strip())):
        raise InputError(f'"{text}" is not a duration. Write a number and s, m, h, d or w, such as 30m.')
    if (duration := timedelta(**{_UNITS[match[2]]: int(match[1])})) > LONGEST_DURATION:
        raise InputError(f'"{text}" is longer than the limit of {LONGEST_DURATION.days:,} days. Write a shorter one.')
    return duration


def _parse_end(end: str, whole: str) -> tuple[date, date]:
    """The first and last day of a day or a month."""
    match = _DAY.fullmatch(end.strip()) or _MONTH.fullmatch(end.strip())
    if not match:
        raise InputError(
            f'period "{whole}" is not understood. Write 2026-03-02, 2026-03 or 2026-03-02..2026-03-08. For words such '
            "as last week, use `fupan ask`."
        )
    year, month, *day = (int(group) for group in match.groups() if group)
    if year not in YEARS:
        raise InputError(f'period "{whole}": the year must lie between {YEARS[0]} and {YEARS[-1]}.')
    try:
        period = Period(date(year, month, *day), date(year, month, *day)) if day else whole_month(year, month)
    except ValueError:
        raise InputError(f'period "{whole}": {end.strip()} is not in the calendar. Check the month and day.') from None
    return period.first, period.last

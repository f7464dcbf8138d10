"""Days as people say them, in English and Chinese. The text is folded to lower case and half width."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date

from fupan.ask.date_words import (
    COUNT,
    DAYS_AGO,
    EN_UNIT,
    EN_YEAR,
    END,
    MONTH,
    NTH,
    ORDINAL,
    SO_FAR,
    STEPS,
    TO,
    UNITS,
    WEEKDAYS,
    WEEKS,
    YEAR,
    ZH,
    ZH_UNIT,
    ZH_YEAR,
    Unit,
    number,
)
from fupan.periods import DAY, MONTHS_IN, WEEK, Period, around, whole_month, whole_months


@dataclass(frozen=True)
class When:
    """Days that may still lack their year. `on` raises ValueError for a day that the year does not have."""

    on: Callable[[int], Period]
    year: int | None
    back: Unit | None = None
    """For "last week" and its like, which as a baseline may be seen from the period instead of from today."""
    recent: Unit | None = None
    """For "the last 3 months" and its like."""
    ends: "tuple[When, When] | None" = None
    """Of a range."""


@dataclass(frozen=True)
class Before:
    """Such as "the previous week". It is seen from the period."""

    unit: Unit
    count: int = 1


@dataclass(frozen=True)
class Part:
    """Such as "the second week", of a campaign or a month. A negative start counts from the end."""

    start: int
    days: int

    def of(self, whole: Period) -> Period | None:
        days = whole.days[self.start :][: self.days]
        return Period(days[0], days[-1]) if days else None


def fixed(period: Period, back: Unit | None = None) -> When:
    return When(lambda _: period, period.first.year, back)


def read_date(text: str, at: int, today: date) -> tuple[int, When | Before | Part] | None:
    """The longest expression that starts here, and where it ends."""
    found = [*_parts(text, at), *_weeks(text, at, today), *_ranges(text, at, today), *_points(text, at, today)]
    return max(found, key=lambda each: each[0], default=None)


def shifted(day: date, unit: Unit, count: int) -> date:
    """The same day so many units later, or the last of a month that lacks it."""
    if unit in ("day", "week"):
        return day + (WEEK if unit == "week" else DAY) * count
    return around(day, "month", count * MONTHS_IN[unit]).days[: day.day][-1]


def _match(pattern: str, text: str, at: int) -> re.Match[str] | None:
    return re.compile(f"(?:{pattern}){END}").match(text, at)


def _each(patterns: list[str], text: str, at: int) -> Iterator[tuple[int, dict[str, str]]]:
    for pattern in patterns:
        if match := _match(pattern, text, at):
            yield match.end(), {name: word for name, word in match.groupdict().items() if word}


def _points(text: str, at: int, today: date) -> Iterator[tuple[int, When]]:
    absolute = [
        rf"{YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"{YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)",
        rf"{YEAR}[-/](?P<month>\d\d?)",
        rf"{ZH_YEAR}?(?P<month>{ZH}) ?月(?:份?[整全]月|份| ?(?P<day>{ZH})(?: ?[日号]|(?={TO})))?",
        rf"{ZH_YEAR}?(?:第?(?P<quarter>[1-4一二三四])个?季度|(?P<half>[上下])半年)",
        rf"{MONTH}(?: (?:the )?{NTH})?{EN_YEAR}?",
        rf"{NTH} (?:of )?{MONTH}{EN_YEAR}?",
        rf"(?:{ZH_YEAR})?q(?P<quarter>[1-4])",
        rf"{YEAR}[- ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4]){EN_YEAR}",
        rf"(?P<quarter>first|second|third|fourth|1st|2nd|3rd|4th) quarter{EN_YEAR}?",
        rf"(?P<half>first|second) half(?: of the year|{EN_YEAR}|(?! of))",
        rf"h(?P<half>[12]){EN_YEAR}?",
        rf"{YEAR}[- ]?h(?P<half>[12])",
        rf"{YEAR} {MONTH}(?: {NTH})?",
        # Without a year, or with two numbers that could both be the month, the order is anybody's guess.
        rf"(?P<month>0?\d|1[0-2])/(?P<day>1[3-9]|[23]\d)/{YEAR}",
        rf"(?P<day>1[3-9]|[23]\d)/(?P<month>0?\d|1[0-2])/{YEAR}",
        rf"{YEAR}(?: ?(?:年度|年?全年|年一?整年|年))?",
    ]
    for end, said in _each(absolute, text, at):
        yield end, _absolute(said, today)
    for end, said in _each([rf"(?:last|final) (?P<unit>quarter|month)(?= of){EN_YEAR}"], text, at):
        yield end, _absolute(said | ({"month": "12"} if said["unit"] == "month" else {"quarter": "4"}), today)
    for end, said in _each([rf"{ZH_YEAR}?双(?P<month>十[一二]|1[12])(?![点月年])"], text, at):
        yield end, _absolute(said | {"day": said["month"]}, today)
    yield from _relative(text, at, today)


def _absolute(said: dict[str, str], today: date) -> When:
    def on(year: int) -> Period:
        if "day" in said:
            return around(date(year, number(said["month"]), number(said["day"])), "day")
        if "month" in said:
            return whole_months(year, number(said["month"]), 1)
        if "quarter" in said:
            return whole_months(year, 3 * number(said["quarter"]) - 2, 3)
        return (
            whole_months(year, 1 if said["half"] in ("上", "first", "1") else 7, 6)
            if "half" in said
            else whole_months(year, 1, 12)
        )

    year = int(said.get("year", 0)) or (2000 + int(said["short"]) if "short" in said else None)
    return When(on, today.year + STEPS[said["ago"]] if "ago" in said else year)


def _relative(text: str, at: int, today: date) -> Iterator[tuple[int, When]]:
    if match := _match("|".join(DAYS_AGO), text, at):
        yield match.end(), fixed(around(today, "day", -DAYS_AGO[match[0]]))
    calendar = [
        r"(?P<step>this|current|last) (?:(?:calendar|full|complete) )?(?P<unit>week|month|quarter|year)",
        r"(?:this )?(?P<unit>week|month|quarter|year)[ -]to[ -]date",
        r"(?P<unit>[wmqy])td",
        rf"(?P<unit>[周月年])初{SO_FAR}",
        rf"(?P<step>上上|[本这当上])一?个?(?P<unit>{WEEKS}|月|季度?)份?{SO_FAR}?",
        r"(?P<step>[今去前本上])(?P<unit>年)(?:度|全年|一整年)?",
    ]
    for end, said in _each(calendar, text, at):
        unit, step = UNITS[said["unit"]], STEPS[said.get("step", "this")]
        whole = around(today, unit, step)
        so_far = Period(whole.first, max(whole.first, min(whole.last, today - DAY)))
        yield end, fixed(so_far, unit if step == -1 else None)
    recent = [
        rf"(?:last|past|trailing|latest|(?:most )?recent) (?P<count>{COUNT})[ -](?:calendar )?{EN_UNIT}s?",
        rf"past {EN_UNIT}",
        rf"(?:最近这?|过去|近|这)的? ?(?!(?<=这)一)(?P<count>{ZH}) ?个?{ZH_UNIT}",
        r"(?:最近|过去|近)的?(?P<half>半)(?:年|个?(?P<unit>月))",
    ]
    for end, said in _each(recent, text, at):
        if "half" in said:
            said = {"count": "15", "unit": "day"} if "unit" in said else {"count": "6", "unit": "month"}
        if count := number(said.get("count")):
            unit = UNITS[said["unit"]]
            yield end, replace(fixed(Period(shifted(today, unit, -count), today - DAY)), recent=unit)
    for end, said in _each([rf"(?:last|past) (?P<count>{COUNT}) (?:full|complete) {EN_UNIT}s"], text, at):
        if count := number(said["count"]):
            oldest, latest = (around(today, UNITS[said["unit"]], -step) for step in (count, 1))
            yield end, fixed(Period(oldest.first, latest.last))
    ago = [rf"(?P<count>{COUNT}) {EN_UNIT}s? ago", rf"(?P<count>{ZH}) ?(?P<unit>天)前"]
    for end, said in _each(ago, text, at):
        yield end, fixed(around(today, UNITS[said["unit"]], -number(said["count"])))
    for end, said in _each([rf"(?P<step>上上|[本这上])个?月的? ?(?P<day>{ZH}) ?[日号]"], text, at):
        days = around(today, "month", STEPS[said["step"]]).days
        if 0 < number(said["day"]) <= len(days):
            yield end, fixed(around(days[number(said["day"]) - 1], "day"))
    for end, said in _each([rf"(?P<step>last|this) {MONTH}(?! ?\d)"], text, at):
        month = number(said["month"])
        yield end, fixed(whole_month(today.year - (said["step"] == "last" and month >= today.month), month))
    until = rf"(?:{TO}(?:{WEEKS})([二三四五六日天]))?"
    if match := _match(rf"(上上|[本这上])个?(?:{WEEKS})([一二三四五六日天末]){until}", text, at):
        days = around(today, "week", STEPS[match[1]]).days
        first, last = (min("一二三四五六日天末".index(day), 6) for day in (match[2], match[3] or match[2]))
        if first <= last:
            yield match.end(), fixed(Period(days[5 if match[2] == "末" else first], days[last]))
    if match := _match(rf"last ({'|'.join(WEEKDAYS)}|weekend)", text, at):
        weekend = match[1] == "weekend"
        day = today - DAY * ((today.weekday() - (6 if weekend else WEEKDAYS.index(match[1]))) % 7 or 7)
        yield match.end(), fixed(Period(day - DAY * weekend, day))


def _longest(text: str, at: int, today: date) -> tuple[int, When] | None:
    return max(_points(text, at, today), key=lambda each: each[0], default=None)


def _ranges(text: str, at: int, today: date) -> Iterator[tuple[int, When]]:
    short = [rf"{MONTH} {NTH}{TO}(?P<last>\d\d?)(?:st|nd|rd|th)?{EN_YEAR}?"]
    short += [rf"between {MONTH} {NTH} and (?:the )?(?P<last>\d\d?)(?:st|nd|rd|th)?{EN_YEAR}?"]
    short += [rf"{NTH}{TO}(?P<last>\d\d?)(?:st|nd|rd|th)? (?:of )?{MONTH}{EN_YEAR}?"]
    short += [rf"between (?:the )?{NTH} and (?:the )?(?P<last>\d\d?)(?:st|nd|rd|th)? (?:of )?{MONTH}{EN_YEAR}?"]
    short += [rf"{ZH_YEAR}?(?P<month>{ZH}) ?月 ?(?P<day>{ZH}) ?[日号]?{TO}(?P<last>{ZH}) ?[日号]"]
    for end, said in _each(short, text, at):
        yield end, _joined(_absolute(said, today), _absolute(said | {"day": said["last"]}, today))
    months = [rf"{ZH_YEAR}?(?P<month>{ZH}){TO}(?P<last>{ZH}) ?月份?", rf"{ZH_YEAR}[前头](?P<last>{ZH})个月"]
    for end, said in _each(months, text, at):
        yield end, _joined(_absolute({"month": "1"} | said, today), _absolute(said | {"month": said["last"]}, today))
    if match := _match(r"since the (?:start|beginning) of the (?P<unit>week|month|quarter|year)", text, at):
        yield match.end(), _joined(fixed(around(today, UNITS[match["unit"]])), fixed(around(today, "day", -1)))
    opening = re.compile(r"(?:(between|since) (?:the )?)?(?:(?:start|beginning) of )?").match(text, at)
    if not opening or not (start := _longest(text, opening.end(), today)):
        return
    link = re.compile(r" and (?:the )?(?:end of )?" if opening[1] == "between" else rf"初?{TO}(?:end of )?").match(
        text, start[0]
    )
    if link and (stop := _longest(text, link.end(), today)):
        yield stop[0] + text.startswith(("底", "末"), stop[0]), _joined(start[1], stop[1])
    elif (since := _match(f"初? ?{SO_FAR}", text, start[0])) or opening[1] == "since":
        so_far = _joined(start[1], fixed(around(today, "day", -1)))
        yield since.end() if since else start[0], replace(so_far, ends=None)


def _joined(start: When, stop: When) -> When:
    """An end that lacks its year takes the nearest one that keeps the order."""

    def on(year: int) -> Period:
        first, last = start.on(start.year or year).first, stop.on(stop.year or year).last
        if last < first and last.month != first.month and not stop.year:
            last = stop.on(year + 1).last
        elif last < first and last.month != first.month and not start.year:
            first = start.on(year - 1).first
        if last < first:
            raise ValueError("it ends before it starts")
        return Period(first, last)

    return When(on, start.year or stop.year, ends=(start, stop))


def _weeks(text: str, at: int, today: date) -> Iterator[tuple[int, When]]:
    opening = re.compile(r"week (of|starting|beginning|commencing|ending)(?: on)? (?:the )?").match(text, at)
    days = re.compile(rf"({COUNT}) days (?:ending|ended|to|up to|through)(?: on)? (?:the )?").match(text, at)
    if days and (last := _longest(text, days.end(), today)) and (count := number(days[1])):
        yield last[0], When(lambda year: Period((day := last[1].on(year).last) - DAY * (count - 1), day), last[1].year)
    if not (found := _longest(text, opening.end() if opening else at, today)):
        return
    end, when = found
    closing = _match(rf" ?(?:[那这当]一?|所在的?那?一?|(起|开始)的?那?一)个?(?:{WEEKS})", text, end)
    kind = opening[1] if opening else "starting" if closing and closing[1] else "of"

    def on(year: int) -> Period:
        if len(day := when.on(year)) != 1:
            raise ValueError("a week is named by one of its days")
        first = around(day.first, "week").first if kind == "of" else day.first - DAY * 6 * (kind == "ending")
        return Period(first, first + DAY * 6)

    if opening or closing:
        yield closing.end() if closing else end, When(on, when.year)


def _parts(text: str, at: int) -> Iterator[tuple[int, Before | Part]]:
    before = [
        rf"(?:previous|prior|preceding) (?:(?P<count>{COUNT}) )?(?:calendar |full )?{EN_UNIT}s?",
        rf"(?:(?P<count>{COUNT}) |a )?(?P<unit>day|week|month|quarter|year)s? (?:before|earlier|prior)",
        r"same (?:days?|period|time) (?:of )?(?:last|the previous) (?P<unit>week|month)",
        rf"之?前一个?(?P<unit>天|日|{WEEKS}|月|季度|年)",
        rf"上个?(?P<unit>{WEEKS}|月)(?:同期|同日|同一天)",
    ]
    for end, said in _each(before, text, at):
        if count := number(said.get("count")):
            yield end, Before(UNITS[said["unit"]], count)
    if third := _match("([上中下])旬", text, at):
        yield third.end(), Part(10 * "上中下".index(third[1]), 11 if third[1] == "下" else 10)
    if half := _match(rf"(first|second) half(?= of (?:{MONTH}|(?:this|last) month))|([上下])半个?月", text, at):
        yield half.end(), Part(0, 15) if half[0].startswith(("first", "上")) else Part(15, 16)
    en, zh = r"(?P<unit>day|week)", rf"个?(?P<unit>天|日|{WEEKS})"
    last = r"final|(?<='s )last|(?<=its )last|last(?= (?:\w+ )?(?:day|week)s? of )"
    parts = [
        rf"(?P<nth>{ORDINAL}) {en}",
        rf"{en} (?P<nth>{COUNT})",
        rf"第 ?(?P<nth>{ZH}) ?{zh}",
        rf"(?:first|opening) (?:(?P<count>{COUNT}) )?{en}s?",
        rf"(?:[前头] ?(?P<count>{ZH}) ?|首){zh}",
        rf"(?P<end>{last}) (?:(?P<count>{COUNT}) )?{en}s?",
        rf"(?P<end>最后) ?(?P<count>{ZH}) ?{zh}",
    ]
    for end, said in _each(parts, text, at):
        size, nth = 7 if UNITS[said["unit"]] == "week" else 1, number(said.get("nth"))
        if nth and (days := size * number(said.get("count"))):
            yield end, Part(-days if "end" in said else size * (nth - 1), days)

"""Numbers, days and segments as a reader of one language writes them. Everything here is plain text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from math import floor, log10

from fupan.claims import Claim
from fupan.findings.trends import Factor
from fupan.periods import DAY, HOUR, Period, runs
from fupan.settings import Settings
from fupan.settings.fields import Segment, Value
from fupan.wording import phrases

MOST_VALUES, MOST_RUNS = 6, 8
CURRENCIES = ("$", "€", "£", "¥")
"""The units that go before their number."""


@dataclass(frozen=True)
class Voice:
    settings: Settings
    year: int
    """Days of any other year are written with theirs."""

    def phrase(self, key: str) -> str:
        text: str = phrases(self.settings.language)[key]
        return text

    def say(self, key: str, /, **values: object) -> str:
        return self.phrase(key).format(**values)

    def number(self, claim: Claim, *, signed: bool = True) -> str:
        if claim.value is None:
            return "–"
        value = claim.value if signed else abs(claim.value)
        percent = claim.unit == "percent"
        if claim.style == "times":
            return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}×"
        if claim.style in ("share", "growth"):
            digits = f"{value * 100:,.1f}" if abs(value) >= 0.001 or not value else _digits(value * 100, 1)
        elif percent:
            digits = f"{value * 100:,.2f}" if abs(value) >= 1e-4 else _digits(value * 100, 1)
        else:
            digits = f"{value:,.0f}" if abs(value) >= 10 and _needs_no_decimals(claim) else _digits(value)
        if signed and value > 0 and claim.style in ("change", "growth") and digits != "0":
            digits = f"+{digits}"
        if percent and claim.style == "change":
            return self.say("unit.points", number=digits)
        if percent or claim.style in ("share", "growth"):
            return f"{digits}%"
        if claim.unit in CURRENCIES:
            size = digits.lstrip("+-")
            return f"{digits.removesuffix(size)}{claim.unit}{size}"
        return f"{digits}\u00a0{claim.unit}" if claim.unit else digits

    def metric(self, name: str) -> str:
        """Its label. A Chinese report falls back on a Chinese synonym."""
        if (metric := self.settings.metrics.get(name)) is None:
            return name
        label = metric.label or name
        if self.settings.language == "zh" and label.isascii():
            return next((synonym for synonym in metric.synonyms if not synonym.isascii()), label)
        return label

    def scoped(self, metric: str, segment: Segment) -> str:
        name = self.metric(metric)
        return self.say("incident.scoped", metric=name, segment=self.segment(segment)) if segment else name

    def part(self, name: str) -> str:
        """A ratio's numerator or denominator. Those of a mean have no names of their own."""
        kind = name.rpartition(".")[2]
        return self.say(f"part.{kind}") if "." in name and kind in ("sum", "count", "distinct") else self.metric(name)

    def dimension(self, name: str) -> str:
        return self.settings.labels.get(name, name)

    def dimensions(self, names: Iterable[str]) -> str:
        return self.listed(map(self.dimension, names))

    def all_of(self, items: Iterable[str]) -> str:
        *first, last = list(items) or [""]
        return self.say("value.and", items=self.listed(first), last=last) if first else last

    def metrics(self, names: Iterable[str]) -> list[str]:
        return list(map(self.metric, names))

    def values(self, values: Iterable[Value]) -> list[str]:
        return list(map(self.value, values))

    def factor(self, factor: Factor) -> str:
        if factor.kind in ("metric", "term"):
            return self.metric(factor.name)
        return self.say(f"factor.{factor.kind}", dimension=self.dimension(factor.dimension or ""))

    def value(self, value: Value, others: bool = False) -> str:
        if others or value is None or value == "":
            return self.say("value.others" if others else "value.null" if value is None else "value.empty")
        return self.say(f"value.{str(value).lower()}") if isinstance(value, bool) else str(value)

    def segment(self, segment: Segment) -> str:
        pairs = [
            self.say(
                "value.pair", dimension=self.dimension(name), values=self.listed(map(self.value, values), MOST_VALUES)
            )
            for name, values in segment.items()
        ]
        return self.phrase("value.between_pairs").join(pairs) or self.say("value.everywhere")

    def listed(self, items: Iterable[str], most: int | None = None) -> str:
        every = list(items)
        shown = self.phrase("value.between_items").join(every[:most])
        return self.say("value.more", items=shown, count=len(every) - most) if most and len(every) > most else shown

    def sentences(self, texts: Iterable[str]) -> str:
        return self.phrase("value.between_sentences").join(filter(None, texts))

    def day(self, day: date | str, form: str = "date.day") -> str:
        day = date.fromisoformat(day) if isinstance(day, str) else day
        month, weekday = (
            self.phrase("date.months").split()[day.month - 1],
            self.phrase("date.weekdays").split()[day.weekday()],
        )
        text = self.say(form, day=day.day, month=month, weekday=weekday)
        return text if day.year == self.year else self.say("date.with_year", day=text, year=day.year)

    def period(self, period: Period, form: str = "date.short") -> str:
        first, last = self.day(period.first, form), self.day(period.last, form)
        return first if len(period) == 1 else self.say("date.range", first=first, last=last)

    def with_ranges(self, text: str) -> str:
        """A text whose periods are written as on the command line, for a reader who never sees one."""
        return re.sub(r"(?<=\d-\d\d)\.\.(?=\d{4}-)", self.say("value.range", first="", last=""), text)

    def step(self, days: Period) -> str:
        """One day with its weekday, or a longer step by its ends."""
        return self.period(days, "date.day" if len(days) == 1 else "date.short")

    def periods(self, periods: Iterable[Period]) -> list[str]:
        return list(map(self.period, periods))

    def days(self, days: Iterable[date]) -> str:
        return self.listed(self.periods(runs(days)), MOST_RUNS)

    def moment(self, instant: datetime, step: timedelta = HOUR) -> str:
        """The local hour or day that starts then."""
        local = instant.astimezone(self.settings.zone)
        day = self.day(local.date())
        return day if step >= DAY else self.say("date.moment", day=day, time=f"{local:%H:%M}")

    def between(self, start: datetime, end: datetime) -> str:
        """From one hour to another, with their day said once."""
        first, last = (moment.astimezone(self.settings.zone) for moment in (start, end))
        closes = f"{last:%H:%M}" if first.date() == last.date() else self.moment(end)
        return self.say("date.range", first=self.moment(start), last=closes)

    def stretch(self, start: datetime, end: datetime) -> str:
        last = (end - timedelta(seconds=1)).date()
        if last == start.date() and (start.time() != time() or end.time() != time()):
            closes = f"{end:%H:%M}" if end.date() == last else "24:00"
            return self.say("date.hours", day=self.day(last), opens=f"{start:%H:%M}", closes=closes)
        return self.period(Period(start.date(), last), "date.day")


def _needs_no_decimals(claim: Claim) -> bool:
    """Figures in the thousands are shown without decimals, and so is their difference. A margin is only rough."""
    if claim.method == "margin":
        return abs(float(claim)) >= 100
    difference = claim.method in ("change", "sum_contribution", "level_contribution", "remainder")
    return difference and any(abs(operand or 0) >= 1000 for operand in claim.operands.values())


def _digits(value: float, significant: int = 3) -> str:
    size = abs(value)
    if size < 1e-9:
        return "0"
    decimals = 0 if size >= 1000 else 2 if size >= 1 else significant - 1 - floor(log10(size))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text

"""The days that a question is about, and those that it compares them with."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal

from fupan.ask.certified.row import Row
from fupan.ask.dates import Before, Unit, around, fixed, shifted
from fupan.ask.questions import Asker, Question
from fupan.ask.timing import TIMES, Timing, overlap, split_times
from fupan.ask.vocabulary import Token, key
from fupan.brief import Request
from fupan.investigation.recipes import current_campaigns, previous
from fupan.periods import DAY, Grain, Period, runs

CHANGES = ("change", "rise", "fall", "growth")
_STEPS: dict[str, Unit | None] = {
    "previous": None,
    "day_on_day": "day",
    "week_on_week": "week",
    "month_on_month": "month",
    "quarter_on_quarter": "quarter",
    "last_year": "year",
}


@dataclass
class Times:
    period: Period | None = None
    days: list[Period] = field(default_factory=list)
    baseline: Period | None = None
    step: Unit | Literal["previous"] | None = None
    """How far back the baseline lies, where the question gives no days for it."""
    against: list[Token] = field(default_factory=list)
    grain: Grain | None = None
    """For "January and February separately"."""
    recent: Unit | None = None
    campaign: str | None = None


@dataclass(frozen=True)
class Calendar:
    row: Row
    today: date
    data: Period | None

    @property
    def timing(self) -> Timing:
        return Timing(Asker(Request(), self.row.text, self.row.voice.settings.language), self.today, self.data)

    def read(self) -> Times:
        row, times = self.row, Times(campaign=self._campaign())
        for (step,), (token,) in row.find("(?<![by per which]) (step) (date)"):
            if re.fullmatch(r"(month|year|quarter) (of )?", key(row.text)[step.start : token.start]):
                row.drop(step)
        self._join_parts()
        left_out = [
            day
            for groups in (
                *row.take("(except) (date (?:[and stop] date)*) (excepted?)"),
                *row.take("(date) (excepted)"),
            )
            for token in (token for group in groups for token in group if token.kind == "date")
            for day in self.dated(token).days
        ]
        self._open_ends()
        self._from_to()
        periods, times.against = self._split()
        if periods:
            found = self._periods(periods)
            times.recent = periods[0].meanings[0].recent if len(periods) == 1 and periods[0].kind == "date" else None
            times.period = Period(min(each.first for each in found), max(each.last for each in found))
            times.days = runs(day for each in found for day in each.days) if len(found) > 1 else []
            if len(found) > 1 and row.take_all("separately", "compare", "versus", "which") and not row.of("step"):
                times.grain = self._unit(found, periods)
        if left_out and (whole := times.period or self.data):
            kept = {day for each in times.days or [whole] for day in each.days}
            if not kept.intersection(left_out) or not (days := runs(kept.difference(left_out))):
                raise row.lacking("nothing_left_out", period=row.voice.period(whole))
            times.period, times.days = Period(days[0].first, days[-1].last), days
        times.days = times.days if len(times.days) > 1 else []
        return times

    def dated(self, token: Token) -> Period:
        with self._asking(token):
            return self.timing.dated(token, None)

    def settle(self, times: Times, period: Period | None, grain: Grain | None) -> tuple[Period, Period, Grain | None]:
        """The period, its baseline and the grain of a comparison."""
        row, dates = self.row, [token for token in times.against if token.kind in TIMES]
        steps = {_STEPS[token.kind] for token in times.against if token.kind in _STEPS}
        if len(dates) > 1 or (len(steps) > 1 and not dates):
            raise row.unread("baselines", times.against)
        said = dates[0].meanings[0] if dates else None
        unit = said.unit if isinstance(said, Before) else getattr(said, "back", None) or next(iter(steps), None)
        if not period and dates and unit and not grain:
            current = around(self.today, unit)
            period = Period(current.first, max(current.first, min(current.last, self.today - DAY)))
        if not dates and unit and unit != "year" and not grain:
            longer = not period or period.last > shifted(period.first, unit, 1)
            grain = unit if longer else None
        if not (period := period or (self.data if grain else None)):
            raise row.doubt("which_period", self.recent())
        if not dates:
            back = unit or (grain if grain != "hour" else None)
            # Each month is compared with all of the one before.
            whole = (
                Period(around(period.first, back).first, around(period.last, back).last)
                if back == grain and back
                else period
            )
            return period, _earlier(whole, back, grain), grain
        if unit == "year" and period.last < shifted(period.first, "year", 1):
            if (
                period.first.year == self.today.year
                or isinstance(said, Before)
                or not overlap(self.dated(dates[0]), period)
            ):
                whole = period == Period(date(self.today.year, 1, 1), self.today - DAY) and not steps
                return (
                    period,
                    self.dated(dates[0]) if whole and dates[0].kind == "date" else _earlier(period, "year", grain),
                    grain,
                )
        # "This month against last month" means all of last month, and "yesterday against last week" a day of it.
        if dates[0].kind == "date" and unit and period.first == around(self.today, unit).first and not steps:
            if len(period) > 1 or unit == "day":
                return period, self.dated(dates[0]), grain
        with self._asking(dates[0]):
            found = self.timing.baseline(dates, period, None)
        named = {"previous": period.earlier(DAY * len(period)), "last-year": _earlier(period, "year", grain)}
        return period, named.get(found) or Period.parse(found), grain

    def recent(self) -> list[str]:
        """The question again, about the data's last whole week, month and day."""
        return [self.row.extended(str(choice.request.period)) for choice in self.timing.recent()]

    def require_rows(self, period: Period) -> None:
        if self.data and not overlap(period, self.data):
            voice = self.row.voice
            raise self.row.lacking("no_rows", period=voice.period(period), data=voice.period(self.data))

    @contextmanager
    def _asking(self, token: Token) -> Iterator[None]:
        try:
            yield
        except Question as question:
            periods = [str(each.request.period or each.request.baseline) for each in question.choices]
            known = [each for each in periods if each[0].isdigit()]
            if not known:
                raise self.row.lacking("verbatim", sentence=question.asked) from None
            if self.data and not any(overlap(Period.parse(each), self.data) for each in known):
                self.require_rows(Period.parse(known[0]))
            wording = {each: self.row.voice.say(f"ask.{each}") for each in periods if each not in known}
            choices = [self.row.reworded(token, wording.get(each, each)) for each in periods]
            raise self.row.doubt("verbatim", choices, sentence=question.asked) from None

    def _campaign(self) -> str | None:
        """A campaign stands for its days."""
        row, settings = self.row, self.row.voice.settings
        if not (tokens := row.of("campaign", "the_campaign")):
            return None
        named = [token for token in tokens if token.kind == "campaign"]
        if not (names := [token.meanings[0] for token in named] or current_campaigns(settings, self.today)):
            raise row.unread("unknown", tokens)
        if len(names) > 1 and not named:
            raise row.doubt("which_campaign", [row.reworded(tokens[0], name) for name in names])
        row.drop(*(token for token in tokens if named and token not in named))
        for token, name in zip(named or tokens[:1], names, strict=True):
            row.recast(token, "date", fixed(settings.campaigns[name].period))
        return str(names[0])

    def _join_parts(self) -> None:
        """ "The first week of March" is one date. A second part, as in "vs the second week", is of the same whole."""
        row, wholes = self.row, self.row.of("date")
        for part in row.of("part"):
            if not wholes and part.text.startswith("前"):
                row.recast(part, "before", Before("day", part.meanings[0].days))
                continue
            if not wholes:
                raise row.unread("part_of", [part])
            following = part.text.isascii()
            whole = min(wholes, key=lambda each: ((each.start > part.start) != following, abs(each.start - part.start)))
            days = self.dated(whole)
            if not (found := part.meanings[0].of(days)):
                raise row.lacking("outside", words=part.text, period=row.voice.period(days))
            row.drop(whole)
            row.recast(part, "date", fixed(found))
        # A year may stand apart from its month: "in 2013, March against April".
        years = [token for token in row.of("date") if token.meanings[0].year and len(self.dated(token)) >= 365]
        yearless = [token for token in row.of("date") if not token.meanings[0].year]
        if len(years) == 1 and yearless and len(yearless) + 1 == len(row.of("date")):
            row.drop(years[0])
            for token in yearless:
                row.recast(token, "date", replace(token.meanings[0], year=years[0].meanings[0].year))

    def _open_ends(self) -> None:
        row, found = self.row, list[tuple[Token, date, date]]()
        pairs = [
            (word, token)
            for (word,), (token,) in row.find("([earlier later until since]) (date)")
            if word.kind in ("until", "since") or word.text.isascii()
        ]
        pairs += [
            (word, token)
            for (token,), (word,) in row.find("(date) ([earlier later onward])")
            if word.kind == "onward" or not word.text.isascii()
        ]
        for word, token in pairs:
            row.drop(word)
            days, data = self.dated(token), self.data or Period(self.today, self.today)
            first = {"later": days.last + DAY, "since": days.first, "onward": days.first}.get(word.kind, data.first)
            last = {"earlier": days.first - DAY, "until": days.last}.get(word.kind, data.last)
            found.append((token, first, last))
        if found:
            first, last = max(each[1] for each in found), min(each[2] for each in found)
            if last < first:
                raise row.lacking("no_rows", period=row.text, data=row.voice.period(data))
            row.drop(*(token for token, _, _ in found if token != found[0][0]))
            row.recast(found[0][0], "date", fixed(Period(first, last)))

    def _from_to(self) -> None:
        """What "changed from January to February" is compared between the two."""
        row = self.row
        for token in row.of("date") if row.of(*CHANGES, "why") and not row.of("step", "trend", "versus") else ():
            if (ends := token.meanings[0].ends) and len(row.of(*TIMES)) == 1:
                whole = self.dated(token)
                first, last = ends[0].on(whole.first.year), ends[1].on(whole.last.year)
                if (
                    len(first) > 1
                    or len(whole) == 2
                    or (row.text[: token.start].lower().endswith(("from ", "从")) and not row.of("why"))
                ):
                    parts = [("date", fixed(last)), ("versus", None), ("date", fixed(first))]
                    row.swap(token, *(replace(token, kind=kind, meanings=(meaning,)) for kind, meaning in parts))

    def _split(self) -> tuple[list[Token], list[Token]]:
        row = self.row
        steps = row.of(*_STEPS)
        tokens = [
            token for token in row.left if token.kind in (*TIMES, "versus", "compare", "and", "previous", "metric")
        ]
        tokens = [token for token in row.left if token in tokens or token in steps]
        marked = [replace(token, kind="previous") if token in steps else token for token in tokens]
        periods, baselines = ([tokens[marked.index(each)] for each in side] for side in split_times(marked))
        dated = [token for token in baselines if token.kind in TIMES]
        if len(periods) == 2 and not baselines and row.of("compare", "versus", *CHANGES) and not row.of("separately"):
            if row.of("versus") or not row.of("dimension", "step"):
                periods, baselines = periods[:1], periods[1:]
                if not row.of("versus") and self.dated(periods[0]).first < self.dated(baselines[0]).first:
                    periods, baselines = baselines, periods
        elif len(periods) + len(dated) > 2 and not steps:
            periods, baselines = sorted([*periods, *dated], key=lambda token: token.start), []
        elif len(periods) == len(dated) == 1 and not steps and not row.of("versus") and dated[0].kind == "date":
            # "Compare January and February" does not say which is the baseline, and growth runs forward.
            if periods[0].kind == "date" and self.dated(periods[0]).first < self.dated(dated[0]).first:
                periods, baselines = baselines, periods
        row.drop(*periods, *baselines)
        if baselines:
            row.take_all("versus", "compare")
        return periods, baselines

    def _periods(self, tokens: list[Token]) -> list[Period]:
        found = []
        for token in tokens:
            if isinstance(step := token.meanings[0], Before):
                first, last = (around(self.today, step.unit, -count) for count in (step.count, 1))
                found.append(Period(first.first, last.last))
            else:
                found.append(self.dated(token))
        found = list(dict.fromkeys(found))
        if sum(map(len, found)) > len({day for each in found for day in each.days}):
            raise self.row.unread("periods", tokens)
        return found

    def _unit(self, periods: list[Period], tokens: list[Token]) -> Unit:
        """The grain at which each period is a bucket of its own."""
        units: tuple[Unit, ...] = ("day", "week", "month", "quarter", "year")
        for unit in units:
            buckets = [around(each.first, unit) for each in periods]
            if len(set(buckets)) == len(periods) and all(
                each.last in own for each, own in zip(periods, buckets, strict=True)
            ):
                return unit
        raise self.row.unread("periods", tokens)


def _earlier(period: Period, unit: Unit | None, grain: Grain | None) -> Period:
    if not unit:
        for each in ("week", "month", "quarter", "year"):
            if period == around(period.first, each):
                return around(period.first, each, -1)
        before = previous(period)
        return period.earlier(DAY * len(period)) if before == "previous" else Period.parse(before)
    if unit == "year" and grain == "week":
        return period.earlier(DAY * 364)
    return Period(shifted(period.first, unit, -1), shifted(period.last + DAY, unit, -1) - DAY)

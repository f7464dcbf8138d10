"""The days that a question is about, and those that it compares them with."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain, combinations, pairwise, starmap

from fupan.ask.certified.row import Row
from fupan.ask.date_words import Unit
from fupan.ask.dates import Before, When, fixed
from fupan.ask.questions import Asker, Question
from fupan.ask.timing import TIMES, Timing, overlap, split_times
from fupan.ask.vocabulary import Token, key
from fupan.brief import Request
from fupan.investigation.recipes import current_campaigns
from fupan.periods import DAY, Grain, Period, around, runs

CHANGES = ("change", "rise", "fall", "growth")
STEPS: dict[str, Unit | None] = {
    "previous": None,
    "day_on_day": "day",
    "week_on_week": "week",
    "month_on_month": "month",
    "quarter_on_quarter": "quarter",
    "last_year": "year",
}
_LEFT_OUT = ("(except) (date (?:[and stop] date)*) (excepted?)", "(date) (excepted)")


@dataclass
class Times:
    period: Period | None = None
    days: list[Period] = field(default_factory=list)
    against: list[Token] = field(default_factory=list)
    """The words that give the baseline."""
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
        self._settle_order()
        self._join_parts()
        ruled_out = [groups for pattern in _LEFT_OUT for groups in row.take(pattern)]
        left_out = [self.dated(token) for groups in ruled_out for token in chain(*groups) if token.kind == "date"]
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
        # "The last 7 days" end yesterday anyway.
        if left_out == [Period(self.today, self.today)] and times.period and self.today not in times.period:
            left_out = []
        if left_out and (whole := times.period or self.data):
            stretches = times.days or [whole]
            days = runs(day for each in stretches for day in each.days if not any(day in gone for gone in left_out))
            if days in ([], stretches):
                raise row.lacking("nothing_left_out", period=row.voice.period(whole))
            times.period, times.days = Period(days[0].first, days[-1].last), days
        times.days = times.days if len(times.days) > 1 else []
        return times

    def dated(self, token: Token) -> Period:
        with self.asking(token):
            return self.timing.dated(token, None)

    def recent(self) -> list[str]:
        """The question again, about the data's last whole week, month and day."""
        return [self.row.extended(str(choice.request.period)) for choice in self.timing.recent()]

    def require_rows(self, period: Period) -> None:
        if self.data and not overlap(period, self.data):
            voice = self.row.voice
            raise self.row.lacking("no_rows", period=voice.period(period), data=voice.period(self.data))

    @contextmanager
    def asking(self, token: Token) -> Iterator[None]:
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

    def _settle_order(self) -> None:
        """2/8 is the day that the data has. If it has both, only Americans are sure to mean February."""
        row = self.row
        for token in (token for token in row.of("date") if len(token.meanings) > 1):
            readings: dict[Period, When] = {}
            for when in token.meanings:
                with suppress(Question):
                    readings[self.timing.dated(replace(token, meanings=(when,)), None)] = when
            fitting = [days for days in readings if self.data and overlap(days, self.data)]
            american = (row.voice.settings.holidays or "").upper().startswith("US")
            if len(fitting) > 1 and not american:
                raise row.doubt("which_period", [row.reworded(token, str(days)) for days in fitting])
            row.recast(token, "date", readings[fitting[0]] if fitting else token.meanings[0])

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
        # In "March against last year" it is the baseline.
        years = (
            [] if row.find("date [^date]* [versus compare last_year and] (date) [^date]* $") == [(years,)] else years
        )
        if len(years) == 1 and yearless and len(yearless) + 1 == len(row.of("date")):
            # In "2025 except March" the year is still the period.
            ruled_out = [token for pattern in _LEFT_OUT for groups in row.find(pattern) for token in chain(*groups)]
            if any(token not in ruled_out for token in yearless):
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
            ends = sorted((word, token), key=lambda each: each.start)
            if any(each.kind != "filler" for each in row.between(*ends)):
                continue
            row.drop(word)
            days, data = self.dated(token), self.data or Period(self.today, self.today)
            first = {"later": days.last + DAY, "since": days.first, "onward": days.first}.get(word.kind, data.first)
            last = {"earlier": days.first - DAY, "until": days.last}.get(word.kind, data.last)
            found.append((token, first, last))
        if found:
            first, last = max(each[1] for each in found), min(each[2] for each in found)
            if last < first:
                raise row.lacking("no_rows", period=row.text, data=row.voice.period(data))
            # In "this month up to yesterday" the other date gives the start.
            others = [token for token in row.of("date") if token != found[0][0]]
            if len(found) == len(others) == 1 and first == data.first and last in (whole := self.dated(others[0])):
                first = whole.first
                row.drop(*others)
            row.drop(*(token for token, _, _ in found if token != found[0][0]))
            row.recast(found[0][0], "date", fixed(Period(first, last)))

    def _from_to(self) -> None:
        """What "changed from January to February" is compared between the two."""
        row = self.row
        for token in (
            row.of("date") if row.of(*CHANGES, "why", "compare") and not row.of("step", "trend", "versus") else ()
        ):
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
        """The words for the period, and those for the baseline."""
        row = self.row
        steps, dates = row.of(*STEPS), row.of(*TIMES)
        tokens = row.of(*TIMES, *STEPS, "versus", "compare", "and", "metric", "stop")
        marked = [replace(token, kind="previous") if token in steps else token for token in tokens]
        periods, baselines = ([tokens[marked.index(each)] for each in side] for side in split_times(marked))
        leading = [token for token in row.each("and ([date before]) [versus compare]") if token is dates[0]]
        if len(dates) > 2 and not steps:
            periods, baselines = dates, []
        elif len(dates) == 2 and leading:  # 和上周相比
            periods, baselines = dates[1:], [*steps, *leading]
        elif len(dates) == 2 and not steps and (baselines or self._compares()):
            periods, baselines = (periods, baselines) if periods and baselines else (dates[:1], dates[1:])
            # "Compare January and February" does not say which is the baseline, and growth runs forward.
            listed = row.find("(date) and date")
            if listed and self.dated(periods[0]).first < self.dated(baselines[0]).first:
                periods, baselines = baselines, periods
        row.drop(*periods, *baselines)
        if baselines:
            row.take_all("versus", "compare")
        return periods, baselines

    def _compares(self) -> bool:
        row = self.row
        return bool(
            row.of("compare", "versus", "more", *CHANGES) and not row.of("separately", "step", "trend", "which")
        )

    def _periods(self, tokens: list[Token]) -> list[Period]:
        found = []
        for token in tokens:
            if isinstance(step := token.meanings[0], Before):
                first, last = (around(self.today, step.unit, -count) for count in (step.count, 1))
                found.append(Period(first.first, last.last))
            else:
                found.append(self.dated(token))
        found = list(dict.fromkeys(found))
        nested = any(key(self.row.text[one.end : other.start]) in ("of", "的") for one, other in pairwise(tokens))
        if (nested and len(found) > 1) or any(starmap(overlap, combinations(found, 2))):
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

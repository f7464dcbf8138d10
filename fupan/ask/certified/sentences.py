"""An answer in words: what was understood, the figures, and what the reader should know about them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time
from itertools import pairwise
from typing import get_args

from fupan.ask.certified.plans import COUNT, Plan
from fupan.claims import Claim, Style
from fupan.investigation.query import Answer
from fupan.lookups import CALENDAR, HOUR, TIME, WEEKDAY, Figure, Lookup
from fupan.periods import DAY, Grain, Period, around
from fupan.settings.fields import Segment, Value
from fupan.voice import MOST_VALUES, Voice

MOST_TOLD, MOST_LISTED = 5, 20
Row = Mapping[str, Value]


@dataclass(frozen=True)
class Teller:
    voice: Voice
    plan: Plan
    answer: Answer

    @property
    def lookup(self) -> Lookup:
        return self.plan.lookup

    def say(self, name: str, /, **values: object) -> str:
        return self.voice.say(f"ask_sentence.{name}", **values)

    def sentence(self) -> str:
        text = self.say("whole", setting=self.say("comma").join(self._setting()), body=self._body())
        return text[:1].upper() + text[1:]

    def units(self) -> dict[str, str]:
        found = {
            self.lookup.column(name, figure): "percent" if figure in ("growth", "share") else self._unit(name)
            for name in self.lookup.metrics
            for figure in self.lookup.figures
        }
        return {name: unit for name, unit in found.items() if unit and name in self.answer.columns}

    def labels(self) -> dict[str, str]:
        lookup = self.lookup
        found = {
            lookup.column(name, figure): self._label(name, figure)
            for name in lookup.metrics
            for figure in lookup.figures
        }
        found |= {name: self._dimension(name) for name in lookup.by} | {COUNT: self.say("count")}
        return {name: found[name] for name in self.answer.columns if name in found}

    def notes(self) -> Iterator[str]:
        voice, lookup, answer, data = self.voice, self.lookup, self.answer, self.plan.data

        def note(name: str, /, **values: object) -> str:
            return voice.say(f"ask_note.{name}", **values)

        yield from tell_incomplete(voice, answer)
        periods = [Period.parse(each) for each in (lookup.period, lookup.baseline) if each]
        if data and any(
            each.first < data.first or (each.last > data.last and not answer.incomplete) for each in periods
        ):
            yield note("partial", data=voice.period(data))
        totals = not (lookup.grain or lookup.per or all(measure.pools for measure in self.plan.measures))
        if totals and len(set(map(len, periods))) == 2:
            yield note("lengths", days=len(periods[0]), other=len(periods[1]))
        for grain in {lookup.grain, lookup.per} & {"week", "month", "quarter", "year"} if answer.period else ():
            whole = Period.parse(str(answer.period))
            if (around(whole.first, grain).first, around(whole.last, grain).last) != (whole.first, whole.last):  # type: ignore[arg-type]
                yield note("cut_buckets", grain=self._dimension(str(grain)))
        period = next(iter(periods), None)
        buckets = self.plan.buckets(period)
        if lookup.per and not buckets:
            yield note("with_rows", key=self._dimension(lookup.per))
        if buckets and (filled := self.plan.days_with_rows(period)) and filled < buckets:
            yield note("empty_days", days=buckets, filled=filled)
        if (23, 0) in pairwise(lookup.scope.get(HOUR, [])):
            yield note("midnight")
        yield from (note("overlapping", metric=voice.metric(name)) for name in answer.overlapping)
        if lookup.rank and lookup.rank.count and not lookup.within and answer.row_count > lookup.rank.count:
            yield note("ties")
        if answer.cut:
            yield note("cut", shown=f"{len(answer.rows):,}", count=f"{answer.row_count:,}")

    def _setting(self) -> Iterator[str]:
        voice, lookup = self.voice, self.lookup
        if lookup.period:
            days = voice.listed(voice.periods(map(Period.parse, lookup.days or [lookup.period])), MOST_VALUES)
            yield self.say("period", period=days)
        else:
            covered = self.answer.period and voice.period(Period.parse(self.answer.period))
            yield self.say("all_data", period=covered) if covered else self.say("all_rows")
        if lookup.baseline:
            yield self.say("baseline", period=voice.period(Period.parse(lookup.baseline)))
        for phrase, segment in (("scope", lookup.scope), ("excluded", lookup.excluded)):
            if segment:
                yield self.say(phrase, segment=self._segment(segment))

    def _body(self) -> str:
        lookup, rows, voice = self.lookup, self.answer.rows, self.voice
        inner = [name for name in lookup.splits if name not in lookup.within]
        keys, subject = self._keys(inner), voice.all_of(self._label(name) for name in lookup.metrics)
        tests = [
            self.say(
                "test",
                figure=self._label(each.metric, each.figure),
                test=each.test,
                value=self._number(each.metric, each.figure, each.value),
            )
            for each in lookup.thresholds
        ]
        keys = self.say("having", keys=keys, tests=voice.all_of(tests)) if tests else keys
        if not rows:
            return self.say("none_having", keys=keys) if tests else self.say("no_rows")
        if lookup.counted:
            counts = [self._pair(row, lookup.within, f"{row[COUNT]:,}") for row in rows[:MOST_TOLD]]
            return self.say("counted", keys=keys, counts=self._some(counts))
        if lookup.table:
            return self.say(
                "values",
                keys=self._keys(lookup.splits),
                values=self._some([self._name(row, lookup.splits) for row in rows[:MOST_LISTED]]),
            )
        if not lookup.splits:
            return self.say("semicolon").join(
                self.say("figure", metric=self._label(name), figure=self._told(rows[0], name))
                for name in lookup.metrics
            )
        first = lookup.rank.metric if lookup.rank else lookup.metrics[0]
        told = self._some([self._pair(row, lookup.splits, self._all_told(row, first)) for row in rows[:MOST_TOLD]])
        if rank := lookup.rank:
            keys = self.say("within", keys=keys, within=self._keys(lookup.within)) if lookup.within else keys
            end = self.say("highest" if rank.descending else "lowest")
            form = "ordered" if not rank.count else "first" if rank.count == 1 else "top"
            form = "nth" if rank.last_only else form
            return self.say(
                form, keys=keys, end=end, metric=self._label(first, rank.figure), count=rank.count, rows=told
            )
        known = sorted(
            (row for row in rows if row[lookup.column(first)] is not None),
            key=lambda row: float(row[lookup.column(first)] or 0),
        )
        if len(rows) <= MOST_TOLD or not known or self.answer.cut:
            return self.say("split", metric=self._label(first), keys=keys, rows=told)
        low, high = (self._pair(row, lookup.splits, self._told(row, first)) for row in (known[0], known[-1]))
        return self.say(
            "range", subject=subject, metric=self._label(first), keys=keys, count=f"{len(rows):,}", high=high, low=low
        )

    def _some(self, told: list[str]) -> str:
        shown, rest = (
            self.say("semicolon" if self.lookup.metrics else "items").join(told),
            self.answer.row_count - len(told),
        )
        return self.voice.say("value.more", items=shown, count=f"{rest:,}") if rest else shown

    def _pair(self, row: Row, keys: list[str], figure: str) -> str:
        return self.say("pair", name=self._name(row, keys), figure=figure) if keys else figure

    def _all_told(self, row: Row, first: str) -> str:
        others = [
            self.say("other", metric=self._label(name), figure=self._told(row, name))
            for name in self.lookup.metrics
            if name != first
        ]
        return self.say("comma").join([self._told(row, first), *others[:MOST_TOLD]])

    def _told(self, row: Row, metric: str) -> str:
        lookup = self.lookup
        figures = {each: self._number(metric, each, row[lookup.column(metric, each)]) for each in lookup.figures}
        if lookup.baseline and row[lookup.column(metric, "change")] is not None:
            relative = row[lookup.column(metric, "growth")] is not None and self._unit(metric) != "percent"
            return self.say("compared" if relative else "changed", **figures)
        return self.say("shared", **figures) if "share" in figures else figures["value"]

    def _number(self, metric: str, figure: Figure, value: Value) -> str:
        style: Style = "value" if figure == "baseline" else figure
        unit = None if figure in ("growth", "share") else self._unit(metric)
        return self.voice.number(
            Claim(value=None if value is None else float(value), style=style, unit=unit, method="period")
        )

    def _unit(self, metric: str) -> str | None:
        return self.voice.settings.metrics[metric].unit

    def _label(self, metric: str, figure: Figure = "value") -> str:
        label = self.voice.metric(metric)
        label = self.say("per", metric=label, key=self._dimension(self.lookup.per)) if self.lookup.per else label
        return label if figure == "value" else self.say(f"{figure}_of", metric=label)

    def _keys(self, names: list[str]) -> str:
        return self.voice.all_of(
            self._dimension(self.lookup.grain if name == TIME and self.lookup.grain else name) for name in names
        )

    def _dimension(self, name: str) -> str:
        return self.say(name) if name in (*CALENDAR, *get_args(Grain)) else self.voice.dimension(name)

    def _name(self, row: Row, keys: list[str]) -> str:
        return " / ".join(self._value(name, row[name], alone=True) for name in keys)

    def _value(self, name: str, value: Value, alone: bool = False) -> str:
        voice, grain = self.voice, self.lookup.grain
        if name == TIME and grain:
            start = datetime.fromisoformat(str(value))
            month = voice.phrase("date.months").split()[start.month - 1]
            parts = {
                "day": voice.day(start.date(), "date.short"),
                "month": month,
                "year": start.year,
                "quarter": (start.month + 2) // 3,
            }
            return (
                voice.moment(start)
                if grain == "hour"
                else voice.day(start.date())
                if grain == "day"
                else self.say(f"one_{grain}", **parts)
            )
        if name == WEEKDAY and isinstance(value, int) and 0 < value < 8:
            return self.say("one_weekday", weekday=voice.phrase("date.weekdays").split()[value - 1])
        if name == HOUR and isinstance(value, int):
            return f"{value:02}:00–{value + 1:02}:00"
        return (
            voice.segment({self._dimension(name): [value]})
            if alone and not isinstance(value, str)
            else voice.value(value)
        )

    def _segment(self, segment: Segment) -> str:
        named: Segment = {
            self._dimension(name): [self._value(name, value) for value in values] for name, values in segment.items()
        }
        if (hours := segment.get(HOUR)) and hours == [(int(hours[0] or 0) + at) % 24 for at in range(len(hours))]:
            named[self._dimension(HOUR)] = [f"{hours[0]:02}:00–{int(hours[-1] or 0) + 1:02}:00"]
        return self.voice.segment(named)


def tell_incomplete(voice: Voice, answer: Answer) -> Iterator[str]:
    """A table that is loaded up to a midnight has the day before."""
    for table, through in answer.incomplete.items():
        local = through.astimezone(voice.settings.zone)
        end = voice.day(local.date() - DAY) if local.time() == time() else voice.moment(through)
        yield voice.say("ask_note.incomplete", table=table, time=end)

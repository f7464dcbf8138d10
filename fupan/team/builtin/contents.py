"""What is wrong with the rows that a table does have: duplicates, nulls, wild values and parts that are gone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
import pandas as pd
from sqlglot import exp

from fupan.claims import Claim
from fupan.evidence import Clue
from fupan.inspection.freshness import Freshness
from fupan.inspection.grid import STEPS, Grain, floor, to_local
from fupan.investigation.columns import NULLS_MAY_RISE
from fupan.periods import DAY, WEEK
from fupan.semantic import terms
from fupan.semantic.compiler import Selection
from fupan.semantic.expressions import column
from fupan.semantic.parts import Part, row_count
from fupan.semantic.restriction import hidden_columns
from fupan.settings.fields import Value
from fupan.team.builtin.looking import Found, Look
from fupan.warehouse.probes import duplicated_keys

USUAL: dict[Grain, timedelta] = {"hour": 8 * DAY, "day": 4 * WEEK}
"""How much before the window tells what is usual."""
DUPLICATES_MAY_RISE, ALWAYS_FILLED = 0.02, 0.002
FEWEST_ROWS, BUSY_PART, MOST_PARTS = 5, 15, 20_000
RESCALED = 30
"""A bucket's largest value is noisy, so cents in place of dollars may show as less than a hundredfold."""
TIME, ROWS, KEYED, UNIQUE = "_time", "_rows", "_keyed", "_unique"
_NESTED = re.compile(r"\[|STRUCT|MAP|JSON|BLOB")


@dataclass(frozen=True)
class Excess:
    """The buckets in which too many rows are of some kind."""

    start: datetime
    end: datetime
    over: bool
    count: int
    share: float
    usual: float
    """The share of all the rows before it began."""


@dataclass(frozen=True)
class Lapse:
    start: datetime
    end: datetime
    over: bool
    usual: int


class Contents:
    def __init__(self, look: Look, table: str, fresh: Freshness) -> None:
        self.look, self.voice, self.table, self.fresh = look, look.voice, table, fresh
        self.subject, self.settings = Clue(kind="table", name=table), look.warehouse.dictionary.tables[table]
        self.zone, self.readers = look.round.settings.zone, column_readers(look, table)
        self.grain: Grain = "hour" if fresh.hourly else "day"
        self.end = min(look.assignment.end, look.round.at)
        self.complete = floor(min(self.end, fresh.due), self.grain, self.zone)
        self.start = floor(min(look.assignment.start, self.complete - STEPS[self.grain] / 2), self.grain, self.zone)
        self.span = to_local(self.start - USUAL[self.grain], self.zone), to_local(self.end, self.zone)
        self.metrics = [each for each in look.lineage.downstream(self.subject) if each.kind == "metric"]
        self.dimensions = [name for name, ways in look.warehouse.dictionary.reachable(table).items() if len(ways) == 1]

    def check(self) -> Iterator[Found]:
        if not len(self.buckets[self.buckets.index >= self.start]):
            return  # Freshness tells of a table with no rows.
        found = [*self._duplicates(), *self._nulls(), *self._ranges(), *self._gone()]
        yield from found
        if not found:
            count = int(self.buckets[self.buckets.index >= self.start][ROWS].sum())
            said = self.voice.say("diagnosis_table.sound", table=self.table, count=f"{count:,}")
            yield self.look.evidence(self.subject, "checks", "healthy", "sound", said), self.rows()

    def rows(self, *columns: str) -> list[dict[str, Any]]:
        """The window's buckets."""
        shown = self.buckets[self.buckets.index >= self.start]
        shown = shown[[ROWS, *columns]] if columns else shown.drop(columns=KEYED)
        shown = shown.astype(object).where(shown.notna(), None).rename(columns=lambda name: name.removeprefix("_"))
        times = [time.astimezone(self.zone).isoformat() for time in shown.index]
        return [
            {"time": time, **dict(zip(shown.columns, row, strict=True))}
            for time, row in zip(times, shown.to_numpy(), strict=True)
        ]

    @cached_property
    def numeric(self) -> list[str]:
        parts = [part for each in self.metrics for part in parts_of(self.look, each, self.table)]
        summed = [part.argument for part in parts if part.kind not in ("count", "distinct")]
        plain = [each.name for each in summed if isinstance(each, exp.Column) and not each.table]
        return list(dict.fromkeys([*self.settings.ranges, *plain]))

    @cached_property
    def buckets(self) -> pd.DataFrame:
        """One scan, by hour or by day. Without a key, a duplicate is a row that is alike in every column."""
        warehouse, place = self.look.warehouse, ("tables", self.table)
        hidden = hidden_columns(role, self.table) if (role := warehouse.workspace.caller.access) else set()
        kinds = warehouse.catalog.columns(self.table)
        every = [name for name in kinds if name.casefold() not in hidden and not _NESTED.search(kinds[name])]
        key = [column(name) for name in (self.settings.key if set(self.settings.key) <= set(every) else []) or every]
        identity = exp.tuple_(*key) if key[1:] else key[0]
        parts = [
            Part(ROWS, self.table, "count", place=place),
            Part(KEYED, self.table, "count", None if key[1:] else identity, place=place),
            Part(UNIQUE, self.table, "distinct", identity, place=place),
        ]
        for name in dict.fromkeys([*self.readers, *self.dimensions]):
            parts.append(Part(f"count({name})", self.table, "count", column(name), place=place))
        for name in self.numeric:
            parts += [Part(f"{end}({name})", self.table, end, column(name), place=place) for end in ("min", "max")]
        return self._framed(warehouse.cite(Selection(parts, [self.span], {TIME: terms.bucket(self.grain)})).table)

    def _framed(self, table: Any) -> pd.DataFrame:
        frame: pd.DataFrame = table.to_pandas()
        times = pd.DatetimeIndex(frame.pop(TIME))
        zoned = times if times.tz else times.tz_localize(self.zone, ambiguous=False, nonexistent="shift_forward")
        return frame.set_index(zoned.tz_convert("UTC"))

    def _excess(self, counts: pd.Series, may_rise: float) -> Excess | None:
        """Buckets are held to the median, since the fault may have begun before the window."""
        rows, inside = self.buckets[ROWS], self.buckets.index >= self.start
        before = ~inside if (~inside).any() else inside
        usual = float((counts / rows)[before].median())
        expected = rows * (chance := max(usual, float((counts / rows)[before].quantile(0.75))))
        odd = (counts - expected > 4 * (expected * (1 - chance)) ** 0.5) & (counts / rows > usual + may_rise)
        fewest = 1 if self.fresh.regular else FEWEST_ROWS  # In a table of totals, every row tells.
        if not (found := odd & inside).any() or (counts - expected)[found].sum() < fewest:
            return None
        first, last = counts.index[found][[0, -1]]
        # It began where the unbroken run of such buckets did.
        calm = counts.index[~odd & (counts.index < first)]
        first = counts.index[counts.index > calm[-1]][0] if len(calm) else counts.index[0]
        earlier = counts.index < first
        usual = counts[earlier].sum() / rows[earlier].sum() if earlier.any() else usual
        during = (counts.index >= first) & (counts.index <= last)
        count, end = int(counts[during].sum()), last.to_pydatetime() + STEPS[self.grain]
        return Excess(first.to_pydatetime(), end, last < counts.index[-1], count, count / rows[during].sum(), usual)

    def _fault(self, kind: str, excess: Excess, name: str = "", **more: Any) -> Found:
        share, usual = (
            self.voice.number(Claim(value=each, style="share", method="null_rate"))
            for each in (excess.share, excess.usual)
        )
        words = {"table": self.table, "column": name, "stretch": self.look.stretch(excess.start, excess.end)}
        said = self.voice.say(f"diagnosis_table.{kind}", **words, count=f"{excess.count:,}", share=share, usual=usual)
        timing = {"at": excess.start, "until": excess.end if excess.over else None}
        step = self.voice.say(f"diagnosis_remedy.{kind}", **words)
        evidence = self.look.evidence(self.subject, "checks", "fault", kind, said, next_step=step, **timing, **more)
        return evidence, self.rows(f"count({name})" if name else UNIQUE)

    def _duplicates(self) -> Iterator[Found]:
        if excess := self._excess(self.buckets[KEYED] - self.buckets[UNIQUE], DUPLICATES_MAY_RISE):
            push = {"direction": 1, "size": (excess.share - excess.usual) / (1 - excess.share)}
            yield self._fault("duplicates", excess, affects=self.look.lineage.downstream(self.subject), **push)
        elif self.settings.key:
            # Too few to move a metric, or repeated at another time, which one bucket does not show.
            window = to_local(self.start, self.zone), self.span[1]
            if rows := duplicated_keys(self.look.warehouse, self.table, [window]).rows:
                said = self.voice.say("diagnosis_table.keys", table=self.table)
                more = {"direction": 1, "tentative": True}
                yield self.look.evidence(self.subject, "checks", "fault", "duplicates", said, **more), list(rows)

    def _nulls(self) -> Iterator[Found]:
        """Where nulls are usual they mean something, as the missing take-off of a cancelled flight does."""
        for name in dict.fromkeys([*self.readers, *self.dimensions]):
            if excess := self._excess(self.buckets[ROWS] - self.buckets[f"count({name})"], NULLS_MAY_RISE):
                affects = (
                    self.look.lineage.downstream(self.subject) if name in self._splitting() else self._reading(name)
                )
                yield self._fault("nulls", excess, name, affects=affects, tentative=excess.usual > ALWAYS_FILLED)

    def _ranges(self) -> Iterator[Found]:
        inside = self.buckets.index >= self.start
        for name in self.numeric:
            low, high = (self.buckets[f"{end}({name})"].astype(float) for end in ("min", "max"))
            if name in self.settings.ranges:
                lowest, highest = self.settings.ranges[name]
                odd = (low < (-inf if lowest is None else lowest)) | (high > (inf if highest is None else highest))
            else:
                odd = self._rescaled(np.maximum(low.abs(), high.abs()), self.buckets[f"count({name})"])
            if (odd & inside).any() and odd[~inside].mean() < 0.25:
                at = self.buckets.index[odd & inside][0]
                ends = [
                    self.voice.number(Claim(value=each[at], style="number", method="observed")) for each in (low, high)
                ]
                words = {"table": self.table, "column": name, "time": self.voice.moment(at, STEPS[self.grain])}
                said = self.voice.say("diagnosis_table.range", **words, low=ends[0], high=ends[1])
                more = {
                    "at": at.to_pydatetime(),
                    "affects": self._reading(name),
                    "tentative": (odd & inside).sum() == 1,
                }
                step = self.voice.say("diagnosis_remedy.range", **words)
                evidence = self.look.evidence(self.subject, "checks", "fault", "range", said, next_step=step, **more)
                yield evidence, self.rows(f"min({name})", f"max({name})")

    def _rescaled(self, largest: Any, counts: pd.Series) -> pd.Series:
        """Buckets whose largest value is far from any before. A few rows may all be small by chance."""
        enough = counts >= (1 if self.fresh.regular else FEWEST_ROWS)
        before = self.buckets.index < self.start
        usual, known = largest[before & (counts > 0)].median(), largest[before & enough]
        grown = (largest > max(RESCALED * usual, 2 * largest[before].max())) & (usual > 0)
        shrunk = enough & (largest < min(usual / RESCALED, known.min() / 2)) & (len(known) > 0)
        return pd.Series(grown | shrunk)

    def _gone(self) -> Iterator[Found]:
        """A value that has stopped while the others go on. It may be a failed load, or a city that closed."""
        rows, times = row_count(self.table), self.buckets.index[self.buckets.index < self.complete]
        scope = self.look.assignment.scope
        wanted = self._states() | {name: scope.get(name) for name in self.dimensions}
        for name, values in wanted.items():
            term = terms.dimension(name) if name in self.dimensions else _own_column(self.table, name)
            keys = {TIME: terms.bucket(self.grain), "_value": term}
            result = self.look.warehouse.fetch(Selection([rows], [self.span], keys), MOST_PARTS)
            by_value = [] if result.cut else self._framed(result.table).groupby("_value")[rows.name]
            lapses = [
                (lapse, str(value))
                for value, own in by_value
                if values is None or value in values
                for lapse in self._lapses(own.groupby(level=0).sum().reindex(times, fill_value=0))
            ]
            if lapses:
                yield self._partial(name, *max(lapses, key=lambda each: each[0].usual))
                return

    def _lapses(self, counts: pd.Series) -> Iterator[Lapse]:
        """One value's runs of empty buckets that reach into the window, and were not empty days or a week before."""
        step, empty = STEPS[self.grain], counts == 0
        for _, run in counts[empty].groupby((~empty).cumsum()[empty]):
            start, end = run.index[0].to_pydatetime(), run.index[-1].to_pydatetime() + step
            if end <= self.start:
                continue
            stride = DAY * -(-(end - start) // DAY)
            usual = min(
                int(counts[(counts.index >= start - by) & (counts.index < end - by)].sum()) for by in (stride, WEEK)
            )
            before = counts[counts.index < start]
            # In a table of totals, a value has the very same few rows each week.
            weekly = before[(start - before.index) % WEEK == timedelta()]
            is_total = self.fresh.regular or (len(weekly) >= 3 and weekly.nunique() == 1 and before.all())
            if usual >= (1 if is_total else BUSY_PART):
                yield Lapse(start, end, over=run.index[-1] < counts.index[-1], usual=usual)

    def _partial(self, name: str, lapse: Lapse, value: str) -> Found:
        segment, stretch = self.voice.segment({name: [value]}), self.look.stretch(lapse.start, lapse.end)
        words = {"table": self.table, "segment": segment, "stretch": stretch, "usual": f"{lapse.usual:,}"}
        said, step = (self.voice.say(f"diagnosis_{part}.partial", **words) for part in ("table", "remedy"))
        more = {"at": lapse.start, "until": lapse.end if lapse.over else None, "direction": -1, "next_step": step}
        if name not in self.dimensions:
            more |= {"affects": self._reading(name), "direction": 0}
        evidence = self.look.evidence(self.subject, "checks", "fault", "partial", said, tentative=True, **more)
        return evidence, [{"column": name, "value": value, "rows": 0, "usual": lapse.usual}]

    def _states(self) -> dict[str, list[Value]]:
        """The texts that metrics look for, such as a status. If the source renames one, its metric falls to nothing."""
        found: dict[str, list[Value]] = {}
        for part in (part for each in self.metrics for part in parts_of(self.look, each, self.table)):
            for test in part.condition.find_all(exp.EQ, exp.NEQ, exp.In) if part.condition else ():
                texts = [each.name for each in test.find_all(exp.Literal) if each.is_string]
                if texts and isinstance(test.this, exp.Column) and not test.this.table:
                    found.setdefault(test.this.name, []).extend(texts)
        return found

    def _splitting(self) -> set[str]:
        """The dimensions by which the question or a monitor picks rows. Nulls in the others change no figure."""
        monitors = self.look.lineage.dictionary.workspace.settings.monitors.values()
        return {*self.look.assignment.scope, *(name for each in monitors for name in (*each.by, *each.where))}

    def _reading(self, name: str) -> list[Clue]:
        tables = [each for each in self.look.lineage.downstream(self.subject) if each.kind != "metric"]
        return [*self.readers.get(name.casefold(), []), *tables]


def _own_column(table: str, name: str) -> terms.Term:
    return lambda binding: binding.written(name, ("tables", table))


def parts_of(look: Look, metric: Clue, table: str) -> list[Part]:
    return [part for part in look.warehouse.dictionary.measure(metric.name).parts.values() if part.table == table]


def column_readers(look: Look, table: str) -> dict[str, list[Clue]]:
    """The table's own columns that metrics read, in lower case, each with those metrics."""
    found: dict[str, list[Clue]] = {}
    for metric in look.lineage.downstream(Clue(kind="table", name=table)):
        for part in parts_of(look, metric, table) if metric.kind == "metric" else ():
            trees = filter(None, (part.argument, part.condition))
            for node in (node for tree in trees for node in tree.find_all(exp.Column) if node.table in ("", table)):
                readers = found.setdefault(node.name.casefold(), [])
                readers += [metric] * (metric not in readers)
    return found

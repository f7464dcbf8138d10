"""What is wrong with the rows that a table does have: duplicates, nulls, wild values and parts that are gone."""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from functools import cached_property
from math import inf
from typing import Any

import pandas as pd
from sqlglot import exp

from fupan.claims import Claim
from fupan.evidence import Clue
from fupan.inspection.calendar import occasions_between
from fupan.inspection.freshness import Freshness
from fupan.inspection.grid import STEPS, Grain, floor, to_local
from fupan.investigation.columns import NULLS_MAY_RISE
from fupan.investigation.loading import find_extent
from fupan.periods import DAY, WEEK
from fupan.semantic import terms
from fupan.semantic.compiler import Selection
from fupan.semantic.expressions import column
from fupan.semantic.parts import Part, row_count
from fupan.semantic.restriction import hidden_columns
from fupan.settings.fields import Value
from fupan.team.builtin.buckets import Excess, Lapse, find_excess, find_lapses, find_rescaled, find_thinning
from fupan.team.builtin.looking import Found, Look
from fupan.warehouse.probes import NUMERIC, duplicated_keys

USUAL: dict[Grain, timedelta] = {"hour": 8 * DAY, "day": 4 * WEEK}
"""How much before the window tells what is usual."""
DUPLICATES_MAY_RISE, ALWAYS_FILLED = 0.02, 0.002
FEWEST_ROWS, MOST_PARTS = 5, 20_000
TIME, VALUE, ROWS, KEYED, UNIQUE = "_time", "_value", "_rows", "_keyed", "_unique"
_NESTED = re.compile(r"\[|STRUCT|MAP|JSON|BLOB")


class Contents:
    def __init__(self, look: Look, table: str, fresh: Freshness, broken: Collection[Clue] = ()) -> None:
        """The `broken` metrics no longer fit the table. Its rows still matter to the others."""
        self.look, self.voice, self.table, self.fresh = look, look.voice, table, fresh
        self.subject, self.settings = Clue(kind="table", name=table), look.warehouse.dictionary.tables[table]
        self.metrics = [each for each in look.lineage.metrics_of(self.subject) if each not in broken]
        self.zone, self.readers = look.round.settings.zone, column_readers(look, table, self.metrics)
        self.grain: Grain = "hour" if fresh.hourly else "day"
        self.fewest = 1 if fresh.regular else FEWEST_ROWS  # In a table of totals, every row tells.
        self.end = min(look.assignment.end, look.round.at)
        self.complete = floor(min(self.end, fresh.due), self.grain, self.zone)
        self.start = floor(min(look.assignment.start, self.complete - STEPS[self.grain] / 2), self.grain, self.zone)
        self.span = to_local(self.start - USUAL[self.grain], self.zone), to_local(self.end, self.zone)
        self.dimensions = [name for name, ways in look.warehouse.dictionary.reachable(table).items() if len(ways) == 1]

    def check(self) -> Iterator[Found]:
        if not len(self.buckets[self.buckets.index >= self.start]):
            return  # Freshness tells of a table with no rows.
        found = [*self._duplicates(), *self._nulls(), *self._ranges(), *(list(self._gone()) or self._thin())]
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
        """The amounts that metrics are made of. A code that one only tests, as in `kind = 3`, is no amount."""
        parts = [part for each in self.metrics for part in parts_of(self.look, each, self.table)]
        summed = [part.argument for part in parts if part.kind not in ("count", "distinct")]
        nodes = (node for each in summed if each for node in each.walk(prune=lambda it: isinstance(it, exp.Predicate)))
        own = {node.name.casefold() for node in nodes if isinstance(node, exp.Column) and not node.table}
        kinds = self.look.warehouse.catalog.columns(self.table)
        amounts = (name for name in kinds if name.casefold() in own and NUMERIC.fullmatch(kinds[name]))
        return _once([*amounts, *self.settings.ranges])

    @cached_property
    def filled(self) -> list[str]:
        """The columns whose nulls are counted, spelt as the table spells them."""
        own = [name for name in self.look.warehouse.catalog.columns(self.table) if name.casefold() in self.readers]
        return _once([*self.readers, *own, *self.dimensions])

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
        for name in self.filled:
            parts.append(Part(f"count({name})", self.table, "count", column(name), place=place))
        for name in self.numeric:
            parts += [Part(f"{end}({name})", self.table, end, column(name), place=place) for end in ("min", "max")]
        return self._framed(warehouse.cite(Selection(parts, [self.span], {TIME: terms.bucket(self.grain)})).table)

    def _framed(self, table: Any) -> pd.DataFrame:
        frame: pd.DataFrame = table.to_pandas()
        times = pd.DatetimeIndex(frame.pop(TIME), name=TIME)
        zoned = times if times.tz else times.tz_localize(self.zone, ambiguous=False, nonexistent="shift_forward")
        return frame.set_index(zoned.tz_convert("UTC"))

    def _excess(self, counts: pd.Series, may_rise: float) -> Excess | None:
        return find_excess(counts, self.buckets[ROWS], self.start, STEPS[self.grain], may_rise, self.fewest)

    def _fault(self, kind: str, excess: Excess, name: str = "", **more: Any) -> Found:
        share, usual = (
            self.voice.number(Claim(value=each, style="share", method="null_rate"))
            for each in (excess.share, excess.usual)
        )
        words = {"table": self.table, "column": name, "stretch": self.voice.between(excess.start, excess.end)}
        said = self.voice.say(f"diagnosis_table.{kind}", **words, count=f"{excess.count:,}", share=share, usual=usual)
        timing = {"at": excess.start, "until": excess.end if excess.over else None}
        step = self.voice.say(f"diagnosis_remedy.{kind}", **words)
        evidence = self.look.evidence(self.subject, "checks", "fault", kind, said, next_step=step, **timing, **more)
        return evidence, self.rows(f"count({name})" if name else UNIQUE)

    def _duplicates(self) -> Iterator[Found]:
        if excess := self._excess(self.buckets[KEYED] - self.buckets[UNIQUE], DUPLICATES_MAY_RISE):
            size, affects = (
                (excess.share - excess.usual) / (1 - excess.share),
                self.look.lineage.downstream(self.subject),
            )
            yield self._fault("duplicates", excess, direction=1, size=size, affects=affects)
        elif self.settings.key:
            # Too few to move a metric, or repeated at another time, which one bucket does not show.
            window = to_local(self.start, self.zone), self.span[1]
            if rows := duplicated_keys(self.look.warehouse, self.table, [window]).rows:
                said = self.voice.say("diagnosis_table.keys", table=self.table)
                more = {"direction": 1, "tentative": True}
                yield self.look.evidence(self.subject, "checks", "fault", "duplicates", said, **more), list(rows)

    def _nulls(self) -> Iterator[Found]:
        """Where nulls are usual they mean something, as the missing take-off of a cancelled flight does."""
        for name in self.filled:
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
                odd = find_rescaled(low, high, self.buckets[f"count({name})"] >= self.fewest, self.start)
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

    @cached_property
    def wanted(self) -> dict[str, list[Value] | None]:
        """The states and dimensions that split the rows, each with the values that matter, or None if all do."""
        return self._states() | {name: self.look.assignment.scope.get(name) for name in self.dimensions}

    @cached_property
    def splits(self) -> dict[str, pd.DataFrame]:
        """For each of those with few enough values, their rows in the complete buckets."""
        rows, times, found = row_count(self.table), self.buckets.index[self.buckets.index < self.complete], {}
        for name in self.wanted:
            term = terms.dimension(name) if name in self.dimensions else _own_column(self.table, name)
            keys = {TIME: terms.bucket(self.grain), VALUE: term}
            result = self.look.warehouse.fetch(Selection([rows], [self.span], keys), MOST_PARTS)
            if not result.cut:
                cells = self._framed(result.table).groupby([TIME, VALUE])[rows.name].sum()
                found[name] = cells.unstack(fill_value=0).reindex(times, fill_value=0)
        return found

    def _gone(self) -> Iterator[Found]:
        for name, counts in self.splits.items():
            lapses, values = find_lapses(counts, self.start, STEPS[self.grain], self.fresh.regular), self.wanted[name]
            asked = (each for each in lapses if values is None or each.value in map(str, values))
            if lapse := max(asked, key=lambda each: each.usual, default=None):
                yield self._partial(name, lapse)
                return

    def _thin(self) -> Iterator[Found]:
        """Rows without a time of day do not show where a load broke off, so the newest day may be only a part."""
        if self.fresh.hourly or self.fresh.step or self.settings.loaded_through:
            return
        rows, warehouse = self.buckets[ROWS].sort_index().tz_convert(self.zone), self.look.warehouse
        if rows.index[-1] >= self.complete:
            return
        day = rows.index[-1].to_pydatetime()
        now = self.look.assignment.now or self.look.assignment.end
        later = to_local(now, self.zone), to_local(day, self.zone) + DAY
        if not (usual := find_thinning(rows, self.splits.values())) or find_extent(warehouse, self.table, *later).last:
            return
        if not occasions_between(warehouse.workspace, day, day + DAY):
            words = {"table": self.table, "day": self.voice.moment(day, DAY), "count": f"{rows.iloc[-1]:,}"}
            said, step = (
                self.voice.say(f"diagnosis_{part}.thin", **words, usual=f"{usual:,}") for part in ("table", "remedy")
            )
            more = {"at": day, "next_step": step, "direction": -1, "tentative": True}
            yield self.look.evidence(self.subject, "checks", "fault", "partial", said, **more), self.rows(UNIQUE)

    def _partial(self, name: str, lapse: Lapse) -> Found:
        segment, stretch = self.voice.segment({name: [lapse.value]}), self.voice.between(lapse.start, lapse.end)
        words = {"table": self.table, "segment": segment, "stretch": stretch, "usual": f"{lapse.usual:,}"}
        said, step = (self.voice.say(f"diagnosis_{part}.partial", **words) for part in ("table", "remedy"))
        reach: dict[str, Any] = {"direction": -1} if name in self.dimensions else {"affects": self._reading(name)}
        more = {"at": lapse.start, "until": lapse.end if lapse.over else None, "next_step": step, **reach}
        evidence = self.look.evidence(self.subject, "checks", "fault", "partial", said, tentative=True, **more)
        return evidence, [{"column": name, "value": lapse.value, "rows": 0, "usual": lapse.usual}]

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
        return [*self.readers.get(name.casefold(), []), *self.look.lineage.fed_by(self.subject)]


def _once(names: Iterable[str]) -> list[str]:
    """To SQL, names that differ in case are one. The last spelling stays."""
    return list({name.casefold(): name for name in names}.values())


def _own_column(table: str, name: str) -> terms.Term:
    return lambda binding: binding.written(name, ("tables", table))


def parts_of(look: Look, metric: Clue, table: str) -> list[Part]:
    return [part for part in look.lineage.dictionary.measure(metric.name).parts.values() if part.table == table]


def column_readers(look: Look, table: str, metrics: Iterable[Clue]) -> dict[str, list[Clue]]:
    """The table's own columns that metrics read, in lower case, each with those metrics."""
    found: dict[str, list[Clue]] = {}
    for metric in metrics:
        trees = [tree for part in parts_of(look, metric, table) for tree in (part.argument, part.condition) if tree]
        nodes = (node for tree in trees for node in tree.find_all(exp.Column) if node.table in ("", table))
        for name in dict.fromkeys(node.name.casefold() for node in nodes):
            found.setdefault(name, []).append(metric)
    return found

"""One monitor's series, level by level, as the detector or a fixed rule judges them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from fupan.analysis.detect import HISTORY, Judged, Kind, Series, judge
from fupan.analysis.panel import Floats
from fupan.errors import InputError
from fupan.inspection.calendar import unusual_buckets, whole_days
from fupan.inspection.freshness import Freshness
from fupan.inspection.grid import STEPS, Grain, Grid
from fupan.inspection.history import History, Key, Wanted, fingerprint, read_history
from fupan.inspection.outages import Onsets, hold_outages
from fupan.inspection.rounds import Progress, Round
from fupan.investigation.scope import resolve_segment
from fupan.periods import MONTHS_IN, WEEK
from fupan.periods import Grain as Step
from fupan.semantic.algebra import evaluate, written
from fupan.semantic.dictionary import Measure
from fupan.semantic.parts import leaf, row_count
from fupan.settings.fields import Segment
from fupan.settings.monitors import Monitor
from fupan.warehouse.door import Warehouse
from fupan.warehouse.probes import require_computable, require_dimension

LEAST_RANKED = 5
"""A quantile of fewer events is one or two of them, and is not judged."""


@dataclass(frozen=True)
class Aim:
    """A monitor whose settings fit the data."""

    name: str
    monitor: Monitor
    measure: Measure
    scope: Segment

    @property
    def directions(self) -> tuple[int, ...]:
        bad = {"higher": "down", "lower": "up", None: "both"}[self.measure.definition.better]
        chosen = "both" if self.monitor.fixed else self.monitor.direction or bad
        return {"up": (1,), "down": (-1,), "both": (1, -1)}[chosen]

    @property
    def scales(self) -> bool:
        """Whether the metric grows with its segment, as a count does and a rate does not."""
        return self.measure.shape == "sum"

    @property
    def counts(self) -> bool:
        [first, *others] = self.measure.parts.values()
        return self.scales and first.kind != "sum" and not others and isinstance(self.measure.tree, exp.Column)

    @property
    def levels(self) -> list[tuple[str, ...]]:
        """Coarse to fine. One limit cannot fit both a city's count and the whole country's."""
        finest = tuple(dict.fromkeys(self.monitor.by))
        if self.monitor.fixed and self.scales:
            return [finest]
        return list(dict.fromkeys([(), *((name,) for name in finest), finest]))

    @cached_property
    def empty(self) -> float:
        """The metric over no rows."""
        parts = {name: 0 if part.counts else np.nan for name, part in self.measure.parts.items()}
        return float(evaluate(self.measure.tree, parts))

    def wanted(self, by: Sequence[str]) -> Wanted:
        measure, rows = self.measure, row_count(self.measure.tables[0])
        if measure.shape in ("quantile", "extreme"):
            rows = replace(next(iter(measure.parts.values())), name="_ranked", kind="count")
        volume = (measure.shape == "ratio" and measure.components[0].denominator) or leaf(rows)

        def reduce(parts: Mapping[str, Floats]) -> list[Floats]:
            values = evaluate(measure.tree, parts)
            return [np.where(np.isfinite(values), values, np.nan), np.nan_to_num(evaluate(volume, parts), posinf=0)]

        return Wanted([*measure.parts.values(), rows], reduce, written(measure.tree), by, self.scope)


@dataclass(frozen=True)
class Level:
    """The judged buckets of the series of some dimensions."""

    by: tuple[str, ...]
    keys: list[Key]
    actual: Floats
    volume: Floats
    usual: Floats
    """The same buckets, one and two weeks earlier."""
    usual_volume: Floats
    judged: Judged
    new: NDArray[np.bool_]
    """Segments that have appeared too lately to be judged."""
    outages: Onsets


@dataclass(frozen=True)
class Watch:
    aim: Aim
    grid: Grid
    first: int
    """The grid's first judged bucket."""
    ordinary: NDArray[np.bool_]
    """The grid's buckets that are known, and no holiday."""
    resting: NDArray[np.bool_]
    """The judged buckets that lie in closed days."""
    levels: list[Level]
    progress: Progress

    def segment(self, level: Level, row: int) -> Segment:
        return self.aim.scope | {name: [value] for name, value in zip(level.by, level.keys[row], strict=True)}

    def find(self, segment: Segment) -> tuple[Level, int] | None:
        """None if the monitor has changed since it saw the segment."""
        for level in self.levels:
            key = tuple(segment[name][0] for name in level.by if name in segment)
            if key in level.keys and self.segment(level, row := level.keys.index(key)) == segment:
                return level, row
        return None

    def edge(self, bucket: int) -> datetime:
        return self.grid.edges[self.first + bucket]


def take_aim(warehouse: Warehouse, name: str) -> Aim:
    dictionary, monitor = warehouse.dictionary, warehouse.workspace.settings.monitors[name]
    with dictionary.blaming(("monitors", name), f"monitor {name}"):
        measure = dictionary.measure(dictionary.find(monitor.metric))
        if untimed := [table for table in measure.tables if not dictionary.tables[table].time]:
            raise InputError(f"table {untimed[0]} has no `time`, so it has no hours to watch. Add one.")
        require_computable(warehouse, measure)
        for dimension in monitor.by:
            require_dimension(warehouse, measure, dimension)
        if measure.definition.unit == "percent" and measure.shape == "ratio" and (monitor.above or 0) > 5:
            raise InputError(
                f"a rate is a fraction here. For {monitor.above:g}%, write {(monitor.above or 0) / 100:g}."
            )
        return Aim(name, monitor, measure, resolve_segment(warehouse, [measure], monitor.where))


def require_learnable(aim: Aim, steps: Sequence[Step | None]) -> None:
    """`steps` are those of its tables."""
    for table, step in zip(aim.measure.tables, steps, strict=True):
        if step in MONTHS_IN and not (aim.monitor.fixed and step == "month"):
            rule = ", or monitor it with `above` or `below`" * (step == "month")
            raise InputError(
                f"table {table} is kept by {step}, which is too seldom to learn what is normal. "
                f"Review it with `fupan retro`{rule}."
            )


def watch_monitor(warehouse: Warehouse, round: Round, aim: Aim, tables: Sequence[Freshness]) -> Watch | None:
    """None while none of the buckets to judge is in."""
    require_learnable(aim, [table.step for table in tables])
    hourly = all(table.hourly for table in tables)
    grain: Grain = aim.monitor.grain or ("hour" if hourly else "day")
    if grain == "hour" and not hourly:
        raise warehouse.workspace.error(
            ("monitors", aim.name, "grain"), f"monitor {aim.name}: its rows have no time of day. Use `grain: day`."
        )
    zone, due = round.settings.zone, min(table.due for table in tables)
    rule = aim.monitor.model_dump_json(exclude={"notify", "urgency"})
    definition = fingerprint(warehouse, aim.wanted([]), Grid.between(due, due, grain, zone)) + rule
    judged_from, since = round.window(f"monitor:{aim.name}", definition, grain, due)
    judged_from = min(table.revised_from(judged_from, grain) for table in tables)
    grid = Grid.between(judged_from - STEPS[grain] * (HISTORY[grain] + 1), due, grain, zone)
    known = np.logical_and.reduce([table.known_on(grid) for table in tables])
    first, end = grid.index(judged_from), np.flatnonzero(known).max(initial=-1) + 1
    if end <= first:
        return None
    grid = Grid(grain, zone, grid.edges[: end + 1])
    # The finest is read first, since it is the one that may be refused.
    levels = [
        _judge(round, aim, by, read_history(warehouse, round, aim.wanted(by), grid, end), grid, known[:end], first)
        for by in reversed(aim.levels)
    ][::-1]
    if aim.measure.shape == "quantile" and not (aim.monitor.fixed or all(table.regular for table in tables)):
        for level in levels:
            level.judged.score[level.volume < LEAST_RANKED] = np.nan
    closed = np.logical_and.reduce([table.closed_on(grid) for table in tables])
    resting = whole_days(grid, closed)[first:]
    # No limit is meant for the hours of a shut door, and the detector does not know that it may be shut on a holiday.
    for level in levels:
        level.judged.score[:, closed[first:] if aim.monitor.fixed else resting] = np.nan
    ordinary = known[:end] & ~unusual_buckets(round.workspace, grid, [aim.scope])[0]
    series = sum(len(level.keys) for level in levels)
    progress = Progress(definition=definition, since=since, through=grid.edges[-1], series=series)
    return Watch(aim, grid, first, ordinary, resting, levels, progress)


def _judge(
    round: Round, aim: Aim, by: tuple[str, ...], history: History, grid: Grid, known: NDArray[np.bool_], first: int
) -> Level:
    values, volumes, monitor = history.values, history.volumes, aim.monitor
    # No rows are a zero, but only once the segment exists, and only where the table is in.
    absent = np.isnan(values)
    born = ~np.logical_and.accumulate(absent, axis=1)
    values[absent & born & (volumes == 0)] = aim.empty
    values[:, ~known] = np.nan
    actual, volume, usual = values[:, first:].copy(), volumes[:, first:].copy(), _usual(volumes, grid, first)
    outages: Onsets = {}
    if monitor.fixed:
        judged = _by_rule(monitor, actual)
    else:
        segments = [aim.scope | {name: [value] for name, value in zip(by, key, strict=True)} for key in history.keys]
        unusual = unusual_buckets(round.workspace, grid, segments)
        series = Series(values, grid.clock, grid.grain, _kind(aim, history), volumes, unusual)
        family = max(len(values), 1) * len(round.settings.monitors)
        judged = judge(series, first, family)
        if aim.empty == 0 and -1 in aim.directions:
            outages = hold_outages(series, judged, first, family)
    if monitor.min_volume:
        # A count that falls to nothing is not too small to matter.
        judged.score[(np.fmax(volume, usual) if aim.scales else volume) < monitor.min_volume] = np.nan
    new = born[:, first:] & np.isnan(judged.expected) & ~np.isnan(actual)
    return Level(by, history.keys, actual, volume, _usual(values, grid, first), usual, judged, new, outages)


def _by_rule(monitor: Monitor, actual: Floats) -> Judged:
    low, high = (np.full_like(actual, np.nan if limit is None else limit) for limit in (monitor.below, monitor.above))
    score = np.where(np.isnan(actual), np.nan, (actual > high).astype(float) - (actual < low))
    limit = np.where((actual < low) | np.isnan(high), low, high)
    return Judged(limit, low, high, score, np.zeros(actual.shape, bool))


def _kind(aim: Aim, history: History) -> Kind:
    if aim.scales:
        return "count" if aim.counts else "sum"
    if aim.measure.shape != "ratio":
        return "level"
    values, trials = history.values[:, -400:], history.volumes[:, -400:]
    events = np.nan_to_num(values * trials)
    counted = np.allclose(events, events.round()) and np.allclose(trials, trials.round())
    return "share" if counted and not ((values < 0) | (values > 1)).any() else "level"


def _usual(values: Floats, grid: Grid, first: int) -> Floats:
    lag, end = WEEK // grid.step, values.shape[1]
    last, before = (values[:, first - lag * back : end - lag * back] for back in (1, 2))
    return np.asarray((np.fmin(last, before) + np.fmax(last, before)) / 2)

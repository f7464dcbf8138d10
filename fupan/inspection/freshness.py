"""Which hours of a table are in. Data that is late or lost is one problem, and not a drop in every metric."""

from bisect import bisect_left
from calendar import MONDAY, SUNDAY
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from fupan.analysis.detect import HISTORY
from fupan.incidents import Signal
from fupan.inspection.calendar import whole_days
from fupan.inspection.grid import Grain, Grid, floor, to_local, to_utc
from fupan.inspection.rhythm import Rhythm, read_rhythm
from fupan.inspection.rounds import CAUGHT_UP, REVISED, Progress, Round
from fupan.investigation.loading import BUSY_HOUR, SECOND, declared_through, find_extent
from fupan.investigation.steps import step_of
from fupan.periods import DAY, HOUR, Period, midnight, steps_of
from fupan.periods import Grain as Step
from fupan.warehouse.door import Warehouse

MISSED_AFTER_MARK, MISSED_AFTER_ROW = 4, 12
"""An hour is incomplete if so many rows usually come after the watermark or, without one, after its last row."""


@dataclass(frozen=True)
class Freshness:
    grid: Grid
    known: NDArray[np.bool_]
    """For each hour, whether all of its rows are in."""
    closed: NDArray[np.bool_]
    """Whether it is empty by the table's own calendar."""
    hourly: bool
    step: Step | None
    """Of a table with one row a week, month, quarter or year."""
    step_ends: list[datetime]
    regular: bool
    zoned: bool
    due: datetime
    signals: list[Signal]
    judged_from: datetime
    progress: Progress

    def known_on(self, grid: Grid) -> NDArray[np.bool_]:
        """Without a zone, rows cannot be placed in the hours around a change of clocks."""
        return np.asarray(self._throughout(self.known, grid) & (self.zoned | ~grid.blurred))

    def closed_on(self, grid: Grid) -> NDArray[np.bool_]:
        return self._throughout(self.closed, grid)

    def whole_at(self, moment: datetime) -> datetime:
        """When what is dated before the moment has all happened, which for a week's row is the week's end."""
        return next((end for end in self.step_ends if end >= moment), moment)

    def revised_from(self, start: datetime, grain: Grain) -> datetime:
        """A window's start, moved back by the closed days within it, so that Monday still sees Friday."""
        end, hours = self.grid.index(start + REVISED[grain]), REVISED[grain] // HOUR
        counted = np.flatnonzero(~whole_days(self.grid, self.closed)[:end])[-hours:]
        return min(start, floor(self.grid.edges[counted[0]], grain, self.grid.zone)) if len(counted) else start

    def _throughout(self, hours: NDArray[np.bool_], grid: Grid) -> NDArray[np.bool_]:
        counted = np.concatenate([[0], np.cumsum(hours)])[[self.grid.index(edge) for edge in grid.edges]]
        return np.asarray(np.diff(counted) >= [(end - start) // HOUR for start, end in pairwise(grid.edges)])


@dataclass(frozen=True)
class Hole:
    """Hours whose rows are not all in."""

    first: int
    end: int
    start: datetime
    stale_from: int
    """The hour from which that is no longer patience or chance."""


def check_table(warehouse: Warehouse, round: Round, name: str, grain: Grain | None) -> Freshness:
    """`grain` is `day` if only daily monitors read the table, which then need not be in before a day has ended."""
    zone = round.settings.zone
    due = round.at if round.mode == "replay" else round.at - round.settings.tables[name].lateness
    reach = max(HISTORY["hour"] * HOUR, HISTORY["day"] * DAY) + REVISED["day"] + CAUGHT_UP + 2 * DAY
    grid = Grid.between(floor(min(due, round.opens) - reach, "day", zone), due, "hour", zone)
    rhythm, definition = read_rhythm(warehouse, round, name, grid)
    end = len(grid) if rhythm.hourly and grain != "day" else grid.index(floor(due, "day", zone))
    judged_from, since = round.window(f"table:{name}", definition, "hour", grid.edges[end])

    known, closed, step = np.zeros(len(grid), bool), rhythm.closed, _step(warehouse, name, rhythm)
    last = None if len(rhythm.busy) else find_extent(warehouse, name, to_local(due, zone)).last
    step_ends: list[datetime] = []
    if step and (dated := _days(rhythm) or ([last.date()] if last else [])):
        *ended, current = _steps(dated, step, to_local(due, zone).date())
        known[: grid.index(to_utc(current.span[0], zone))] = True
        step_ends = [to_utc(each.span[1], zone) for each in ended]
        closed, holes = rhythm.rows == 0, list(_empty_steps(grid, end, ended, dated))
    elif len(rhythm.busy):
        known[rhythm.busy[0] : end] = True
        mark = _watermark(warehouse, name, rhythm)
        holes = list(_empty_stretches(rhythm, end) if mark is None else _beyond(rhythm, end, mark))
    else:
        holes = [Hole(0, end, to_utc(last, zone) if last else grid.edges[0], 0)]

    def told_at(hour: int) -> datetime:
        """Nothing is known of a day's totals before the day has ended."""
        ends = grid.edges[hour + 1]
        return ends if rhythm.hourly else to_utc(midnight(to_local(grid.edges[hour], zone).date() + DAY), zone)

    signals = []
    for hole in holes:
        known[hole.first : hole.end] = False
        resumed = next((told_at(hour) for hour in rhythm.busy[rhythm.busy >= hole.end] if hour < end), None)
        for ends in dict.fromkeys(map(told_at, range(max(hole.stale_from, grid.index(judged_from)), hole.end))):
            signals.append(Signal("stale", name, hole.start, ends, resumed, "gap"))
    through = grid.edges[np.flatnonzero(known)[-1] + 1 if known.any() else 0]
    progress = Progress(definition=definition, since=since, through=through)
    zoned = warehouse.table(name).zoned
    return Freshness(
        grid, known, closed, rhythm.hourly, step, step_ends, rhythm.regular, zoned, due, signals, judged_from, progress
    )


def _days(rhythm: Rhythm) -> list[date]:
    days: list[date] = np.unique(rhythm.grid.clock[rhythm.busy].astype("datetime64[D]")).tolist()
    return days


def _step(warehouse: Warehouse, name: str, rhythm: Rhythm) -> Step | None:
    if stated := warehouse.dictionary.tables[name].grain:
        return None if stated in ("hour", "day") else stated
    return None if rhythm.hourly else step_of(_days(rhythm))


def _steps(dated: Sequence[date], step: Step, today: date) -> list[Period]:
    """From the first row's to today's. A Sunday or a Monday names the week that it starts, and another day its end."""
    named = dated[-1].weekday()
    return steps_of(Period(dated[0], today), step, named if named in (SUNDAY, MONDAY) else named + 1)


def _empty_steps(grid: Grid, end: int, ended: Sequence[Period], dated: Sequence[date]) -> Iterator[Hole]:
    """A step's row is due when the step has ended."""
    for filled, run in groupby(ended, lambda step: any(day in step for day in dated)):
        if not filled:
            steps = list(run)
            start, due, stop = (to_utc(edge, grid.zone) for edge in (*steps[0].span, steps[-1].span[1]))
            closes = end if steps[-1] == ended[-1] else grid.index(stop)
            yield Hole(grid.index(start), closes, start, grid.index(due) - 1)


def _watermark(warehouse: Warehouse, name: str, rhythm: Rhythm) -> datetime | None:
    """None also for one that is just the last row's time, which says no more than the rows do."""
    if (local := declared_through(warehouse, name)) is None:
        return None
    last = find_extent(warehouse, name, since=local - SECOND).last
    if last and abs(last - local) <= SECOND:
        return None
    if not rhythm.hourly:  # A table of days has all of a day, or none of it.
        day = local.date()
        begun = local > midnight(day) and find_extent(warehouse, name, local, midnight(day)).last
        local = midnight(day + DAY if begun else day)
    return max(to_utc(local, rhythm.grid.zone), rhythm.grid.edges[0])


def _beyond(rhythm: Rhythm, end: int, mark: datetime) -> Iterator[Hole]:
    grid = rhythm.grid
    if (hour := grid.index(mark)) >= end:
        return
    second = (mark - grid.edges[hour]).total_seconds()
    whole = hour + (second > 0)
    missed = rhythm.after(hour, second) if second else 0
    first = whole if rhythm.rows[hour] and missed < MISSED_AFTER_MARK else hour
    if missed >= max(MISSED_AFTER_MARK, rhythm.usual(hour, hour + 1) / 2):
        yield Hole(first, end, mark, hour)
    else:
        yield Hole(first, end, mark, rhythm.reaching(whole, end, 1) if rhythm.like(hour, hour + 1) else whole)


def _cut_short(rhythm: Rhythm, hour: int) -> bool:
    """Whether its rows came as usual, and then stopped. An hour that was thin throughout is a drop."""
    if not (rhythm.rows[hour] and rhythm.flowing):
        return False
    usual, missed = rhythm.usual(hour, hour + 1), rhythm.after(hour, rhythm.last[hour])
    due = max(usual - missed, 0)
    return missed >= MISSED_AFTER_ROW and bool(min(0.75 * due, due - 3 * due**0.5) <= rhythm.rows[hour] < usual)


def _empty_stretches(rhythm: Rhythm, end: int) -> Iterator[Hole]:
    """Quiet nights are no holes. Where a few rows are usual, the latest hours wait for more to come."""
    grid, busy = rhythm.grid, rhythm.busy[rhythm.busy < end]
    for last, following in pairwise([*busy.tolist(), end]):
        if following == last + 1 and following < end:
            continue
        opens, enough = last + 1, 1 if rhythm.regular else BUSY_HOUR
        cut = _cut_short(rhythm, last) and not _cut_short(rhythm, last - 1)
        stale = cut or rhythm.usual(opens, following) >= enough
        if not stale and following < end:
            continue
        first = last if cut else rhythm.reaching(opens, following, 1)
        start = grid.edges[first] + timedelta(seconds=int(rhythm.last[last]) if cut else 0)
        stale_from = rhythm.reaching(opens, following, 1 if cut else enough)
        closes = following
        if following < end:
            closes = opens + bisect_left(range(opens, following), True, key=lambda n: not rhythm.usual(n, following))
        yield Hole(first, max(closes, min(stale_from + 1, following)), start, stale_from)

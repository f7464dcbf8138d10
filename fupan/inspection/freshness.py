"""Which hours of a table are in. Data that is late or lost is one problem, and not a drop in every metric."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fupan.analysis.detect import HISTORY
from fupan.incidents import Signal
from fupan.inspection.grid import Grain, Grid, floor, to_local, to_utc
from fupan.inspection.rhythm import Rhythm, read_rhythm
from fupan.inspection.rounds import CAUGHT_UP, REVISED, Progress, Round
from fupan.investigation.loading import BUSY_HOUR, SECOND, declared_through, find_extent
from fupan.periods import DAY, HOUR, midnight
from fupan.warehouse.door import Warehouse

MISSED_AFTER_MARK, MISSED_AFTER_ROW = 4, 12
"""An hour is incomplete if so many rows usually come after the watermark or, without one, after its last row."""


@dataclass(frozen=True)
class Freshness:
    grid: Grid
    known: NDArray[np.bool_]
    """For each hour, whether all of its rows are in."""
    hourly: bool
    regular: bool
    zoned: bool
    due: datetime
    signals: list[Signal]
    judged_from: datetime
    progress: Progress

    def known_on(self, grid: Grid) -> NDArray[np.bool_]:
        """A bucket is known if all of its hours are. Without a zone, rows cannot tell the two 01:00 hours apart."""
        counted = np.concatenate([[0], np.cumsum(self.known)])[[self.grid.index(edge) for edge in grid.edges]]
        hours = [(end - start) // HOUR for start, end in pairwise(grid.edges)]
        return np.asarray((np.diff(counted) >= hours) & (self.zoned | ~grid.repeated))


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

    known = np.zeros(len(grid), bool)
    if len(rhythm.busy):
        known[rhythm.busy[0] : end] = True
        mark = _watermark(warehouse, name, rhythm)
        holes = list(_empty_stretches(rhythm, end) if mark is None else _beyond(rhythm, end, mark))
    else:
        last = find_extent(warehouse, name, to_local(due, zone)).last
        holes = [Hole(0, end, to_utc(last, zone) if last else grid.edges[0], 0)]
    signals = []
    for hole in holes:
        known[hole.first : hole.end] = False
        resumed = next((grid.edges[hour + 1] for hour in rhythm.busy[rhythm.busy >= hole.end] if hour < end), None)
        for hour in range(max(hole.stale_from, grid.index(judged_from)), hole.end):
            signals.append(Signal("stale", name, hole.start, grid.edges[hour + 1], resumed, "gap"))
    through = grid.edges[np.flatnonzero(known)[-1] + 1 if known.any() else 0]
    progress = Progress(definition=definition, since=since, through=through)
    zoned = warehouse.table(name).zoned
    return Freshness(grid, known, rhythm.hourly, rhythm.regular, zoned, due, signals, judged_from, progress)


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

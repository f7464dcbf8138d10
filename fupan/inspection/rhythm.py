"""A table's rows by hour, and how many it usually has."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from fupan.analysis.panel import Floats
from fupan.inspection.calendar import closed_hours, unusual_buckets, whole_days
from fupan.inspection.grid import Grid
from fupan.inspection.history import Wanted, fingerprint, read_history
from fupan.inspection.rounds import Round
from fupan.periods import DAY, HOUR, WEEK
from fupan.semantic.expressions import column, parse_expression
from fupan.semantic.parts import Part, row_count
from fupan.warehouse.door import Warehouse

LIKE_STRETCHES = {WEEK: 8, DAY: 14}
FEWEST_STAMPS = 7


@dataclass(frozen=True)
class Rhythm:
    grid: Grid
    rows: Floats
    last: Floats
    """The second within each hour of its last row."""
    unusual: NDArray[np.bool_]
    closed: NDArray[np.bool_]
    hourly: bool
    """Whether rows have a time of day. If not, a day's rows are all in its first hour."""

    @cached_property
    def busy(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.rows)

    @cached_property
    def resting(self) -> NDArray[np.bool_]:
        """The hours of closed days."""
        return whole_days(self.grid, self.closed)

    @cached_property
    def regular(self) -> bool:
        """Whether it has the very same rows each day or each week, as an aggregate has. Then one missing row tells."""
        clock, busy = self.grid.clock, self.busy

        def repeats(period: timedelta) -> bool:
            earlier = clock[busy] - np.timedelta64(period)
            same = (self.rows[busy] == self.rows[np.searchsorted(clock, earlier)])[earlier >= clock[busy[:1]]]
            return len(same) >= 3 and bool(same.mean() >= 0.85)

        return any(map(repeats, (DAY, WEEK)))

    @cached_property
    def flowing(self) -> bool:
        """Whether a busy hour's rows run on to its end, or to its last tick in a table of minutes' totals.

        Where they are stamped in a batch instead, the time of the last row tells only how many there were.
        """
        rows, last = self.rows[self.busy], self.last[self.busy]
        typical = float(np.median(last[rows >= np.median(rows)]))
        return typical >= 55 * 60 or typical in (30 * 60, 45 * 60, 50 * 60)

    def like(self, first: int, end: int) -> list[slice]:
        """The same stretch in earlier weeks. On a holiday, or with under three weeks, on earlier days."""
        found: list[slice] = []
        for period, count in LIKE_STRETCHES.items():
            clear = -(-(end - first) * HOUR // period)
            earlier = (self.grid.earlier(first, end, period * back) for back in range(clear, clear + count))
            found = [slice(*each) for each in earlier if each and each[0] >= self.busy[0]]
            if len(found) >= 3 and not self.unusual[first:end].any():
                break
        return found

    def usual(self, first: int, end: int) -> float:
        """The rows that may be counted on. The lower quartile allows for weekends among the days, and for luck."""
        if end <= first:
            return 0
        if (resting := self.resting[first:end]).any():
            runs = first + np.flatnonzero(np.diff(resting, prepend=True, append=True)).reshape(-1, 2)
            return sum(self.usual(*run) for run in runs.tolist())
        if like := self.like(first, end):
            return float(sorted(self.rows[each].sum() for each in like)[(len(like) - 1) // 4])
        return float(self.rows.sum()) if (end - first) * HOUR >= DAY else 0

    def after(self, hour: int, second: float) -> float:
        """The rows that the hour usually has after this second."""
        lasts = sorted(last for each in self.like(hour, hour + 1) for last in self.last[each])
        reach = lasts[(len(lasts) - 1) // 4] if lasts else 0
        return self.usual(hour, hour + 1) * (reach - second) / reach if reach > second else 0

    def reaching(self, first: int, end: int, rows: float) -> int:
        """The hour by whose end so many rows are usual since `first`, or else `end`."""
        return first + bisect_left(range(first, end), True, key=lambda hour: self.usual(first, hour + 1) >= rows)


def read_rhythm(warehouse: Warehouse, round: Round, name: str, grid: Grid) -> tuple[Rhythm, str]:
    """With the fingerprint of the table's definition."""
    zoned, written = warehouse.table(name).zoned, warehouse.dictionary.tables[name].time or ""
    named = written.casefold() in map(str.casefold, warehouse.catalog.columns(name))
    time = exp.cast(column(written) if named else parse_expression(written), "timestamptz" if zoned else "timestamp")
    rows, last = row_count(name), Part("_last", name, "max", exp.func("epoch", time), place=("tables", name, "time"))
    wanted = Wanted([rows, last], lambda parts: (parts[last.name], parts[rows.name]), "rhythm", [], {})
    history = read_history(warehouse, round, wanted, grid, len(grid))
    seconds = np.nansum(history.values - (grid.instants if zoned else grid.clock).astype(float), axis=0)
    [unusual] = unusual_buckets(round.workspace, grid, [{}])
    counts = history.volumes.sum(axis=0)
    # Without a zone, the rows of autumn's two 01:00 hours all fall in one of them.
    for pair in [] if zoned else np.flatnonzero(grid.repeated).reshape(-1, 2):
        counts[pair], seconds[pair] = counts[pair].mean(), seconds[pair].max()
    days = grid.clock.astype("datetime64[D]")
    if not (hourly := _has_time_of_day(grid, counts, seconds)):
        counts, seconds = np.bincount(np.searchsorted(days, days), counts, len(grid)).astype(float), 0 * seconds
    rhythm = Rhythm(grid, counts, seconds, unusual, closed_hours(round.workspace, grid, counts), hourly)
    return rhythm, fingerprint(warehouse, wanted, grid)


def _has_time_of_day(grid: Grid, rows: Floats, last: Floats) -> bool:
    """A day's totals may be stamped with the time of their load, or in another zone, whose midnight moves in ours."""
    busy = grid.clock[rows > 0]
    hours, days = set(busy.astype("datetime64[h]").astype(int) % 24), set(busy.astype("datetime64[D]"))
    once_a_day = len(days) >= FEWEST_STAMPS and len(days) == len(busy) and max(hours) - min(hours) <= 2
    return not (once_a_day or (len(hours) == 1 and not last.any()))

"""What the numerics are given: one measure by day, or by cell and day."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

STRAY = 0.001
"""The share of a window's rows that a weekday may have and still be closed."""


@dataclass(frozen=True)
class Timeline:
    """The days of a comparison. `period` and `history` index into `days`, as do the columns of `weights`."""

    days: Ints
    """Ascending `date.toordinal()` numbers, with gaps. Days that are equal modulo 7 are like weekdays."""
    period: Ints
    """The consecutive days under review."""
    weights: Floats
    """Period days by all days: `weights @ values` is what the baseline expects on each day of the period."""
    history: Ints
    """Days before the period that have data and are no holiday or listed event. They may hold unlisted incidents."""
    has_weekdays: bool = True
    """False where each "day" is a week, a month or longer, and `days` counts those."""
    closed: tuple[int, ...] = ()
    """The weekdays that have next to no rows, such as an office's weekends. They are no part of the history."""

    @property
    def weekdays(self) -> Ints:
        return self.days % 7 if self.has_weekdays else np.zeros_like(self.days)

    @property
    def is_open(self) -> Flags:
        return ~np.isin(self.weekdays, self.closed)

    def knowing(self, rows: Floats) -> "Timeline":
        """With the closed weekdays that these daily rows show. Left in, they would pass for days without noise."""
        often = np.bincount(self.weekdays[self.history], minlength=7) > 1
        windows = self.history, self.period, np.flatnonzero(self.weights.any(axis=0))
        sums = np.array([np.bincount(self.weekdays[days], np.abs(rows[days]), 7) for days in windows])
        closed = np.flatnonzero(often & (sums <= STRAY * sums.sum(axis=1, keepdims=True)).all(axis=0))
        if not (len(closed) and rows[self.history].any()):
            return self
        history = self.history[~np.isin(self.weekdays[self.history], closed)]
        return replace(self, history=history, closed=tuple(closed.tolist()))


@dataclass(frozen=True)
class Daily:
    """A sum (no denominator) or a ratio, with one entry for each day of a timeline."""

    numerator: Floats
    denominator: Floats | None
    rows: Floats
    """How many table rows lie behind each day, whether or not the measure counts them."""


@dataclass(frozen=True)
class Panel:
    """A sum or a ratio in long form: one entry per cell and day that has rows, in order of cell. The rest are zero."""

    cells: pd.DataFrame
    """One row per cell, one categorical column per dimension. Null is a value like any other."""
    cell: Ints
    day: Ints
    numerator: Floats
    denominator: Floats | None
    rows: Floats

    def daily(self, timeline: Timeline, chosen: Flags | None = None) -> Daily:
        """The measure by day, over all cells or the chosen ones."""
        entries = slice(None) if chosen is None else chosen[self.cell]
        by_day = partial(self.by_day, timeline, entries=entries)
        denominator = None if self.denominator is None else by_day(self.denominator)
        return Daily(by_day(self.numerator), denominator, by_day(self.rows))

    def by_day(self, timeline: Timeline, values: Floats, entries: slice | Flags = slice(None)) -> Floats:
        return np.bincount(self.day[entries], values[entries], len(timeline.days)).astype(np.float64)

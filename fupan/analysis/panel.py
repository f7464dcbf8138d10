"""What the numerics are given: one measure by day, or by cell and day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]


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

    @property
    def weekdays(self) -> Ints:
        return self.days % 7 if self.has_weekdays else np.zeros_like(self.days)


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

        def by_day(values: Floats) -> Floats:
            return np.bincount(self.day[entries], values[entries], len(timeline.days)).astype(np.float64)

        denominator = None if self.denominator is None else by_day(self.denominator)
        return Daily(by_day(self.numerator), denominator, by_day(self.rows))

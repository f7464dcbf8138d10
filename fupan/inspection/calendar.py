"""The buckets that are not ordinary, and those in which a business is closed."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fupan.analysis.panel import Floats
from fupan.brief import Occasion
from fupan.inspection.grid import Grid, to_local
from fupan.investigation.occasions import find_occasions
from fupan.periods import Period
from fupan.segments import may_overlap
from fupan.settings.fields import Segment
from fupan.workspace import Workspace

SELDOM = 0.25
"""A closed weekday may have rows in this share of the weeks, as a weekend does that is worked to make up a holiday."""


def occasions_between(workspace: Workspace, start: datetime, end: datetime) -> list[Occasion]:
    first, last = (to_local(moment, workspace.settings.zone).date() for moment in (start, end - end.resolution))
    return find_occasions(workspace, Period(first, last).days)


def unusual_buckets(workspace: Workspace, grid: Grid, segments: Sequence[Segment]) -> NDArray[np.bool_]:
    """Holidays, events, and days of 23 or 25 hours. A row for each segment, or one if they are all alike."""
    days = grid.clock.astype("datetime64[D]")
    found = np.array([[end - start != grid.step for start, end in pairwise(grid.edges)]], bool)
    for occasion in occasions_between(workspace, grid.edges[0], grid.edges[-1]):
        during = (days >= np.datetime64(occasion.period.first)) & (days <= np.datetime64(occasion.period.last))
        touched = [may_overlap(occasion.scope, segment) for segment in segments] if occasion.scope else [True]
        found = found | np.outer(touched, during)
    return found


def closed_hours(workspace: Workspace, grid: Grid, rows: Floats) -> NDArray[np.bool_]:
    """A table's empty hours that are empty in other weeks too. One that rests every week may rest on a holiday."""
    dates, day = np.unique(grid.clock.astype("datetime64[D]"), return_inverse=True)
    weekdays, busy = dates.astype(int) % 7, np.bincount(day, rows) > 0
    by_weekday = _filled_in_other_weeks(weekdays, busy)
    if not (by_weekday >= 1 - SELDOM).any():  # Rows that come by chance keep no calendar.
        return np.zeros(len(grid), bool)
    resting = ~busy & (by_weekday <= SELDOM)
    for occasion in occasions_between(workspace, grid.edges[0], grid.edges[-1]) if resting.any() else ():
        if occasion.kind == "holiday":
            resting |= ~busy & np.isin(dates, np.array(occasion.period.days, "datetime64[D]"))
    hours = grid.clock.astype("datetime64[h]").astype(int) % (7 * 24)
    return np.asarray(resting[day] | ((rows == 0) & (_filled_in_other_weeks(hours, rows > 0) <= SELDOM)))


def whole_days(grid: Grid, hours: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Of these hours, those that make up a day."""
    days = grid.clock.astype("datetime64[D]")
    return ~np.isin(days, days[~hours])


def _filled_in_other_weeks(slots: NDArray[np.int64], busy: NDArray[np.bool_]) -> Floats:
    """The share of each bucket's likes that have rows, between the first rows and the last. NaN if it has none."""
    alive = np.logical_or.accumulate(busy) & np.logical_or.accumulate(busy[::-1])[::-1]
    filled, others = (np.bincount(slots, flags)[slots] - flags for flags in (busy, alive))
    return np.asarray(filled / np.where(others > 0, others, np.nan))

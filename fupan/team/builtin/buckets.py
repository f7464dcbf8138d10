"""What is odd in a table's hours or days. Each is indexed by its start, and the window opens at `since`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from fupan.periods import DAY, WEEK

BUSY_PART, FEWEST_WEEKS = 15, 3
RESCALED = 30
"""A bucket's largest value is noisy, so cents in place of dollars may show as less than a hundredfold."""
LEAST_THINNING, HELD_UP = 0.1, 0.2
"""A day is thin if it lacks this share of its rows, and evenly so unless values with this share have kept theirs."""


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
    """The buckets in which one value has no rows while others do. It may be a failed load, or a city that closed."""

    value: str
    start: datetime
    end: datetime
    over: bool
    usual: int


def find_excess(
    counts: pd.Series, rows: pd.Series, since: datetime, step: timedelta, may_rise: float, fewest: int
) -> Excess | None:
    """Buckets are held to the median, since the fault may have begun before the window."""
    shares, inside = counts / rows, counts.index >= since
    before = shares[~inside] if (~inside).any() else shares
    usual, chance = float(before.median()), float(before.quantile(0.75))
    expected = rows * chance
    odd = (counts - expected > 4 * (expected * (1 - chance)) ** 0.5) & (shares > usual + may_rise)
    if not (found := odd & inside).any() or (counts - expected)[found].sum() < fewest:
        return None
    first, last = counts.index[found][[0, -1]]
    # It began where the unbroken run of such buckets did.
    calm = counts.index[~odd & (counts.index < first)]
    first = counts.index[counts.index > calm[-1]][0] if len(calm) else counts.index[0]
    earlier, during = counts.index < first, (counts.index >= first) & (counts.index <= last)
    usual = counts[earlier].sum() / rows[earlier].sum() if earlier.any() else usual
    count, end = int(counts[during].sum()), last.to_pydatetime() + step
    return Excess(first.to_pydatetime(), end, last < counts.index[-1], count, count / rows[during].sum(), usual)


def find_rescaled(low: pd.Series, high: pd.Series, enough: pd.Series, since: datetime) -> pd.Series:
    """Whether each bucket's largest value is far from any before. Without `enough` rows, all may be small by chance."""
    largest, before = pd.concat([low, high], axis=1).abs().max(axis=1), low.index < since
    usual, least = largest[before].median(), largest[before & enough].min()
    grown = (largest > RESCALED * usual) & (largest > 2 * largest[before].max()) & (usual > 0)
    shrunk = (largest < usual / RESCALED) & (largest < least / 2) & enough
    return pd.Series(grown | shrunk)


def find_lapses(counts: pd.DataFrame, since: datetime, step: timedelta, regular: bool) -> Iterator[Lapse]:
    """`counts` has a column of rows for each value. A lapse had rows both some days and a week before."""
    times = pd.DatetimeIndex(counts.index)
    opening, totals = times.searchsorted(since), counts.to_numpy().sum(axis=1)
    for value, rows in zip(counts.columns, counts.to_numpy().T, strict=True):
        for first, stop in np.flatnonzero(np.diff(rows == 0, prepend=False, append=False)).reshape(-1, 2):
            if stop <= opening:
                continue
            start, end = times[first].to_pydatetime(), times[stop - 1].to_pydatetime() + step
            days = -(-(end - start) // DAY)
            likes = (times.slice_indexer(start - by, end - step - by) for by in (DAY * days, WEEK))
            usual, others = min((rows[like].sum(), (totals - rows)[like].sum()) for like in likes)
            # On a holiday the others are fewer too.
            busy = usual * min(totals[first:stop].sum() / max(others, 1), 1) >= BUSY_PART
            if busy or (usual and (regular or _is_total(rows[:first], start - times[:first]))):
                yield Lapse(str(value), start, end, over=stop < len(times), usual=int(usual))


def find_thinning(rows: pd.Series, splits: Iterable[pd.DataFrame]) -> int | None:
    """The last day's usual rows, if it has too few in every part alike. The index of `rows` is local."""
    weekdays = pd.DatetimeIndex(rows.index).day_of_week
    earlier, likes = rows.iloc[:-1], rows.index[:-1][weekdays[:-1] == weekdays[-1]]
    if len(likes) < FEWEST_WEEKS:
        return None
    usual = float(rows[likes].median())
    noise = 2 * (earlier / earlier.groupby(weekdays[:-1]).transform("median") - 1).abs().median()
    if (lack := 1 - rows.iloc[-1] / usual) < max(LEAST_THINNING, 4 * noise, 4 / usual**0.5):
        return None
    for counts in splits:
        each, now = counts.loc[likes].median(), counts.loc[rows.index[-1]]
        kept = (now > each * (1 - lack / 2)) & (now > each * (1 - lack) + 2 * (each * (1 - lack)) ** 0.5)
        if each[kept].sum() > HELD_UP * usual:
            return None
    return round(usual)


def _is_total(rows: np.ndarray, ages: pd.TimedeltaIndex) -> bool:
    """In a table of totals a value is never absent, and has the very same few rows each week."""
    if not rows.all():
        return False
    weekly = rows[ages % WEEK == timedelta()]
    return len(weekly) >= FEWEST_WEEKS and len(set(weekly)) == 1

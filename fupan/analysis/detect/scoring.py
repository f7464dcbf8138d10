"""Many series at once. Each day is judged by a fit to the weeks before it, whatever else is asked for."""

from dataclasses import fields

import numpy as np

from fupan.analysis.detect.day import Day, judge_day
from fupan.analysis.detect.series import HISTORY, Judged, Series
from fupan.analysis.panel import Flags, Floats, Ints

FEWEST_DAYS = {"hour": 6, "day": 7}
CHUNK = 400_000
"""Buckets fitted at once: few enough to need little memory."""


def judge(series: Series, first: int = 0, family: int = 1) -> Judged:
    """Judge the buckets from `first` on. `family` is how many series are watched together."""
    count, length = series.values.shape
    shape = count, max(length - first, 0)
    expected, low, high, score = np.full((4, *shape), np.nan)
    judged = Judged(expected, low, high, score, np.zeros(shape, bool))
    unusual = np.broadcast_to(False if series.unusual is None else series.unusual, series.values.shape)
    dates = series.clock.astype("datetime64[D]")
    days = dates.astype(np.intp)
    slots = (series.clock - dates) // np.timedelta64(1, "h") if series.grain == "hour" else np.zeros_like(days)

    for date in np.unique(days[first:]):
        today = np.flatnonzero(days == date)
        places = lay_out(series, days - date, slots)
        if len(places) < FEWEST_DAYS[series.grain]:
            continue
        wanted, step = today >= first, max(CHUNK // places.size, 1)
        for start in range(0, count, step):
            chunk = slice(start, start + step)
            values, volume = read(series, chunk, places)
            skipped = unusual[chunk].take(places, 1) | (places < 0)
            values[skipped] = np.nan
            seen = (values == values).any(2)
            if series.kind != "share":
                # A holiday may be like a closed day, so it is judged with them in view.
                closed = closed_days(values, seen) & ~unusual[chunk, today].any(1, keepdims=True)
                values[closed], seen = np.nan, seen & ~closed
            rows = np.flatnonzero(seen.sum(1) >= FEWEST_DAYS[series.grain])
            if not len(rows):
                continue
            if volume is not None:
                volume = np.where(values == values, volume, np.nan)[rows]
            now, size = read(series, chunk, today[None])
            day = Day(now[rows], None if size is None else size[rows], unusual[chunk, None, today][rows], slots[today])
            # NaN stands for unknown throughout, and 0/0 is one way to be unknown.
            with np.errstate(divide="ignore", invalid="ignore"):
                part = judge_day(series.kind, values[rows], volume, day, family)
            cells = np.ix_(start + rows, today[wanted] - first)
            for field in fields(Judged):
                getattr(judged, field.name)[cells] = getattr(part, field.name)[:, wanted]
    return judged


def closed_days(past: Floats, seen: Flags) -> Flags:
    """The weekdays that are nearly always all zero, if today's is not. They would pass for days without noise."""
    weeks, active = (days.reshape(len(past), -1, 7).sum(1) for days in (seen, (abs(past) > 0).any(2)))
    open_today = (weeks[:, :1] >= 2) & (4 * active[:, :1] >= 3 * weeks[:, :1])
    return np.tile(open_today & (weeks >= 2) & (4 * active <= weeks), past.shape[1] // 7)


def lay_out(series: Series, days: Ints, slots: Ints) -> Ints:
    """The buckets before day zero, as whole weeks of days by hours of the wall clock; -1 where there is none."""
    # The day's last hour too must look no further back than HISTORY.
    width, depth = (24, HISTORY["hour"] // 24 - 1) if series.grain == "hour" else (1, HISTORY["day"])
    earlier = np.flatnonzero((days < 0) & (days >= -depth))
    places = np.full((-7 * (days[earlier].min(initial=0) // 7), width), -1)
    places[days[earlier], slots[earlier]] = earlier
    return places


def read(series: Series, chunk: slice, places: Ints) -> tuple[Floats, Floats | None]:
    values = series.values[chunk].take(places, 1).astype(float, copy=False)
    values[np.isinf(values)] = np.nan
    if series.volume is None or series.kind == "count":
        return values, None
    volume = series.volume[chunk].take(places, 1)
    if series.kind != "sum":
        volume = np.where(volume > 0, volume, np.nan)
        values[np.isnan(volume)] = np.nan
    return values, volume

"""The detector accepts a shift after two days. An amount that has fallen to nothing stays wrong for a week."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fupan.analysis.detect import Judged, Series, judge
from fupan.inspection.grid import STEPS, Grain
from fupan.periods import WEEK

NOTHING = 0.1
"""Of the lesser of the same bucket one and two weeks earlier."""
LASTING: dict[Grain, int] = {"hour": 6, "day": 2}

Onsets = dict[tuple[int, int], int]
"""For a series and a judged bucket within an outage, the bucket in which that began. It may be negative."""


def hold_outages(series: Series, judged: Judged, first: int, family: int) -> Onsets:
    """Flag in `judged` the rest of each outage whose beginning the detector flagged."""
    week, values = WEEK // STEPS[series.grain], series.values
    start = first - week
    usual = np.fmin(values[:, start - week : -week], values[:, start - 2 * week : -2 * week])
    # Closed hours and those that are not in are neither dark nor lit.
    dark = (usual > 0) & (values[:, start:] <= usual * NOTHING)
    lit = (usual > 0) & (values[:, start:] > usual * NOTHING)
    lasting = dark & (_counted(dark, lit) >= LASTING[series.grain])
    rows = np.flatnonzero(lasting[:, week:].any(axis=1))
    if not len(rows):
        return {}

    flagged = dark[rows] & (judge(_some(series, rows), start, family).score <= -1)
    flags = _counted(flagged, lit[rows])
    onsets = np.maximum.accumulate(np.where(flagged & (flags == 1), np.arange(flags.shape[1]), 0), axis=1) - week
    found: Onsets = {}
    for number, at in np.argwhere((lasting[rows] & (flags > 0))[:, week:]).tolist():
        row = int(rows[number])
        found[row, at] = int(onsets[number, week + at])
        if not judged.score[row, at] <= -1:
            expected = usual[row, week + at]
            judged.expected[row, at], judged.low[row, at] = expected, expected * NOTHING
            judged.high[row, at], judged.score[row, at] = np.fmax(judged.high[row, at], expected), -1
    return found


def _counted(marks: NDArray[np.bool_], resets: NDArray[np.bool_]) -> NDArray[np.int32]:
    """The marks since the latest reset."""
    total = np.cumsum(marks, axis=1, dtype=np.int32)
    return np.asarray(total - np.maximum.accumulate(total * resets, axis=1))


def _some(series: Series, rows: NDArray[np.intp]) -> Series:
    unusual = None if series.unusual is None else np.broadcast_to(series.unusual, series.values.shape)[rows]
    volume = None if series.volume is None else series.volume[rows]
    return replace(series, values=series.values[rows], volume=volume, unusual=unusual)

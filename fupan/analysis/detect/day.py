"""One day's buckets against the weeks before that day."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fupan.analysis.detect.baseline import Baseline, fit_baseline
from fupan.analysis.detect.noise import RUN, P, Noise, find_bars, fit_noise
from fupan.analysis.detect.robust import Grid, fill, median
from fupan.analysis.detect.scales import Amounts, Scale, choose_scale
from fupan.analysis.detect.series import Judged, Kind, Mask

REPEATS = (1, 2), (7, 14)
"""An hour that was off in the same way on both of these earlier days has a new normal."""
OFF = 2.0
HOLIDAY_FACTOR = 3.0
OUTAGE = 0.05
LARGEST = 1e9
"""In typical sizes. Values are cut here, to keep their squares within single precision."""


@dataclass(frozen=True)
class Day:
    """The arrays are series by 1 by the day's buckets."""

    values: Grid
    volume: Grid | None
    unusual: Mask
    slots: NDArray[np.intp]
    """Each bucket's hour on the wall clock, or zero for a whole day."""


def judge_day(kind: Kind, past: Grid, past_volume: Grid | None, day: Day, family: int) -> Judged:
    scale, unit = choose_scale(kind, past, past_volume)
    past, values = (np.clip(grid / unit, -LARGEST, LARGEST).astype(np.float32) for grid in (past, day.values))
    weights = volume = None
    if past_volume is not None and day.volume is not None and kind in ("share", "level"):
        weights = past_volume.astype(np.float32)
        volume = fill(day.volume, fill(median(weights, 1)[..., day.slots], 1)).astype(np.float32)

    baseline = fit_baseline(past, weights, scale.cushion, scale.step(weights))
    usual = scale.confine(baseline.past)
    misses = scale.forward(past, weights) - scale.forward(usual, weights)
    noise = fit_noise(scale, misses, usual, weights)
    misses /= noise.deviation(usual, weights)
    noise = replace(noise, hours=noise.hours[..., day.slots])

    expected, least, most, settled = find_normals(scale, baseline, past, misses, day.slots)
    standing = (scale.forward(values, volume) - scale.forward(expected, volume)) / noise.deviation(expected, volume)
    up, down = lower_bars(*find_bars(misses, family), misses[:, -1:], np.where(day.unusual, np.nan, standing))
    low, high = reach(noise, least, -down, volume), reach(noise, most, up, volume)
    apart = (expected < reach(noise, settled, -down / 2, volume)) | (expected > reach(noise, settled, up / 2, volume))
    returned = apart & (abs(values - settled) < abs(values - expected))
    expected = np.where(returned, settled, expected)

    if day.unusual.any():
        quiet, busy = (scale.confine(end.reduce(baseline.week, 1, keepdims=True)) for end in (np.fmin, np.fmax))
        quiet, rush = np.minimum(least, quiet[..., day.slots]), np.maximum(most, busy[..., day.slots])
        lull, rush = scale.times(quiet, 1 / HOLIDAY_FACTOR), scale.times(rush, HOLIDAY_FACTOR)
        floor = reach(noise, scale.confine(lull), -down, volume)
        if isinstance(scale, Amounts) and scale.additive:
            # A holiday moves the peak, and may take away most of the business, but not all of it.
            rush = np.maximum(rush, 1.5 * np.fmax.reduce(busy, 2, keepdims=True))
            floor = np.minimum(scale.times(quiet, OUTAGE), reach(noise, quiet, -down, volume))
        holiday = lull, rush, floor, reach(noise, rush, up, volume)
        least, most, low, high = np.where(day.unusual, holiday, (least, most, low, high))

    score = np.maximum(values - most, 0) / (high - most) + np.minimum(values - least, 0) / np.maximum(least - low, 1e-9)
    low = np.where((np.fmin.reduce(past, (1, 2), keepdims=True) >= 0) & ~(values < 0), np.maximum(low, 0), low)
    high = np.where(values > 1, high, np.minimum(high, 1)) if not isinstance(scale, Amounts) else high
    expected, low, high = ((grid * unit)[:, 0] for grid in (expected, low, high))
    return Judged(expected, low, high, score[:, 0].astype(float), (apart & ~returned)[:, 0])


def find_normals(
    scale: Scale, baseline: Baseline, past: Grid, misses: Grid, slots: NDArray[np.intp]
) -> tuple[Grid, Grid, Grid, Grid]:
    """What is expected today, the least and the most that would be a normal, and the normal before any recent shift."""
    today = expected = baseline.week[:, :1]
    least, most = np.minimum(baseline.slow, baseline.fast), np.maximum(baseline.slow, baseline.fast)
    for lags in REPEATS:
        if max(lags) > past.shape[1]:
            continue
        days = -np.array(lags)
        repeated = (misses[:, days] > OFF).all(1, keepdims=True) | (misses[:, days] < -OFF).all(1, keepdims=True)
        ratios = (past[:, days] + scale.cushion) / (baseline.past[:, days] + scale.cushion)
        # Where the level has since followed the shift, the same move must not be counted twice.
        again = ratios * (baseline.past[:, days] + scale.cushion) * (today + scale.cushion)
        again = again / (baseline.week[:, days % 7] + scale.cushion) - scale.cushion
        expected = np.where(repeated, again.mean(1, keepdims=True), expected)
        least = np.where(repeated, np.minimum(least, again.min(1, keepdims=True)), least)
        most = np.where(repeated, np.maximum(most, again.max(1, keepdims=True)), most)
    expected, least, most, settled = (scale.confine(g)[..., slots] for g in (expected, least, most, baseline.slow))
    return expected, least, most, settled


def lower_bars(alone: Grid, together: Grid, yesterday: Grid, today: Grid) -> Grid:
    """Each bucket's bars, up and down: lower for one that completes a run, or that follows an anomaly."""
    if yesterday.shape[2] == 1:
        return alone
    line = np.concatenate([yesterday, today], 2)
    known = line == line
    packed = np.take_along_axis(line, np.argsort(~known, axis=2, kind="stable"), 2)
    packed = np.pad(packed, ((0, 0), (0, 0), (RUN, 0)))
    before = (known.cumsum(2) - known)[..., yesterday.shape[2] :] + RUN
    earlier = np.stack([np.take_along_axis(packed, before - lag, 2) for lag in range(1, RUN + 1)])
    sides = np.stack([earlier, -earlier], 1)
    bars = np.where(sides[: RUN - 1].min(0) >= together, np.minimum(alone, together), alone)
    return np.where(sides.max(0) >= alone, np.minimum(bars, np.minimum(P["hold"] * alone, together * 1.0 + 0.5)), bars)


def reach(noise: Noise, normal: Grid, bar: Grid, volume: Grid | None) -> Grid:
    """The value that lies `bar` deviations from a normal, and half an event further."""
    scale = noise.scale
    edge = scale.back(scale.forward(normal, volume) + bar * noise.deviation(normal, volume), volume)
    return edge + np.sign(bar) * scale.step(volume) / 2

"""One day's buckets against the weeks before that day."""

from dataclasses import dataclass, replace

import numpy as np

from fupan.analysis.detect.bars import CALM, set_bars
from fupan.analysis.detect.baseline import Baseline, fit_baseline
from fupan.analysis.detect.noise import Noise, fit_noise
from fupan.analysis.detect.robust import Grid, count, fill, median, total, typical
from fupan.analysis.detect.scales import Amounts, Scale, Shares, choose_scale
from fupan.analysis.detect.series import Judged, Kind
from fupan.analysis.detect.tails import find_notable, measure_tails
from fupan.analysis.panel import Flags, Ints

REPEATS = (1, 2), (7, 14)
"""An hour that was off by about as much on both of these earlier days has a new normal."""
OFF = 2.0
"""In deviations."""
HOLIDAY_FACTOR = 3.0
OUTAGE = 0.05
LARGEST = 1e9
"""In typical sizes. Values are cut here, to keep their squares within single precision."""


@dataclass(frozen=True)
class Day:
    """The arrays are series by 1 by the day's buckets."""

    values: Grid
    volume: Grid | None
    unusual: Flags
    slots: Ints
    """Each bucket's hour on the wall clock, or zero for a whole day."""


def judge_day(kind: Kind, past: Grid, past_volume: Grid | None, day: Day, family: int) -> Judged:
    scale, unit = choose_scale(kind, past, past_volume)
    past, values = (np.clip(grid / unit, -LARGEST, LARGEST).astype(np.float32) for grid in (past, day.values))
    weights = volume = None
    if past_volume is not None and day.volume is not None and kind in ("share", "level"):
        weights = past_volume.astype(np.float32)
        usual_volume = fill(median(weights, 1), typical(weights))
        volume = fill(day.volume, usual_volume[..., day.slots]).astype(np.float32)

    baseline = fit_baseline(past, weights, scale.cushion, scale.step(weights))
    usual = scale.confine(baseline.past)
    misses = scale.forward(past, weights) - scale.forward(usual, weights)
    misses[np.broadcast_to(closed_hours(past), past.shape)] = np.nan
    noise = fit_noise(scale, misses, usual, weights)
    misses /= noise.deviation(usual, weights)
    tails = measure_tails(misses, np.where(scale.events(usual, weights) > 5, misses, np.nan), family)
    expected, least, most, settled = find_normals(scale, baseline, past, misses, day.slots)

    def lead_in(earlier: Grid, today: Grid) -> Grid:
        """Yesterday goes first, so that a run of bad hours carries across midnight."""
        return np.concatenate([earlier[:, -1:], today], 2)

    hourly = past.shape[2] > 1
    up, down = set_bars(
        tails,
        replace(noise, hours=lead_in(noise.hours, noise.hours[..., day.slots])),
        find_notable(past, usual, weights, tails.weight),
        typical(abs(past)),
        lead_in(past if hourly else past * np.nan, np.where(day.unusual, np.nan, values)),
        lead_in(usual, expected),
        None if weights is None or volume is None else lead_in(weights, volume),
    )[..., past.shape[2] :]
    noise = replace(noise, hours=noise.hours[..., day.slots])
    band = np.stack([noise.reach(least, -down, volume), least, most, noise.reach(most, up, volume)])
    if day.unusual.any():
        band = np.where(day.unusual, holiday_band(noise, baseline.week, band, day.slots, up, down, volume), band)

    shifted = (expected < noise.reach(settled, -CALM, volume)) | (expected > noise.reach(settled, CALM, volume))
    returned = shifted & (abs(values - settled) < abs(values - expected))
    low, least, most, high = band
    score = np.maximum(values - most, 0) / (high - most) - np.maximum(least - values, 0) / (least - low)
    # A band that reaches past what the metric can be would only confuse a chart.
    low = np.where((past < 0).any((1, 2), keepdims=True) | (values < 0), low, np.maximum(low, -0.0))
    high = np.minimum(high, 1) if isinstance(scale, Shares) else high
    expected = np.clip(np.where(returned, settled, expected), least, most)
    middle, bottom, top = ((grid * unit)[:, 0].astype(float) for grid in (expected, low, high))
    return Judged(middle, bottom, top, score[:, 0].astype(float), (shifted & ~returned)[:, 0])


def closed_hours(past: Grid) -> Flags:
    """Hours that are always zero while the others hardly ever are. They would pass for hours without noise."""
    active, days = total((abs(past) > 0).astype(np.float32), 1), count(past, 1)
    opening = ((active == 0) | (active >= 0.75 * days)).all(2, keepdims=True) & (active > 0).any(2, keepdims=True)
    closed: Flags = opening & (active == 0)
    return closed


def find_normals(
    scale: Scale, baseline: Baseline, past: Grid, misses: Grid, slots: Ints
) -> tuple[Grid, Grid, Grid, Grid]:
    """What is expected today, the least and the most that would be a normal, and the normal before any recent shift."""
    expected = baseline.week[:, :1]
    least, most = np.minimum(baseline.slow, baseline.fast), np.maximum(baseline.slow, baseline.fast)
    for lags in REPEATS:
        if max(lags) > past.shape[1]:
            continue
        days = -np.array(lags)
        pair = misses[:, days] * np.sign(misses[:, days[:1]])
        repeated = pair.min(1, keepdims=True) > np.maximum(OFF, pair.max(1, keepdims=True) / 2)
        week = baseline.week + scale.cushion
        again = (past[:, days] + scale.cushion) * week[:, :1] / week[:, days % 7] - scale.cushion
        expected = np.where(repeated, again.mean(1, keepdims=True), expected)
        least = np.where(repeated, np.minimum(least, again.min(1, keepdims=True)), least)
        most = np.where(repeated, np.maximum(most, again.max(1, keepdims=True)), most)
    # Until this hour of the week has been seen twice, it may be like its one sighting, or else like any day's.
    sightings = count(past[:, ::7], 1)
    if (sightings < 2).any():
        for end, edge in ((np.fmin, least), (np.fmax, most)):
            seen = fill(end.reduce(past[:, ::7], 1, keepdims=True), end.reduce(past, 1, keepdims=True))
            # One sighting is noisy, so the next may lie somewhat beyond it.
            end(edge, seen + (seen - expected) / 5, out=edge, where=sightings < 2)
    expected, least, most, settled = (scale.confine(g)[..., slots] for g in (expected, least, most, baseline.slow))
    return expected, least, most, settled


def holiday_band(noise: Noise, week: Grid, band: Grid, slots: Ints, up: Grid, down: Grid, volume: Grid | None) -> Grid:
    """An unusual day may look like any day of the week, or be several times as quiet or as busy."""
    scale = noise.scale
    quiet, busy = (scale.confine(end.reduce(week, 1, keepdims=True)) for end in (np.fmin, np.fmax))
    quiet = np.minimum(band[1], quiet[..., slots])
    lull = scale.confine(scale.times(quiet, 1 / HOLIDAY_FACTOR))
    rush = scale.times(np.maximum(band[2], busy[..., slots]), HOLIDAY_FACTOR)
    low = noise.reach(lull, -down, volume)
    if isinstance(scale, Amounts):
        if scale.additive:
            # The peak may come at any hour, as at New Year.
            rush = np.maximum(rush, 1.5 * np.fmax.reduce(busy, 2, keepdims=True))
        # A holiday may take away most of the business, but not all of it.
        outage = np.minimum(scale.times(quiet, OUTAGE), noise.reach(quiet, -down, volume))
        low = np.where(scale.signed, low, outage)
    return np.stack([low, lull, rush, noise.reach(rush, up, volume)])

"""What is usual: a level that moves from day to day, times a weekly profile."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fupan.analysis.detect.robust import MAD_TO_DEVIATION, Grid, fill, mean, median, typical, vote

SLOW_DAYS, FAST_DAYS = 15, 3
STEEPEST_GROWTH = 0.03
CLIP = 2.5
"""In deviations: how far one value can pull a mean, and how far the level must move to have shifted."""


@dataclass(frozen=True)
class Baseline:
    past: Grid
    """What would have been expected of each past bucket without knowing it."""
    week: Grid
    """Each weekday's profile at today's level, today's first."""
    slow: Grid
    """Today at the level of the last two weeks."""
    fast: Grid
    """Today at the level of the last three days."""


def fit_baseline(past: Grid, weights: Grid | None, cushion: Grid, step: Grid) -> Baseline:
    """`past` is whole weeks that end yesterday. `step` is what one event adds to a value."""
    lifted = past + cushion
    daily = np.maximum(median(lifted, 1), cushion / 2)
    # Hours that are always empty would outvote the ones that can move.
    busy = np.where(daily >= 0.8 * mean(daily, 2), daily, np.nan)
    days = np.log(np.maximum(median(lifted / busy, 2), 1e-4))
    trend = fit_trend(days)
    days -= trend[:, :-1]
    weekdays = fit_weekdays(days)
    open_days = np.where(weekdays > np.log(0.15), by_week(days) - weekdays, np.nan).reshape(days.shape)
    slow, fast = follow(open_days)
    wander = MAD_TO_DEVIATION * median(abs(open_days - slow[:, :-1]), 1)
    level = np.exp(trend + np.where(abs(fast - slow) > CLIP * wander, fast, slow))

    week, others = fit_profile(lifted / level[:, :-1], weights, daily, np.exp(weekdays), step)
    slow, fast = (week[:, :1] * np.exp(trend + logs)[:, -1:] - cushion for logs in (slow, fast))
    return Baseline(others * level[:, :-1] - cushion, week * level[:, -1:] - cushion, slow, fast)


def by_week(grid: Grid) -> Grid:
    return grid.reshape(len(grid), -1, 7, grid.shape[2])


def fit_trend(days: Grid) -> Grid:
    """Steady growth in the days' logarithms, through today. A step or an incident spoils few week-on-week changes."""
    time = np.arange(-days.shape[1], 1, dtype=np.float32)[:, None]
    if days.shape[1] == 7:
        return np.zeros_like(days[:, :1]) * time
    changes = (days[:, 7:] - days[:, :-7]) / 7
    slope, known = median(changes, 1), (changes == changes).sum(1, keepdims=True)
    clear = (known >= 7) & (abs(slope) * np.sqrt(known) > 3 * median(abs(changes - slope), 1))
    return np.where(clear, np.clip(slope, -STEEPEST_GROWTH, STEEPEST_GROWTH), 0) * time


def fit_weekdays(days: Grid) -> Grid:
    weeks = by_week(days)
    return vote(weeks - median(weeks, 2), np.zeros(1, np.float32), 1)


def follow(days: Grid) -> tuple[Grid, Grid]:
    """For each day through today, the slow and the fast median of the known days before it."""
    known = days == days
    packed = np.take_along_axis(days, np.argsort(~known, axis=1, kind="stable"), 1)
    padded = np.concatenate([np.repeat(fill(median(packed[:, :7], 1), 0), SLOW_DAYS, 1), packed], 1)
    windows = sliding_window_view(padded[:, :, 0], SLOW_DAYS, 1)
    before = np.pad(known.cumsum(1), ((0, 0), (1, 0), (0, 0)))
    slow, fast = (np.sort(windows[:, :, -size:])[:, :, size // 2, None] for size in (SLOW_DAYS, FAST_DAYS))
    return np.take_along_axis(slow, before, 1), np.take_along_axis(fast, before, 1)


def fit_profile(flat: Grid, weights: Grid | None, daily: Grid, weekdays: Grid, step: Grid) -> tuple[Grid, Grid]:
    """Each bucket of the week's clipped mean, and for each past bucket the same mean without it."""
    weeks = by_week(flat)
    middle = np.maximum(vote(weeks, daily[:, None] * weekdays, 1), 1e-9)
    gaps = weeks - middle
    deviation = np.sqrt(typical((gaps**2 / middle).reshape(flat.shape))[:, None] * middle)
    reach = np.maximum(CLIP * deviation, 2 * (step[:, None] if step.shape[1] == 1 else by_week(step)))
    known = gaps == gaps
    weight = known.astype(np.float32) if weights is None else np.where(known, by_week(weights), 0)
    parts = np.fmax(middle + np.minimum(np.maximum(gaps, -reach), reach), 0) * weight
    total, count = parts.sum(1, keepdims=True), weight.sum(1, keepdims=True)

    # A few weeks make a rough mean, so it is drawn up to one standard error towards the hour's mean over all days.
    shape = weekdays if flat.shape[2] > 1 else np.ones_like(weekdays)
    pooled = shape * total.sum(2, keepdims=True) / (count * shape).sum(2, keepdims=True)
    error = deviation / np.sqrt(np.maximum(known.sum(1, keepdims=True, dtype=np.float32), 1))

    def draw(means: Grid) -> Grid:
        return np.fmin(np.fmax(pooled, means - error), means + error)

    rest = count - weight
    others = draw((total - parts) / np.where(rest > 1e-4 * count, rest, np.nan))
    return draw(total / count)[:, 0], others.reshape(flat.shape)

"""What is usual: a level that moves from day to day, times a weekly profile."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fupan.analysis.detect.robust import (
    MAD_TO_DEVIATION,
    Grid,
    count,
    fill,
    mean,
    median,
    quantile,
    total,
    typical,
    vote,
)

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
    """Steady growth in the days' logarithms, through today. It shows in most week-on-week changes; a step does not."""
    time = np.arange(-days.shape[1], 1, dtype=np.float32)[:, None]
    if days.shape[1] == 7:
        return np.zeros_like(days[:, :1]) * time
    changes = (days[:, 7:] - days[:, :-7]) / 7
    slope = median(changes, 1)
    clear = (count(changes, 1) >= 7) & (quantile(changes / slope, 0.25, 1) > 1 / 3)
    return np.where(clear, np.clip(slope, -STEEPEST_GROWTH, STEEPEST_GROWTH), 0) * time


def fit_weekdays(days: Grid) -> Grid:
    """Each weekday against the days around it, after a guess from day-to-day changes, of which a shift spoils one."""
    none = np.zeros(1, np.float32)
    changes = by_week(np.diff(days, axis=1, prepend=np.float32("nan")))
    change = vote(changes, none, 1)
    # A week's changes add up to nothing. What is left over belongs to those on which the weeks disagree.
    doubt = fill(median((changes - change) ** 2, 1), 1) + 1e-6
    guess = (change - total(change, 2) * doubt / total(doubt, 2)).cumsum(2)
    level = (by_week(days) - guess + median(guess, 2)).reshape(len(days), -1)
    around = sliding_window_view(np.pad(level, ((0, 0), (3, 3)), "symmetric"), 7, 1)
    return vote(by_week(days - median(around, 2)), none, 1)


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
    sums, masses = total(parts, 1), total(weight, 1)

    # A few weeks make a rough mean, so it is drawn up to one standard error towards the hour's mean over all days.
    shape = weekdays if flat.shape[2] > 1 else np.ones_like(weekdays)
    hour_sums, hour_masses = total(sums, 2), total(masses * shape, 2)
    seen = count(gaps, 1)
    # One week alone cannot tell a rhythm from an accident.
    error = np.where(seen > 1, deviation / np.sqrt(seen), np.nan)

    def without(part: Grid | float, mass: Grid | float) -> Grid:
        own = (sums - part) / np.maximum(masses - mass, 1e-6 * masses)
        pooled = shape * (hour_sums - part) / (hour_masses - mass * shape)
        drawn: Grid = np.fmin(np.fmax(pooled, own - error), own + error)
        return drawn

    return without(0, 0)[:, 0], without(parts, weight).reshape(flat.shape)

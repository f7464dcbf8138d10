"""The ordinary level of each weekday, and the history days that departed from it. Arrays are series by days."""

from dataclasses import dataclass

import numpy as np

from fupan.analysis.noise import Past
from fupan.analysis.panel import Flags, Floats

ROUNDING = 1e-9
"""Relative differences below this come from floating-point sums, not from the data."""
UNUSUAL = 4.5
"""Standard deviations."""
_SUSPECT = 3.0


@dataclass(frozen=True)
class Pattern:
    values: Floats
    weight: Floats
    """A ratio's denominator; ones for a sum."""
    level: Floats
    scale: Floats
    """How noisy each day is next to the series' typical day; zero on closed days, and where a ratio is undefined."""
    departures: Floats
    """From the level, in units of `scale`, on every day."""
    unusual: Flags
    """This and the following fields cover the history days only."""
    incident: Flags
    """The unusual days that are too rare or too large to be part of the noise."""
    known: Flags
    residuals: Floats
    """The departures of the known days, and zero for the rest."""
    deviation: Floats
    """The standard deviation of an ordinary day, for each series."""
    rounding: Floats


def fit_pattern(past: Past, values: Floats, weight: Floats | None, size: Floats | None = None) -> Pattern:
    """`weight` is a ratio's denominator. `size` is the measure itself, where `values` are its gap to something."""
    size = values if size is None else size
    is_open = past.timeline.is_open
    scale = _scale_of_sum(past, size) * is_open if weight is None else _scale_of_ratio(past, weight)
    weight = np.ones_like(values) if weight is None else weight
    history, weights, scales = values[:, past.days], np.abs(weight[:, past.days]), scale[:, past.days]
    observed = scales > 0
    rounding = ROUNDING * np.abs(size).max(axis=1, keepdims=True)

    def depart(level: Floats) -> Floats:
        return divide(np.where(np.abs(values - level) > rounding, values - level, 0), scale)

    rough = np.abs(depart(_weekday_medians(past, history, observed))[:, past.days])
    # Departures from a median of four are about 0.7 times the size of those from the true level.
    ordinary = observed & (rough <= _SUSPECT * _median(rough, observed)[:, None] / 0.6745 / _median_shrinkage(past))
    first = depart(weekday_means(past, history, weights * ordinary))[:, past.days]
    unusual = observed & ~ordinary & (np.abs(first) > UNUSUAL * _deviation(past, first, ordinary)[:, None])
    # Where most days are empty, a day with something in it is no incident.
    unusual &= (np.count_nonzero(size[:, past.days], axis=1) > observed.sum(axis=1) / 2)[:, None]
    incident = _rare(np.abs(first) * unusual)

    known = observed & ~incident
    level = weekday_means(past, history, weights * known) * is_open
    departures = depart(level)
    residuals = departures[:, past.days] * known
    deviation = _deviation(past, residuals, known)
    return Pattern(
        values, weight, level, scale, departures, unusual, incident, known, residuals, deviation, rounding[:, 0]
    )


def divide(numerator: Floats, denominator: Floats) -> Floats:
    """Zero where the denominator is zero. Callers give such entries no weight."""
    result = np.zeros(np.broadcast_shapes(np.shape(numerator), np.shape(denominator)))
    return np.divide(numerator, denominator, out=result, where=denominator != 0)


def run_peaks(sizes: Floats) -> Floats:
    """The largest value in each unbroken run of positive ones."""
    return np.maximum.reduceat(sizes, np.flatnonzero(np.diff((sizes > 0).astype(np.int8), prepend=0) == 1))


def _scale_of_sum(past: Past, values: Floats) -> Floats:
    """Busy weekdays are noisier: between the square root of counting noise and full proportion."""
    history = np.abs(values[:, past.days])
    level = _weekday_medians(past, history, np.ones(history.shape, dtype=bool))
    typical = history.mean(axis=1, keepdims=True)
    # The weekday levels of a thin or signed series are mostly noise themselves.
    scatter = np.abs(history - level[:, past.days]).mean(axis=1, keepdims=True)
    trust = np.clip(1 - 2 * divide(scatter, typical), 0, 1)
    relative = np.maximum(divide(level, level[:, past.days].mean(axis=1, keepdims=True)), 0.02)
    return relative ** (0.8 * trust)


def _scale_of_ratio(past: Past, denominator: Floats) -> Floats:
    """Days with a thin denominator are noisier, though by less than sampling alone would have it."""
    size = np.abs(denominator)
    history = size[:, past.days]
    typical = _median(history, history > 0)[:, None]
    return divide(np.where(typical > 0, typical, size), size) ** 0.35


def weekday_means(past: Past, history: Floats, weights: Floats) -> Floats:
    member = (past.weekday[past.days, None] == np.arange(7)).astype(np.float64)
    totals, sizes = (history * weights) @ member, weights @ member
    overall = divide(totals.sum(axis=1, keepdims=True), sizes.sum(axis=1, keepdims=True))
    return np.where(sizes > 0, divide(totals, sizes), overall)[:, past.weekday]


def _weekday_medians(past: Past, history: Floats, observed: Flags) -> Floats:
    overall = _median(history, observed)
    medians = np.tile(overall[:, None], 7)
    weekday = past.weekday[past.days]
    for day in np.unique(weekday):
        like = weekday == day
        medians[:, day] = _median(history[:, like], observed[:, like])
    return medians[:, past.weekday]


def _median(values: Floats, observed: Flags) -> Floats:
    """By row; several times as fast as `nanmedian`, and zero for a row with nothing observed."""
    ordered = np.sort(np.where(observed, values, np.inf), axis=1)
    count, rows = observed.sum(axis=1), np.arange(len(values))
    return np.where(count > 0, (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2, 0)


def _median_shrinkage(past: Past) -> float:
    return float(past.freedom / len(past.days))


def _deviation(past: Past, departures: Floats, counted: Flags) -> Floats:
    freedom = np.maximum(counted.sum(axis=1) - (len(past.days) - past.freedom), 1)
    deviation: Floats = np.sqrt(np.square(departures * counted).sum(axis=1) / freedom)
    return deviation


def _rare(sizes: Floats) -> Flags:
    """Incidents are rare. Where unusual days keep coming back they are the noise, unless some dwarf the others."""
    incident = sizes > 0
    allowed = 1 + max(sizes.shape[1] // 28, 1)
    starts = np.diff(incident.astype(np.int8), prepend=0, axis=1) == 1
    for row in np.flatnonzero(starts.sum(axis=1) > allowed):
        peaks = np.sort(run_peaks(sizes[row]))
        incident[row] = sizes[row] > 2.5 * peaks[-allowed - 1]
    return incident

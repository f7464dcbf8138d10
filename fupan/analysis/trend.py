"""Did the measure move, judged against its own history; and if so, on which days."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from fupan.analysis.change import Change, baseline_by_day, daily_gaps, measure_change, ratio_of
from fupan.analysis.noise import Past, study_past
from fupan.analysis.panel import Daily, Floats, Ints, Timeline
from fupan.analysis.stretches import Shape, find_shape, find_stretch
from fupan.analysis.weekdays import ROUNDING, Pattern, divide, fit_pattern

Verdict = Literal["moved", "steady", "unclear"]

FALSE_ALARMS = 0.025
"""The share of ordinary periods that may be called moved."""
_LEAST_MOVE = 1.0
"""Standard errors from the baseline, however far the usual growth was missed."""
_BEYOND_NOISE = 3.0
_BAND = 0.95
BLATANT = 0.3
"""With no history to go by, a change must be this share of the larger side, and beyond sampling noise."""
_FEW_ROWS = 30
SHOCK = 10.0
"""Standard errors, for a stretch to count although its period did not move."""
_DWARFS = 2.5


@dataclass(frozen=True)
class Trend:
    verdict: Verdict
    noise: float | None
    """The standard error of current less baseline."""
    margin: float | None
    """The size beyond which a change in this direction is called moved."""
    low: Floats
    """With `high`, the band that an ordinary like weekday falls in, for every day of the timeline."""
    high: Floats
    shape: Shape | None
    first: int | None
    last: int | None
    unusual: Ints
    """The history days that were themselves outliers."""
    strength: float | None = None
    """How many standard errors the period lies from an ordinary one."""
    masked: bool = False
    """The period moved against ordinary days, but incidents in the baseline cancel that out. There is no margin."""
    trending: bool = False
    """It is steady only because the history had been going the same way."""


def judge_trend(daily: Daily, timeline: Timeline) -> Trend:
    timeline = timeline.knowing(daily.rows)
    return judge_against(study_past(timeline), daily, timeline)


def judge_against(past: Past | None, daily: Daily, timeline: Timeline) -> Trend:
    """As `judge_trend`, for a caller that has studied the past already."""
    current, baseline = compare(daily, timeline)
    if past is None or np.isnan(current - baseline):
        return _judge_by_size(daily, timeline)
    pattern = fit_daily(past, daily)
    if pattern.known.sum() < 3:
        return _judge_by_size(daily, timeline)

    change = measure_change(past, pattern, 0, slice(None), ratio=daily.denominator is not None)
    sign = 1 if current >= baseline else -1
    margin = _margin(change, current - baseline, sign, skewed=bool((daily.numerator >= 0).all()))
    verdict: Verdict = "moved" if abs(current - baseline) > margin else "steady"
    masked = verdict == "steady" and _hidden_by_baseline(change, current - baseline)
    if masked:
        verdict, sign = "moved", 1 if change.excess > 0 else -1
    if verdict == "steady" and not past.enough:
        verdict = _verdict_by_size(daily, timeline)

    shape, first, last = None, None, None
    if verdict == "moved":
        gaps, deviations = daily_gaps(past, pattern)
        shape, first, last = _locate(gaps[0], deviations[0], sign, timeline)
    low, high = _band(past, pattern, daily)
    noise = change.forecast.noise if pattern.deviation[0] else 0.0
    unusual = past.days[pattern.unusual[0]]
    foreseen = _BEYOND_NOISE * change.forecast.noise < abs(current - baseline) < 2 * sign * change.forecast.usual
    trending = verdict == "steady" and foreseen
    shown = None if masked else margin
    return Trend(verdict, noise, shown, low, high, shape, first, last, unusual, change.strength, masked, trending)


def find_shock(past: Past, daily: Daily) -> tuple[slice, float] | None:
    """A stretch of the period that is unlike anything in the history, and its strength. A long period dilutes it."""
    pattern = fit_daily(past, daily)
    gaps, deviations = (part[0] for part in daily_gaps(past, pattern))
    sizes = divide(gaps, pattern.scale[0, past.timeline.period])
    peak = sizes[np.abs(sizes).argmax()]
    # What comes back, such as each month's billing day, is in the history too.
    if not abs(peak) > _DWARFS * np.abs(pattern.departures[0, past.days]).max() > 0:
        return None
    stretch = find_stretch(gaps, deviations, np.sign(peak))
    strength = measure_change(past, pattern, 0, stretch, ratio=daily.denominator is not None).strength
    return (stretch, strength) if strength >= SHOCK else None


def fit_daily(past: Past, daily: Daily) -> Pattern:
    if daily.denominator is None:
        return fit_pattern(past, daily.numerator[None], None)
    return fit_pattern(past, divide(daily.numerator, daily.denominator)[None], daily.denominator[None])


def compare(daily: Daily, timeline: Timeline) -> tuple[float, float]:
    """Current and baseline; NaN for a ratio with nothing to divide by."""
    sides = _sides(daily.numerator, timeline)
    if daily.denominator is not None:
        sides = ratio_of(sides, _sides(daily.denominator, timeline))
    return float(sides[0]), float(sides[1])


def _sides(values: Floats, timeline: Timeline) -> Floats:
    return np.array([values[timeline.period].sum(), (timeline.weights @ values).sum()])


def _margin(change: Change, observed: float, sign: int, *, skewed: bool) -> float:
    """Growth and incidents in the baseline shift the margin, but never so far that next to no change counts."""
    forecast = change.forecast
    # A day or two cannot average away heavy tails, which the forecast does not know of.
    reach = forecast.reach(FALSE_ALARMS if len(change.by_day) > 2 else FALSE_ALARMS / 2, sign)
    if skewed and sign > 0 and change.expected > 0:
        # What cannot fall below zero strays further up than down, the more so the nearer to zero it is.
        reach *= 1 + min(reach / (6 * change.expected), 1)
    baseline_bias = observed - change.surprise
    return max(
        max(reach + sign * forecast.usual, _LEAST_MOVE * forecast.noise) + sign * baseline_bias, forecast.noise / 2
    )


def _hidden_by_baseline(change: Change, observed: float) -> bool:
    """The period is far from ordinary, but so is the baseline, and the two cancel."""
    return change.chance < FALSE_ALARMS / 2 and abs(change.surprise - observed) > change.forecast.noise


def _band(past: Past, pattern: Pattern, daily: Daily) -> tuple[Floats, Floats]:
    timeline = past.timeline
    centre = pattern.level[0].copy()
    centre[timeline.period] = baseline_by_day(timeline, daily.numerator, daily.denominator)
    centre[~np.isin(past.weekday, past.weekday[past.days])] = np.nan
    deviation = pattern.deviation[0] * np.sqrt(2 - past.freedom / len(past.days))
    scale = np.where(pattern.scale[0] > 0, pattern.scale[0], np.nan)
    reach = stdtrit(past.freedom, (1 + _BAND) / 2) * deviation * scale
    if daily.denominator is None:
        centre, reach = (np.where(timeline.is_open, each, 0) for each in (centre, reach))
    never_negative = (pattern.values >= 0).all()
    return np.maximum(centre - reach, 0 if never_negative else -np.inf), centre + reach


def _locate(gaps: Floats, deviations: Floats, sign: int, timeline: Timeline) -> tuple[Shape, int, int]:
    shape, stretch = find_shape(gaps, deviations, sign)
    return shape, int(timeline.period[stretch.start]), int(timeline.period[stretch.stop - 1])


def _judge_by_size(daily: Daily, timeline: Timeline) -> Trend:
    verdict = _verdict_by_size(daily, timeline)
    shape, first, last = None, None, None
    if verdict == "moved":
        current, baseline = compare(daily, timeline)
        values = daily.numerator if daily.denominator is None else ratio_of(daily.numerator, daily.denominator)
        gaps = np.nan_to_num(values[timeline.period] - baseline_by_day(timeline, daily.numerator, daily.denominator))
        shape, first, last = _locate(gaps, np.zeros_like(gaps), 1 if current > baseline else -1, timeline)
    unknown = np.full(len(timeline.days), np.nan)
    return Trend(verdict, None, None, unknown, unknown, shape, first, last, np.array([], dtype=np.intp))


def _verdict_by_size(daily: Daily, timeline: Timeline) -> Verdict:
    """With next to no history, only the extremes are safe: within what sampling explains, or blatant."""
    current, baseline = compare(daily, timeline)
    if np.isnan(current - baseline) or not _sides(daily.rows, timeline)[1]:
        return "unclear"
    gap, size = abs(current - baseline), max(abs(current), abs(baseline))
    if gap <= ROUNDING * size:
        return "steady"
    events, is_count = _independent_events(daily, timeline)
    sampling = (abs(current) + abs(baseline)) / np.sqrt(events)
    if not is_count and daily.rows.max() < _FEW_ROWS:
        # So few rows may be totals already, and say nothing about sampling.
        blatant = 0.5 if daily.rows.max() < _FEW_ROWS / 4 else 0.7
        return "moved" if gap >= blatant * size else "unclear"
    if gap >= BLATANT * size and gap > 4 * sampling:
        return "moved"
    return "steady" if gap < 3 * sampling and (gap < BLATANT * size or events >= _FEW_ROWS) else "unclear"


def _independent_events(daily: Daily, timeline: Timeline) -> tuple[float, bool]:
    """How many events the two sides amount to, and whether the measure simply counts them."""
    numerator = daily.numerator
    if ((numerator % 1 == 0) & (numerator >= 0) & (numerator <= daily.rows)).all():
        return float(_sides(numerator, timeline).sum()), True
    # Amounts vary from row to row, which about doubles the variance of a count.
    return float(_sides(daily.rows, timeline).sum() / 2), False

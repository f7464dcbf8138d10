"""The change of one daily series over a stretch of the period, set against its own past."""

from dataclasses import dataclass

import numpy as np

from fupan.analysis.noise import Forecast, Past, Peers, forecast_change
from fupan.analysis.panel import Floats, Timeline
from fupan.analysis.weekdays import ROUNDING, Pattern, divide

GREATEST_STRENGTH = 1e6


@dataclass(frozen=True)
class Change:
    surprise: float
    """Current less baseline, without what the weekly pattern and incidents in the baseline account for."""
    by_day: Floats
    """The share of `surprise` that falls on each day of the stretch."""
    day_noise: Floats
    """The standard deviation of each of those."""
    expected: float
    """The ordinary value of the stretch."""
    forecast: Forecast

    @property
    def excess(self) -> float:
        return self.surprise - self.forecast.usual

    @property
    def strength(self) -> float:
        return min(abs(self.excess) / self.forecast.noise, GREATEST_STRENGTH)

    @property
    def chance(self) -> float:
        return self.forecast.chance(self.surprise)


def measure_change(
    past: Past, pattern: Pattern, series: int, stretch: slice, *, ratio: bool, peers: Peers | None = None
) -> Change:
    """`stretch` counts days from the start of the period."""
    days, weights = past.timeline.period[stretch], past.timeline.weights[stretch]
    current, baseline = np.zeros(len(past.timeline.days)), weights.sum(axis=0)
    current[days] = 1
    weight, scale = pattern.weight[series], pattern.scale[series]
    if ratio:
        current, baseline = (divide(side * weight, side @ weight) for side in (current, baseline))
    departures = forgive_incidents(past, pattern)[series]
    forecast = forecast_change(
        past,
        pattern.residuals[series],
        (current - baseline) * scale,
        known=int(pattern.known[series].sum()),
        floor=max(float(current.sum()), 1) * float(pattern.rounding[series]) or ROUNDING,
        peers=peers,
    )
    return Change(
        surprise=float((current - baseline) @ departures),
        by_day=current[days] * (departures[days] - weights @ departures),
        day_noise=np.abs(current[days]) * scale[days] * pattern.deviation[series],
        expected=float((current if current.any() else baseline) @ pattern.level[series]),
        forecast=forecast,
    )


def forgive_incidents(past: Past, pattern: Pattern) -> Floats:
    """Departures in the measure's units, with the incidents that merely pollute the baseline taken out.

    A day that is most of some day's baseline stays, since whoever compares with last week is asking about last week.
    So do incidents that make up most of the baseline, which are the new level.
    """
    departures = pattern.departures * pattern.scale
    one_of_many = past.timeline.weights[:, past.days].max(axis=0) < 0.4
    weights = past.timeline.weights.sum(axis=0)
    minority = pattern.incident @ weights[past.days] < weights.sum() / 2
    departures[:, past.days] *= ~(pattern.incident & one_of_many & minority[:, None])
    return departures


def daily_gaps(past: Past, pattern: Pattern) -> tuple[Floats, Floats]:
    """Each period day's gap to its baseline, and the standard deviation of that gap: both series by period days."""
    timeline = past.timeline
    departures = forgive_incidents(past, pattern)
    scale = pattern.scale[:, timeline.period]
    gaps = (departures[:, timeline.period] - departures @ timeline.weights.T) * (scale > 0)
    return gaps, scale * pattern.deviation[:, None]


def baseline_by_day(timeline: Timeline, numerator: Floats, denominator: Floats | None) -> Floats:
    """What the baseline expects on each day of the period; NaN where a ratio's baseline is undefined."""
    expected = timeline.weights @ numerator
    return expected if denominator is None else ratio_of(expected, timeline.weights @ denominator)


def ratio_of(numerator: Floats, denominator: Floats) -> Floats:
    return np.where(denominator != 0, divide(numerator, denominator), np.nan)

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


def measure_change(past: Past, pattern: Pattern, stretch: slice, *, ratio: bool, peers: Peers | None = None) -> Change:
    """For the pattern's first series. `stretch` counts days from the start of the period."""
    days = past.timeline.period[stretch]
    current, baseline = np.zeros(len(past.timeline.days)), past.timeline.weights[stretch].sum(axis=0)
    current[days] = 1
    if ratio:
        current, baseline = (divide(side * pattern.weight[0], side @ pattern.weight[0]) for side in (current, baseline))
    departures = forgive_incidents(past, pattern)[0]
    by_day = current[days] * (departures[days] - past.timeline.weights[stretch] @ departures)
    forecast = forecast_change(
        past,
        pattern.residuals[0],
        (current - baseline) * pattern.scale[0],
        known=int(pattern.known[0].sum()),
        floor=ROUNDING * (float(current.sum() * np.abs(pattern.values[0]).max()) or 1),
        peers=peers,
    )
    return Change(float((current - baseline) @ departures), by_day, float(current @ pattern.level[0]), forecast)


def forgive_incidents(past: Past, pattern: Pattern) -> Floats:
    """Departures in the measure's units, with the incidents that merely pollute the baseline taken out.

    A day that is most of some day's baseline stays: whoever compares with last week is asking about last week.
    """
    departures = pattern.departures * pattern.scale
    one_of_many = past.timeline.weights[:, past.days].max(axis=0) < 0.4
    departures[:, past.days] *= ~(pattern.incident & one_of_many)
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

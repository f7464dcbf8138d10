"""How large a change an ordinary period shows, learnt from the days before it.

Four weeks cannot say for certain whether bad days come in runs, whether whole weeks differ or whether the measure is
growing, and the standard error of a weekly total depends on all three. So every such habit is weighed by its restricted
likelihood (Patterson and Thompson 1971), and the forecast of a change is the resulting mixture of t distributions.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from fupan.analysis.panel import Flags, Floats, Ints, Timeline

LONGEST_HISTORY = 112
"""Days. Older noise says little about today's."""
ENOUGH_HISTORY = 12
"""Days. With fewer, the weekly pattern cannot be told from noise and is counted as noise."""
LEAST_HISTORY = 4

# Prior weight, share of the variance that lingers, its correlation from day to day, share that holds for a week.
_HABITS = (
    (0.525, 0.0, 0.0, 0.0),
    (0.085, 1.0, 0.3, 0.0),
    (0.130, 1.0, 0.5, 0.0),
    (0.105, 1.0, 0.7, 0.0),
    (0.016, 1.0, 0.85, 0.0),
    (0.011, 0.4, 0.7, 0.0),
    (0.002, 0.6, 0.9, 0.0),
    (0.064, 0.0, 0.0, 0.15),
    (0.038, 0.0, 0.0, 0.35),
    (0.013, 0.4, 0.5, 0.3),
    (0.010, 0.0, 0.0, 0.6),
    (0.001, 0.0, 0.0, 0.9),
)
# Prior weight, and typical growth per week in daily standard deviations.
_GROWTH = ((0.8, 0.0), (0.195, 0.3), (0.005, 3.0))
_GROWTH_HORIZON = 14
"""Days into the period for which growth is ordinary. Growth kept up for a quarter is a move."""


@dataclass(frozen=True)
class Covariance:
    """Between days, for each habit. The habits are blends of a few sources, which keeps a long period's small."""

    days: Ints
    """The days that a comparison can involve, as indexes into the timeline."""
    sources: Floats
    shares: Floats
    """Habits by sources."""

    def among(self, days: Ints) -> Floats:
        places = np.searchsorted(self.days, days)
        return np.tensordot(self.shares, self.sources[:, places[:, None], places], 1)

    def times(self, contrast: Floats) -> Floats:
        product = np.zeros((len(self.shares), len(contrast)))
        product[:, self.days] = self.shares @ (self.sources @ contrast[self.days])
        return product


@dataclass(frozen=True)
class Past:
    """The history of a timeline, prepared once for every series judged on it. First axes run over the habits."""

    timeline: Timeline
    days: Ints
    """The history days in use, as indexes into the timeline."""
    weekday: Ints
    """For every day of the timeline; all alike when the history is too short to tell them apart."""
    log_prior: Floats
    covariance: Covariance
    whiten: Floats
    """Turns a series on `days` into independent residuals of equal variance."""

    @property
    def freedom(self) -> int:
        return int(self.whiten.shape[1])

    @property
    def enough(self) -> bool:
        return _is_enough(self.timeline, self.days)

    def log_likelihood(self, residuals: Floats) -> tuple[Floats, Floats]:
        """How well each habit fits each series, and the variance that it implies: both habits by series."""
        variance = np.square(self.whiten @ residuals.T).mean(axis=1)
        noisy = variance.min(axis=0) > 0
        return -self.freedom / 2 * np.log(np.where(noisy, variance, 1)), variance


@dataclass(frozen=True)
class Forecast:
    """What a change would be had nothing happened: a mixture of t distributions."""

    weight: Floats
    centre: Floats
    spread: Floats
    freedom: float

    @property
    def usual(self) -> float:
        return float(self.weight @ self.centre)

    @property
    def noise(self) -> float:
        return float(np.sqrt(self.weight @ (self.spread**2 + (self.centre - self.usual) ** 2)))

    def chance(self, change: float) -> float:
        """The two-sided probability of a change this far out."""
        side = 1 if change >= self.usual else -1
        return min(1.0, 2 * float(self.weight @ stdtr(self.freedom, side * (self.centre - change) / self.spread)))

    def reach(self, chance: float, sign: int) -> float:
        """How far from `usual` a change must lie, on one side, to have this two-sided probability."""
        near, far = 0.0, 100 * self.noise
        for _ in range(24):
            middle = (near + far) / 2
            near, far = (middle, far) if self.chance(self.usual + sign * middle) > chance else (near, middle)
        return far


@dataclass(frozen=True)
class Peers:
    """What similar series say about the noise of one."""

    log_likelihood: Floats
    variance: Floats
    freedom: float
    """How many days of the series' own history their variance is worth."""


def study_past(timeline: Timeline) -> Past | None:
    """None when there is too little history to learn anything from."""
    days = recent_history(timeline)
    if len(days) < LEAST_HISTORY:
        return None
    weekday = timeline.weekdays if _is_enough(timeline, days) else np.zeros_like(timeline.days)
    prior, covariance = _habits(timeline, days)
    pattern = (weekday[days, None] == np.unique(weekday[days])).astype(np.float64)
    contrasts = np.linalg.qr(pattern, mode="complete").Q[:, pattern.shape[1] :]
    root = np.linalg.cholesky(contrasts.T @ covariance.among(days) @ contrasts)
    # Each habit gets a unit determinant, so that likelihoods compare by their variance alone.
    size = np.exp(np.log(np.diagonal(root, axis1=1, axis2=2)).mean(axis=1))[:, None, None]
    covariance = replace(covariance, shares=covariance.shares / size[:, 0] ** 2)
    return Past(timeline, days, weekday, np.log(prior), covariance, np.linalg.inv(root / size) @ contrasts.T)


def recent_history(timeline: Timeline) -> Ints:
    dates = timeline.days[timeline.history]
    recent: Ints = timeline.history[dates > dates.max(initial=0) - LONGEST_HISTORY]
    return recent


def forecast_change(
    past: Past, residuals: Floats, contrast: Floats, *, known: int, floor: float, peers: Peers | None = None
) -> Forecast:
    """Forecast `contrast @ series` from a series' history `residuals`, of which `known` were observed and ordinary.

    `floor` is the smallest spread, the size of rounding error, which keeps noise-free data from being a special case.
    """
    log_likelihood, variance = (by_series[:, 0] for by_series in past.log_likelihood(residuals[None]))
    freedom = max(past.freedom - (len(past.days) - known), 2.0)
    variance = variance * past.freedom / freedom
    prior = _normalise(past.log_prior)
    if peers is not None:
        # One segment may have habits of its own, so its peers never rule any out.
        prior = 0.99 * _normalise(past.log_prior + peers.log_likelihood) + 0.01 * prior
        variance = (freedom * variance + peers.freedom * peers.variance) / (freedom + peers.freedom)
    weight = _normalise(np.log(prior) + log_likelihood * freedom / past.freedom)

    contrast = contrast - _weekday_means(past, contrast)
    reach = past.covariance.times(contrast)
    foreseen = np.einsum("hrd,hd->hr", past.whiten, reach[:, past.days])
    centre = (foreseen * (past.whiten @ residuals)).sum(axis=1)
    unforeseen = np.maximum(reach @ contrast - np.square(foreseen).sum(axis=1), 0)
    spread = np.maximum(np.sqrt(variance * unforeseen), floor)
    return Forecast(weight, centre, spread, freedom + (peers.freedom if peers else 0))


def _is_enough(timeline: Timeline, history: Ints) -> bool:
    return len(history) >= ENOUGH_HISTORY * (1 - len(timeline.closed) / 7)


def _habits(timeline: Timeline, history: Ints) -> tuple[Floats, Covariance]:
    days = np.unique(np.concatenate([history, timeline.period, np.flatnonzero(timeline.weights.any(axis=0))]))
    start = timeline.days[timeline.period[0]]
    offset = timeline.days[days] - start
    lag = np.abs(offset[:, None] - offset)
    weeks = np.clip(offset, timeline.days[history[0]] - start, _GROWTH_HORIZON) / 7
    correlations = sorted({correlation for _, lingering, correlation, _ in _HABITS if lingering})
    sources = [lag == 0, offset[:, None] // 7 == offset // 7, np.outer(weeks, weeks)]
    sources += [(correlation ** np.arange(lag.max() + 1))[lag] for correlation in correlations]
    shares = [
        [1 - lingering - weekly, weekly, growth**2, *(lingering * (correlation == each) for each in correlations)]
        for _, growth in _GROWTH
        for _, lingering, correlation, weekly in _HABITS
    ]
    prior = np.outer([weight for weight, _ in _GROWTH], [habit[0] for habit in _HABITS]).ravel()
    return prior, Covariance(days, np.array(sources), np.array(shares))


def _weekday_means(past: Past, contrast: Floats) -> Floats:
    """The part of a contrast that falls on the weekday means, which are themselves estimates from the history."""
    like: Flags = past.weekday[:, None] == past.weekday[past.days]
    like[~like.any(axis=1)] = True
    result = np.zeros_like(contrast)
    result[past.days] = contrast @ (like / like.sum(axis=1, keepdims=True))
    return result


def _normalise(log_weight: Floats) -> Floats:
    weight: Floats = np.exp(log_weight - log_weight.max())
    return weight / float(weight.sum())

"""How far the treated units moved from their synthetic twin, and how far units move when nothing is done to them.

Placebo inference follows Abadie, Diamond and Hainmueller (2010): each placebo effect is scaled by its own noise.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import stdtrit

from fupan.analysis.effect.controls import temper
from fupan.analysis.effect.sdid import weigh_times
from fupan.analysis.panel import Floats, Ints

LEVEL = 0.95
FEWEST_FOR_TAIL = 20
MOST_ERAS = 16
TIME_RIDGE = 2.0
WANDER = 2.0
MOST_UNREST = 4.0
ENOUGH_FREEDOM = 8
MOST_WINDOWS = 24
NORMAL_KURTOSIS = 3.0


@dataclass(frozen=True)
class Misses:
    """Actual less twin, as series by times. The treated units together are the first series, and placebos the rest."""

    values: Floats
    twins: Floats
    """What an effect is in proportion to."""
    volumes: Floats
    """How much each time counts: the treated units' size, less that of those left out."""
    start: int

    def rewind(self, start: int, length: int) -> "Misses":
        """The same series as if the campaign had run at an earlier time."""
        end = start + length
        return Misses(self.values[:, :end], self.twins[:, :end], self.volumes[:end], start)


@dataclass(frozen=True)
class Contrast:
    level: float
    """The treated units' miss before the start, which they are taken to have kept without the campaign."""
    error: float
    """The effect's standard error."""
    freedom: float
    """The degrees of freedom behind it. With none, there is no interval."""


def contrast(misses: Misses, overlap: Floats) -> Contrast:
    """The treated units' earlier level, and an error from placebos in space, topped up by placebos in time.

    `overlap` is the share of their members that each two placebos have in common.
    """
    after, noise = mean_after(misses), measure_noise(misses)
    eras, prior = split_history(misses)
    usable = np.isfinite(after + noise)[1:]
    placebos, overlap = np.flatnonzero(usable) + 1, overlap[usable][:, usable]
    fit = partial(fit_level, eras, after, noise, prior)
    levels = [fit(row, placebos[shared == 0]) for row, shared in zip(placebos.tolist(), overlap, strict=True)]
    in_space = (after[placebos] - levels) / noise[placebos]
    independent = len(placebos) ** 2 / (overlap**2).sum() if len(placebos) else 1.0
    # Controls are compared with each other, which uses up one of them.
    sources = [(in_space, max(independent - 1, 0))]
    if (lacking := ENOUGH_FREEDOM - sources[0][1]) > 0:
        in_time, windows = run_earlier_windows(misses)
        sources.append((in_time, min(windows * independent, lacking)))
    spread, freedom = combine([source for source in sources if source[1]])
    if independent >= FEWEST_FOR_TAIL:
        # Real panels have heavier tails than Student's t, so the interval must also hold its share of the placebos.
        tail = np.quantile(np.abs(in_space), LEVEL, method="median_unbiased")
        spread = max(spread, float(tail / stdtrit(freedom, (1 + LEVEL) / 2)))
    return Contrast(fit(0, placebos), float(noise[0] * spread), freedom)


def combine(sources: list[tuple[Floats, float]]) -> tuple[float, float]:
    """The root mean square of scaled placebo effects, and its degrees of freedom.

    Where a few placebos dominate it, it is known less well than their number suggests (Satterthwaite 1946).
    """
    if not sources:
        return np.inf, 0.0
    counts = [count for _, count in sources]
    second, fourth = (
        np.average([np.mean(effects**power) for effects, _ in sources], weights=counts) for power in (2, 4)
    )
    # So many independent effects cannot show a kurtosis above their number, even if one of them is all there is.
    kurtosis = min(fourth / second**2, sum(counts)) if second else NORMAL_KURTOSIS
    return float(np.sqrt(second)), float(sum(counts) * 2 / (max(kurtosis, NORMAL_KURTOSIS) - 1))


def weighted_mean(values: Floats, weights: Floats | float = 1.0) -> Floats:
    """The mean along the last axis over what is known; NaN if nothing is."""
    known = np.isfinite(values)
    total = (known * weights).sum(axis=-1)
    mean: Floats = (np.where(known, values, 0) * weights).sum(axis=-1) / np.where(total > 0, total, np.nan)
    return mean


def mean_after(misses: Misses) -> Floats:
    return weighted_mean(misses.values[:, misses.start :], misses.volumes[misses.start :])


def measure_noise(misses: Misses) -> Floats:
    """Each series' scatter before the start and after it, around the effect.

    A series that turns restless after the start has met something besides a steady lift, and deserves a wider interval.
    That part is capped, so that a large effect that builds up or fades cannot hide itself.
    """
    before, after = misses.values[:, : misses.start], misses.values[:, misses.start :]
    twins, volumes = np.abs(misses.twins[:, misses.start :]), misses.volumes[misses.start :]
    usual = weighted_mean(twins, volumes)[:, None]
    shape = np.divide(twins, usual, out=np.ones(twins.shape), where=usual > 0)
    calm = np.hypot(scatter(before), WANDER * scatter(smooth(before)))
    unrest = weighted_mean(np.abs(after - mean_after(misses)[:, None] * shape), volumes)
    noise = np.hypot(calm, np.minimum(unrest, MOST_UNREST * calm))
    if (known := np.isfinite(noise)).any():
        noise[known] = temper(noise[known], 0.1)
    return noise


def scatter(values: Floats) -> Floats:
    return weighted_mean(np.abs(values - weighted_mean(values)[:, None]))


def smooth(values: Floats) -> Floats:
    """Running means over an eighth of the history: noise that lasts is what a longer campaign cannot average away."""
    width, known = max(1, values.shape[1] // 8), np.isfinite(values)
    running = np.cumulative_sum(np.array([np.where(known, values, 0), known]), axis=2, include_initial=True)
    sums, counts = running[..., width:] - running[..., :-width]
    means: Floats = sums / np.where(counts > 0, counts, np.nan)
    return means


def split_history(misses: Misses) -> tuple[Floats, Floats]:
    """Each series' mean in eras that lengthen into the past, and the eras' weights before any fitting.

    Levels drift, so recent times count more: a time's weight falls with its age, the more slowly the longer the
    campaign is.
    """
    edges: Ints = np.unique(np.geomspace(1, misses.start + 1, MOST_ERAS + 1).round().astype(np.intp)) - 1
    backwards = misses.values[:, : misses.start][:, ::-1]
    length = misses.values.shape[1] - misses.start
    recency = 1 / (np.arange(misses.start) + max(1, length / 14))
    known = np.isfinite(backwards)
    sums, counts = (np.add.reduceat(part, edges[:-1], axis=1) for part in (np.where(known, backwards, 0), known * 1.0))
    return sums / np.where(counts > 0, counts, np.nan), np.add.reduceat(recency, edges[:-1]) / recency.sum()


def fit_level(eras: Floats, after: Floats, noise: Floats, prior: Floats, row: int, others: Ints) -> float:
    """One series' level before the start, by the time weights that suit other placebos, with no member in common."""
    known = np.isfinite(eras[row])
    if not known.any():
        return np.nan
    weights = prior[known]
    if len(others) > 1:
        # An era in which a placebo is not known is given no error, so that it argues neither way.
        before = np.where(np.isfinite(eras[others]), eras[others], after[others, None])[:, known]
        weights = weigh_times(before / noise[others, None], after[others] / noise[others], TIME_RIDGE / weights)
    return float(np.average(eras[row, known], weights=weights))


def run_earlier_windows(misses: Misses) -> tuple[Floats, float]:
    """Scaled effects of campaigns that never ran, and how many windows of a series do not overlap."""
    earliest = max(2, misses.start // 4)
    length = min(misses.values.shape[1] - misses.start, earliest, misses.start - earliest)
    scaled = []
    for start in np.unique(np.linspace(earliest, misses.start - length, MOST_WINDOWS).round().astype(int)):
        window = misses.rewind(start, length)
        scaled.append((mean_after(window) - weighted_mean(*split_history(window))) / measure_noise(window))
    effects = np.concatenate(scaled)
    known = np.isfinite(effects)
    return effects[known], float(known.mean() * (misses.start - earliest) / length)

"""How far a series strays from its baseline, and so how far is too far."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from fupan.analysis.detect.robust import Grid, fill, mean, quantile, typical
from fupan.analysis.detect.scales import Scale

SMALL_FAMILY = 30
CHANCE = 3e-5
"""That normal noise crosses one side of the band in a bucket, in a small family."""
ROUGH_DAY = 0.8
"""The tail is measured by this quantile of each day's worst miss, so that an incident counts once however long it is."""
RUN = 3
P = dict(g0=0.5, g1=1.7, dead=1.05, cap=2.5, hour=20, run=1.0, dof=1.0, hold=0.65)


@dataclass(frozen=True)
class Noise:
    scale: Scale
    sampling: Grid
    proportional: Grid
    hours: Grid

    def deviation(self, expected: Grid, volume: Grid | None) -> Grid:
        sampling, proportional = self.scale.sources(expected, volume)
        learned = (self.sampling * sampling + self.proportional * proportional) * self.hours
        return np.sqrt(np.maximum(learned, self.scale.least_variance(expected, volume, learned)))


def fit_noise(scale: Scale, misses: Grid, expected: Grid, volume: Grid | None) -> Noise:
    """Regress the clipped squares of the misses on the two sources of variance."""
    sampling, proportional = scale.sources(expected, volume)
    sizes = mean(sampling, (1, 2)), mean(proportional, (1, 2))
    proportional = proportional / sizes[1]
    even = sampling / sizes[0] + proportional
    squares = misses**2 / even
    squares = np.minimum(squares, 9 * typical(squares))
    mix = proportional / even + 0 * squares
    middle, variance = mean(mix, (1, 2)), mean(squares, (1, 2))
    mix -= middle
    slope = mean(mix * squares, (1, 2)) / (mean(mix**2, (1, 2)) + 0.002)
    slope = np.clip(slope, -0.98 * variance / (1 - middle), 0.98 * variance / middle)
    days = (squares == squares).sum(1, keepdims=True, dtype=np.float32)
    hours = 1 + (fill(mean(squares, 1) / (variance + slope * mean(mix, 1)), 1) - 1) * days / (days + P["hour"])
    hours = (np.roll(hours, 1, 2) + hours + np.roll(hours, -1, 2)) / 3
    return Noise(scale, (variance - slope * middle) / sizes[0], (variance + slope * (1 - middle)) / sizes[1], hours)


def find_bars(misses: Grid, family: int) -> tuple[Grid, Grid]:
    """The bars, in deviations, for one bucket and for a run of them. The first axis is the side: up, then down."""
    crowd = max(family / SMALL_FAMILY, 1)
    line = misses.reshape(len(misses), 1, -1)
    known = (line == line).sum(2, keepdims=True, dtype=np.float32)
    days = (misses == misses).any(2, keepdims=True).sum(1, keepdims=True, dtype=np.float32)
    calm = np.clip(line, -3, 3)
    memory = np.clip(fill(mean(calm[..., 1:] * calm[..., :-1], 2) / mean(calm**2, 2), 0), 0, 1)
    if misses.shape[2] == 1:
        memory *= 0
    normal = float(-ndtri(CHANCE / crowd**0.8))
    run = np.sqrt(memory + (1 - memory) / RUN)
    # The deviation is itself an estimate, and the noise that a day's hours share is seen only once a day.
    bar = student(normal, 1 / (memory**2 / days + 1 / known) * P["dof"])
    run_bar = student(normal, 1 / ((memory / run**2) ** 2 / days + RUN / known) * P["dof"])
    power = P["g0"] + P["g1"] * np.log10(crowd).item()
    rough = ndtri(ROUGH_DAY ** (days / known))

    def extend(worst: Grid, bar: Grid) -> Grid:
        seen = fill(quantile(np.fmax.reduce(worst, 2, keepdims=True), ROUGH_DAY, 1), 0)
        heavy = np.clip(seen / rough / P["dead"], 1, P["cap"])
        return np.maximum(seen, rough) + (bar - rough) * heavy**power

    alone, together = [], []
    for side in (line, -line):
        lasting = side.copy()
        for lag in range(1, RUN):
            np.minimum(lasting[..., lag:], side[..., :-lag], out=lasting[..., lag:])
        alone.append(extend(side.reshape(misses.shape), bar))
        together.append(P["run"] * run * extend(lasting.reshape(misses.shape) / run, run_bar))
    return np.stack(alone), np.stack(together)


def student(normal: float, freedom: Grid) -> Grid:
    """The quantile of Student's t that matches a normal one, after Wallace (1959)."""
    return np.sqrt(freedom * np.expm1(normal**2 / freedom))

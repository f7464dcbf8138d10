"""For each kind of metric, a scale on which its noise is about symmetric, and how that noise varies with its size."""

from dataclasses import dataclass

import numpy as np

from fupan.analysis.detect.robust import Grid, count, fill, mean, total, typical
from fupan.analysis.detect.series import Kind
from fupan.analysis.panel import Flags

ANSCOMBE = 3 / 8
SMALLEST_DEVIATION = 0.0075
"""As a share of the value. At four deviations, a move of under 3% is never an anomaly."""
STEADY_COUNT = 16
"""The variance of a count is taken as at least its size, up to this, however steady its past."""


@dataclass(frozen=True)
class Amounts:
    """Square roots, for counts, sums and levels."""

    lump: Grid
    """The size of one event; zero for a metric that is not made of events."""
    offset: Grid
    """Lifts a series with negative values so far that its scale is in effect linear."""
    signed: Flags
    additive: bool

    @property
    def cushion(self) -> Grid:
        """What to add to values before taking their ratios."""
        return self.offset + self.lump

    def forward(self, values: Grid, volume: Grid | None) -> Grid:
        lifted = values + self.offset
        scaled: Grid = np.copysign(2 * np.sqrt(abs(lifted)), lifted)
        return scaled

    def back(self, scaled: Grid, volume: Grid | None) -> Grid:
        return scaled * abs(scaled) / 4 - self.offset

    def confine(self, expected: Grid) -> Grid:
        return np.maximum(expected, np.where(self.signed, -self.offset / 2, 0))

    def step(self, volume: Grid | None) -> Grid:
        """What one event adds to a value."""
        return self.lump

    def events(self, expected: Grid, volume: Grid | None) -> Grid:
        return np.where(self.signed, np.inf, expected / np.maximum(self.lump, 1e-4))

    def inward(self, expected: Grid) -> Grid:
        """The direction in which there are more of the rarer events."""
        return np.ones_like(expected)

    def sources(self, expected: Grid, volume: Grid | None) -> tuple[Grid, Grid]:
        """How the variances from sampling and from proportional noise vary, each up to a factor."""
        lifted = expected + self.offset
        sampling = np.ones_like(lifted) if self.additive else 1 / (lifted if volume is None else lifted * volume)
        return sampling, lifted

    def least_variance(self, expected: Grid, volume: Grid | None, learned: Grid) -> Grid:
        lifted = expected + self.offset
        poisson = self.lump * (abs(expected) + ANSCOMBE * self.lump)
        events = np.minimum(poisson / lifted, np.maximum(3 * learned, STEADY_COUNT * self.lump**2 / lifted))
        return np.maximum(events, SMALLEST_DEVIATION**2 * (expected**2 + 0.01) / lifted)

    def skew(self, expected: Grid, volume: Grid | None, deviation: Grid) -> Grid:
        """The noise beyond sampling, as a share of the value on this scale."""
        return np.sqrt(np.maximum(deviation**2 - self.lump, 0)) / self.forward(expected, volume)

    def times(self, expected: Grid, factor: float) -> Grid:
        return expected + abs(expected) * (factor - 1)


@dataclass(frozen=True)
class Shares:
    """Anscombe's arcsine transform, for a fraction of a known number of trials."""

    cushion: Grid
    signed = np.False_

    def forward(self, values: Grid, volume: Grid | None) -> Grid:
        return 2 * np.arcsin(np.sqrt(self.soften(np.clip(values, 0, 1), volume)))

    def back(self, scaled: Grid, volume: Grid | None) -> Grid:
        margin = ANSCOMBE * self.step(volume)
        values: Grid = np.sin(np.clip(scaled, 0, np.pi) / 2) ** 2 * (1 + 2 * margin) - margin
        return values

    def soften(self, values: Grid, volume: Grid | None) -> Grid:
        margin = ANSCOMBE * self.step(volume)
        softened: Grid = (values + margin) / (1 + 2 * margin)
        return softened

    def confine(self, expected: Grid) -> Grid:
        return np.clip(expected, 0, 1)

    def step(self, volume: Grid | None) -> Grid:
        assert volume is not None
        return 1 / volume

    def events(self, expected: Grid, volume: Grid | None) -> Grid:
        return np.minimum(expected, 1 - expected) / self.step(volume)

    def inward(self, expected: Grid) -> Grid:
        direction: Grid = np.sign(0.5 - expected)
        return direction

    def sources(self, expected: Grid, volume: Grid | None) -> tuple[Grid, Grid]:
        softened = self.soften(expected, volume)
        return self.step(volume), softened * (1 - softened) + 1e-7

    def least_variance(self, expected: Grid, volume: Grid | None, learned: Grid) -> Grid:
        step = self.step(volume)
        return np.maximum(step / (1 + step / 2), SMALLEST_DEVIATION**2 * np.minimum(expected, 1 - expected))

    def skew(self, expected: Grid, volume: Grid | None, deviation: Grid) -> Grid:
        return np.sqrt(np.maximum(deviation**2 - self.step(volume), 0)) / self.forward(expected, volume)

    def times(self, expected: Grid, factor: float) -> Grid:
        """On the odds, so that a success rate and its failure rate are treated alike."""
        moved: Grid = expected * factor / (1 + expected * (factor - 1))
        return moved


Scale = Amounts | Shares


def choose_scale(kind: Kind, past: Grid, volume: Grid | None) -> tuple[Scale, Grid]:
    """The scale, and the unit in which it takes values: their typical size, which keeps single precision in range."""
    if kind == "share" and volume is not None:
        return Shares(1 / fill(typical(volume), 1)), np.ones((len(past), 1, 1))
    size = abs(past)
    usual = typical(size)
    nonzero = total((size > 0).astype(np.float32), 2)
    rare = fill(total(fill(size, 0), (1, 2)) / total(nonzero, 1), 1)
    unit = np.where(usual > 0, usual, rare)
    if kind == "count":
        lump = np.ones_like(unit)
    elif kind == "sum" and volume is not None:
        # Rows that come at random are events. Rows that come by the clock, one an hour, say nothing about the noise.
        rows = mean(volume, (1, 2))
        randomness = mean(np.diff(volume.reshape(len(past), 1, -1)) ** 2, 2) / (2 * rows)
        row = np.where(usual > 0, usual / typical(volume), mean(size, (1, 2)) / rows)
        lump = np.nan_to_num(row * np.minimum(randomness, 1) * ~by_timetable(volume), posinf=0)
    else:
        lump = np.where((usual == 0) & ((nonzero > 0).sum(1, keepdims=True) > 2), rare, 0)
    lump = (lump / unit).astype(np.float32)
    signed = total((past < 0).astype(np.float32), (1, 2)) > 0.02 * count(past, (1, 2))
    offset = ANSCOMBE * lump + np.where(signed, 50 + lump, np.where(lump > 0, 1e-6, 0.02)).astype(np.float32)
    return Amounts(lump, offset, signed, kind in ("count", "sum")), unit


def by_timetable(rows: Grid) -> Flags:
    """Whether the same rows come week after week, as the totals of opening hours do. Chance repeats under half."""
    later, earlier = rows[:, 7:], rows[:, :-7]
    same, either = (
        flags.sum((1, 2), keepdims=True) for flags in ((later == earlier) & (later > 0), later + earlier > 0)
    )
    kept: Flags = (same >= 10) & (same >= 0.7 * either)
    return kept

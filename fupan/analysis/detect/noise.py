"""How far a series strays from its baseline."""

from dataclasses import dataclass

import numpy as np

from fupan.analysis.detect.robust import Grid, count, fill, mean, typical
from fupan.analysis.detect.scales import Scale

HOURS_PRIOR = 20
"""In days: an hour of the day is taken to be as noisy as the others until more than this say otherwise."""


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

    def distance(self, values: Grid, expected: Grid, volume: Grid | None) -> Grid:
        """In deviations."""
        gap = self.scale.forward(values, volume) - self.scale.forward(expected, volume)
        return gap / self.deviation(expected, volume)

    def reach(self, normal: Grid, distance: Grid | float, volume: Grid | None) -> Grid:
        """The value that lies so many deviations from a normal."""
        edge = self.scale.forward(normal, volume) + distance * self.deviation(normal, volume)
        # Towards no events a count's tail is longer than the scale makes it, by the Cornish-Fisher term.
        events = np.where(distance * self.scale.inward(normal) < 0, np.minimum(distance**2 / 12, 2.5), 0.5)
        value: Grid = self.scale.back(edge, volume) + np.sign(distance) * events * self.scale.step(volume)
        return value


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
    days = count(squares, 1)
    hours = 1 + (fill(mean(squares, 1) / (variance + slope * mean(mix, 1)), 1) - 1) * days / (days + HOURS_PRIOR)
    hours = (np.roll(hours, 1, 2) + hours + np.roll(hours, -1, 2)) / 3
    return Noise(scale, (variance - slope * middle) / sizes[0], (variance + slope * (1 - middle)) / sizes[1], hours)

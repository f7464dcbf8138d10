"""How far is too far for each bucket, given the buckets just before it."""

import numpy as np

from fupan.analysis.detect.noise import Noise
from fupan.analysis.detect.robust import Grid
from fupan.analysis.detect.tails import RUN, Tails

NOTABLE_FALL = 0.55
"""Of the typical size. Spikes have no ceiling, so they must not set the measure for falls, which have a floor."""
NOTABLE_IN_A_RUN = 0.7
STRONGEST_SKEW = 0.2
COLLAPSE = 0.1
"""A fall to this share of the expected value is judged as if the series were watched alone, whatever its size."""
CALM = 2.8
"""In deviations: nothing less keeps a fault on."""


def set_bars(
    tails: Tails, noise: Noise, notable: Grid, size: Grid, values: Grid, expected: Grid, volume: Grid | None
) -> Grid:
    """In deviations, up and then down. No bucket's bar depends on its own value."""
    rise = notable if volume is None else notable / np.sqrt(volume)
    fall = np.minimum(rise, NOTABLE_FALL * np.maximum(abs(expected), size))

    def notable_bars(part: float) -> Grid:
        up, down = (noise.distance(expected + part * move, expected, volume) for move in (rise, -fall))
        return np.stack([up, -down])

    alone = np.maximum(tails.alone, notable_bars(1))
    # Proportional noise reaches further up than down, more than a few weeks can show.
    skew = np.minimum(noise.scale.skew(expected, volume, noise.deviation(expected, volume)), STRONGEST_SKEW)
    alone[0] = np.maximum(alone[0], tails.normal + tails.caution * skew * tails.normal**2 / 2)
    collapse = np.maximum(tails.lenient[1], -noise.distance(COLLAPSE * expected, expected, volume))
    alone[1] = np.where(noise.scale.signed, alone[1], np.minimum(alone[1], collapse))
    together = np.minimum(alone, np.maximum(tails.together, notable_bars(NOTABLE_IN_A_RUN)))
    held = np.minimum(together, np.maximum(together / 2, CALM))
    return carry(noise.distance(values, expected, volume), alone, together, held)


def carry(standing: Grid, alone: Grid, together: Grid, held: Grid) -> Grid:
    """The bar is lower for a bucket that completes a run, and lower still while a fault is on."""
    sides, known = np.stack([standing, -standing]), standing == standing
    bars = np.empty_like(alone)
    run, calm = np.zeros(alone.shape[:-1]), np.full(alone.shape[:-1], RUN)
    for at in range(alone.shape[-1]):
        now = ..., at
        bars[now] = np.where(calm < RUN, held[now], np.where(run >= RUN - 1, together[now], alone[now]))
        run = np.where(sides[now] >= together[now], run + 1, run * ~known[now])
        calm = np.where(sides[now] >= bars[now], 0, calm + known[now])
    return bars

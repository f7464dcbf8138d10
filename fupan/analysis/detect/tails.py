"""How large a series' misses get, and so how large one must be to count among many series.

Tails are read from each day's worst miss, so that an incident counts once however long it lasts.
"""

from dataclasses import dataclass
from math import log10

import numpy as np
from scipy.special import ndtri

from fupan.analysis.detect.robust import Grid, count, fill, mean, quantile, typical

SMALL_FAMILY = 30
CHANCE = 5e-5
"""That normal noise crosses one side of the band in a bucket. Beyond a small family, the series share it."""
RUN = 3
NOTABLE = 3.5
"""Where tails are heavy, a miss must be about this many times the worst of an ordinary day."""
NEARLY_NORMAL, CLEARLY_HEAVY = 1.07, 1.2
"""A tail's weight is its length over that of normal noise, which itself reads up to the first of these."""


@dataclass(frozen=True)
class Tails:
    """The bars are in deviations, and their first axis is the side: up, then down."""

    alone: Grid
    """The bar for one bucket."""
    lenient: Grid
    """The same in a small family."""
    together: Grid
    """The bar for each bucket of a run."""
    normal: float
    """The bar for one bucket if noise were normal and known."""
    caution: float
    """From 0 in a small family to 1 in a large one."""
    weight: Grid
    """How much longer than normal the tails are within a day."""


def measure_tails(misses: Grid, rich: Grid, family: int) -> Tails:
    """`misses` are in deviations. `rich` holds those of the buckets that have enough events to have a tail."""
    crowd = max(family / SMALL_FAMILY, 1)
    normal = -float(ndtri(CHANCE / crowd))
    caution = min(log10(crowd) / 1.5, 1)
    hourly = misses.shape[2] > 1
    share = 0.5 if hourly else 0.9
    known, days = count_known(misses)
    ordinary = ndtri(share ** (days / known))

    def extend(seen: Grid, freedom: Grid, crowd: float) -> Grid:
        """From the miss that is seen most days to one as rare as the bar. The heavier the tail, the further it is."""
        weight = np.clip(seen / ordinary / NEARLY_NORMAL, 1, 2)
        way = student(-float(ndtri(CHANCE / crowd)), freedom) - ordinary
        bar: Grid = np.maximum(seen, ordinary) + way * weight ** (0.5 + 1.5 * log10(crowd))
        return bar

    sides = np.stack([misses, -misses])
    seen = worst(sides, share)
    if not hourly:
        alone = extend(seen, known, crowd)
        return Tails(alone, extend(seen, known, 1), alone, normal, caution, np.ones_like(known))

    # The deviation is itself an estimate, and the noise that a day's hours share is seen only once a day.
    memory = autocorrelate(misses)
    freedom = 1 / (memory**2 / days + 1 / known)
    run = np.sqrt(memory + (1 - memory) / RUN)
    run_freedom = 1 / ((memory / run**2) ** 2 / days + RUN / known)
    together = run * extend(worst(lasting(sides), share) / run, run_freedom, crowd)

    # The bars of Student's t, from normal to 3 degrees of freedom, grow about as this power of the weight.
    deviation, weight = weigh_spikes(rich)
    spikes = np.minimum(np.maximum(weight / NEARLY_NORMAL, 1) ** (2.8 * log10(crowd)), 8)
    alone = np.fmax(extend(seen, freedom, crowd), normal * deviation * spikes)
    return Tails(alone, extend(seen, freedom, 1), together, normal, caution, weight)


def find_notable(past: Grid, usual: Grid, volume: Grid | None, weight: Grid) -> Grid:
    """The smallest miss worth an alarm, in the metric's units at a volume of one.

    An erratic series is always improbable somewhere, most of all in its quiet hours, so there size has a say too.
    """
    root = 1 if volume is None else np.sqrt(volume)
    everyday = worst(abs(past - usual) * root, 0.5)
    steadiness = np.clip(typical(abs(past) * root) / everyday, 0.3, 2)
    erratic = np.clip((fill(weight, CLEARLY_HEAVY) - 1) / (CLEARLY_HEAVY - 1), 0, 1)
    return fill(NOTABLE * erratic * everyday * steadiness**0.25, 0)


def weigh_spikes(misses: Grid) -> tuple[Grid, Grid]:
    """The deviation within days and its tails' weight. Noise shared by a whole day would mask a heavy tail."""
    within = misses - mean(np.clip(misses, -3, 3), 2)
    deviation = np.sqrt(typical(np.minimum(within**2, 9)))
    known, days = count_known(within)
    share = 0.85  # Of two weeks, this leaves out the two worst days.
    normal = np.maximum(deviation, 0.5) * ndtri((1 + share ** (days / known)) / 2)
    return deviation, np.where(days >= 6, worst(abs(within), share) / normal, np.nan)


def autocorrelate(misses: Grid) -> Grid:
    line = np.clip(misses, -3, 3).reshape(len(misses), 1, -1)
    return np.clip(fill(mean(line[..., 1:] * line[..., :-1], 2) / mean(line**2, 2), 0), 0, 1)


def lasting(sides: Grid) -> Grid:
    """The miss that each bucket has kept up for a whole run."""
    line = sides.reshape(*sides.shape[:2], -1)
    least = line.copy()
    for lag in range(1, RUN):
        np.minimum(least[..., lag:], line[..., :-lag], out=least[..., lag:])
    return least.reshape(sides.shape)


def count_known(misses: Grid) -> tuple[Grid, Grid]:
    """Known buckets, and days that have any."""
    daily = count(misses, 2)
    return daily.sum(1, keepdims=True), (daily > 0).sum(1, keepdims=True, dtype=np.float32)


def worst(misses: Grid, share: float) -> Grid:
    """The miss that this share of days stay under."""
    hours_first = np.ascontiguousarray(np.moveaxis(misses, -1, 0))
    return fill(quantile(np.fmax.reduce(hours_first)[..., None], share, -2), 0)


def student(normal: float, freedom: Grid) -> Grid:
    """About the quantile of Student's t that matches a normal one."""
    bar: Grid = np.sqrt(freedom * np.expm1(normal**2 / freedom))
    return bar

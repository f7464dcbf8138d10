"""Series with a rhythm and noise of several kinds, and nothing wrong."""

import numpy as np

from fupan.analysis.detect import Grain, Series

NOISES = ["Poisson", "overdispersed", "log-normal", "binomial", "sum of orders", "heavy tails", "wandering"]


def simulate(noise: str, count: int, days: int, grain: Grain = "hour", seed: int = 0) -> Series:
    """Sizes from under 1 to thousands a bucket, daily and weekly rhythm, and up to 8% of noise shared by a day."""
    random = np.random.default_rng(seed)
    width = 24 if grain == "hour" else 1
    hours = np.arange(days * width) * (24 // width)
    shape = count, len(hours)

    def each(low: float, high: float) -> np.ndarray:
        return random.uniform(low, high, (count, 1))

    daily = 1 + each(0.2, 0.9) * np.sin(2 * np.pi * (hours / 24 + each(0, 1)))
    weekly = np.where(hours // 24 % 7 >= 5, each(0.6, 1.3), 1)
    weather = np.exp(each(0, 0.08) * random.normal(size=(count, days))).repeat(width, 1)
    size = random.lognormal(3.5, 1.5, (count, 1)) * daily * weekly * weather
    clock = np.datetime64("2025-01-06T00") + hours
    match noise:
        case "Poisson":
            return Series(random.poisson(size).astype(float), clock, grain, "count")
        case "overdispersed":
            steadiness = each(5, 50)
            counts = random.poisson(size * random.gamma(steadiness, 1 / steadiness, shape))
            return Series(counts.astype(float), clock, grain, "count")
        case "log-normal":
            return Series(size * random.lognormal(0, each(0.05, 0.4), shape), clock, grain, "level")
        case "binomial":
            trials = random.poisson(5 * size)
            hits = random.binomial(trials, each(0.01, 0.3) * weather)
            return Series(hits / np.where(trials, trials, np.nan), clock, grain, "share", trials.astype(float))
        case "sum of orders":
            orders = random.poisson(size).astype(float)
            return Series(random.gamma(1.5 * orders, 20), clock, grain, "sum", orders)
        case "heavy tails":
            return Series(size * (1 + 0.05 * random.standard_t(4, shape)), clock, grain, "level")
        case _:
            drift = np.exp(random.normal(0, 0.02 / np.sqrt(width), shape).cumsum(1))
            return Series(random.poisson(size * drift).astype(float), clock, grain, "count")

"""Seeded panels with known answers, for the tests and the calibration benchmark."""

import itertools
from dataclasses import dataclass, replace
from datetime import date
from importlib.resources import files

import numpy as np
import pandas as pd

from fupan.analysis.panel import Panel, Timeline

MONDAY = date(2026, 1, 5).toordinal()


def like_weekdays(history, period, start=MONDAY):
    """The default comparison: each period day against the same weekday of the four weeks before the period."""
    index = np.arange(history + period)
    recent = (index < history) & (index >= history - 28)
    weights = (recent & (index[history:, None] % 7 == index % 7)).astype(float)
    return Timeline(start + index, index[history:], weights / weights.sum(axis=1, keepdims=True), index[:history])


def previous_period(period=1):
    index = np.arange(2 * period)
    return Timeline(MONDAY + index, index[period:], np.eye(period, 2 * period), index[:period])


def dense_panel(cells, numerator, denominator=None, rows=None):
    """From arrays of cells by days."""
    numerator = np.asarray(numerator, dtype=float)
    denominator = None if denominator is None else np.asarray(denominator, dtype=float)
    if rows is None:
        rows = (numerator != 0) if denominator is None else denominator
    rows = np.asarray(rows, dtype=float)
    cell, day = np.nonzero(rows)
    parts = (None if part is None else part[cell, day] for part in (numerator, denominator, rows))
    return Panel(pd.DataFrame(cells).astype("category"), cell, day, *parts)


def panel_of_rows(frame, dimensions, day, numerator, denominator=None):
    groups = frame.groupby(dimensions, dropna=False, sort=False)
    cells = groups.size().index.to_frame(index=False).astype("category")
    parts = pd.DataFrame({"cell": groups.ngroup(), "day": day, "numerator": numerator, "rows": 1.0})
    sums = parts.assign(denominator=0.0 if denominator is None else denominator).groupby(["cell", "day"]).sum()
    cell, day = (sums.index.get_level_values(level).to_numpy(np.intp) for level in ("cell", "day"))
    column = {name: sums[name].to_numpy(float) for name in sums}
    below = None if denominator is None else column["denominator"]
    return Panel(cells, cell, day, column["numerator"], below, column["rows"])


def read_flights():
    flights = pd.read_parquet(files("fupan.data") / "flights" / "flights.parquet")
    day = (flights.scheduled_at.dt.normalize() - pd.Timestamp("2013-01-01")).dt.days
    return flights.assign(day=day, has_tailnum=flights.tailnum.notna())


def flights_week(flights, monday, metric, dimensions=("origin", "carrier", "dest")):
    """The week's panel and timeline, with up to eight weeks of history."""
    start = (monday - date(2013, 1, 1)).days
    history = min(start, 56)
    rows = flights[flights.day.between(start - history, start + 6)]
    cancelled = rows.dep_time.isna()
    median = rows.dep_delay[rows.day.between(start - 28, start - 1)].median()
    numerator, denominator = {
        "flights": (1.0, None),
        "cancelled": (cancelled, None),
        "cancel_rate": (cancelled, 1.0),
        "late_share": ((rows.dep_delay > median).fillna(False), rows.dep_delay.notna()),
    }[metric]
    panel = panel_of_rows(rows, list(dimensions), rows.day - (start - history), numerator, denominator)
    return panel, like_weekdays(history, 7, monday.toordinal() - history)


@dataclass(frozen=True)
class World:
    """A marketplace of cities, channels and lines. Noise is in logs, so 0.03 is about 3%."""

    measure: str = "count"  # or "amount", "rate", "mean"
    history: int = 28
    period: int = 7
    cities: int = 12
    volume: float = 300  # orders in an average cell and day
    day_noise: float = 0.03
    segment_noise: float = 0.04
    week_noise: float = 0.0
    lingering: float = 0.0
    tails: float = np.inf
    growth: float = 0.0  # per week
    incident: bool = False
    uneven: float = 0.0  # how much the cities differ in their noise
    city_growth: float = 0.0  # how much they differ in weekly growth
    closed: tuple = ()  # weekdays with no rows, from Monday as 0

    @property
    def timeline(self):
        return like_weekdays(self.history, self.period)

    @property
    def cells(self):
        values = [f"city{n}" for n in range(self.cities)], ["app", "web", "phone"], ["van", "truck"]
        return pd.DataFrame(itertools.product(*values), columns=["city", "channel", "line"])

    def inside(self, segment):
        cells = self.cells
        return np.all([np.ones(len(cells), bool), *(cells[d].isin(v) for d, v in segment.items())], axis=0)

    def panel(self, seed, segment=None, lift=0.0, stretch=slice(None)):
        """`lift` is planted on the segment over a stretch of the period."""
        random = np.random.default_rng(seed)
        size, rate = self._sizes()
        effect = self._noise(random)
        if self.incident:
            where = self.inside({} if random.random() < 0.5 else {"city": [f"city{random.integers(self.cities)}"]})
            start = random.integers(self.history - 3)
            effect[where, start : start + random.integers(1, 4)] *= random.choice([0.4, 1.8])
        effect[np.ix_(self.inside(segment or {}), self.timeline.period[stretch])] *= 1 + lift
        return dense_panel(self.cells, *self._draw(random, size, rate, effect))

    def noise_of(self, segment, stretch=slice(None), draws=200):
        """The true standard deviation of a segment's change when nothing happens, and its baseline."""
        random, inside, timeline = np.random.default_rng(0), self.inside(segment), self.timeline
        size, rate = (part[inside] for part in self._sizes())
        sides = []
        for _ in range(draws):
            parts = self._draw(random, size, rate, self._noise(random)[inside])[:2]
            days = [part.sum(axis=0) for part in parts if part is not None]
            sums = [np.array([d[timeline.period[stretch]].sum(), (timeline.weights[stretch] @ d).sum()]) for d in days]
            sides.append(sums[0] / sums[1] if len(sums) == 2 else sums[0])
        current, baseline = np.transpose(sides)
        return float(np.std(current - baseline)), float(baseline.mean())

    def part_of_total(self, segment):
        """By how much the total rises when the segment doubles."""
        size, rate = (part[:, :7] for part in self._sizes())
        amount = {"count": size, "rate": size * rate}.get(self.measure, 400 * size * rate)
        share = amount[self.inside(segment)].sum() / amount.sum()
        return share * self.noise_of({})[1]

    def but(self, **changes):
        return replace(self, **changes)

    def _sizes(self):
        random = np.random.default_rng(self.cities)
        city = np.sort(random.lognormal(0, 0.7, self.cities))[::-1]
        size = np.einsum("i,j,k->ijk", city, [3, 2, 1], [2, 1]).ravel()
        weekday = np.arange(self.history + self.period) % 7
        week = np.array([1, 1.02, 1.03, 1.05, 1.2, 0.8, 0.65])[weekday] * ~np.isin(weekday, self.closed)
        return self.volume * np.outer(size / size.mean(), week), random.uniform(0.06, 0.14, (len(size), 1))

    def _noise(self, random):
        days = np.arange(self.history + self.period)
        city, channel = np.arange(self.cities * 6) // 6, np.arange(self.cities * 6) // 2 % 3
        temper, pace = np.random.default_rng(1).normal(size=(2, self.cities, 1))
        by_city = self.segment_noise * np.exp(self.uneven * temper) * self._series(random, self.cities)
        log = self.day_noise * self._series(random, 1) + (by_city + self.city_growth * pace * days / 7)[city]
        log += self.segment_noise / 3 * self._series(random, 3)[channel]
        log += self.week_noise * random.normal(size=(self.cities, len(days) // 7 + 1))[city][:, days // 7]
        return np.exp(log + self.growth * days / 7)

    def _series(self, random, count):
        shape = (count, self.history + self.period)
        if np.isinf(self.tails):
            series = random.normal(size=shape)
        else:
            series = random.standard_t(self.tails, shape) * np.sqrt(1 - 2 / self.tails)
        for day in range(1, shape[1] if self.lingering else 0):
            series[:, day] = self.lingering * series[:, day - 1] + np.sqrt(1 - self.lingering**2) * series[:, day]
        return series

    def _draw(self, random, size, rate, effect):
        orders = random.poisson(size * effect if self.measure in ("count", "amount") else size)
        if self.measure == "count":
            return orders, None, orders
        if self.measure == "rate":
            return random.binomial(orders, np.minimum(rate * effect, 1)), orders, orders
        fares = random.gamma(orders, 400 * rate)
        return (fares, None, orders) if self.measure == "amount" else (fares * effect, orders, orders)

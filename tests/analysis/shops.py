"""Seeded workspaces of many shapes, each with a planted answer, for scoring whole retrospectives.

The seed draws everything: the dimensions, the volume, the noise, the history, the metric and the plant.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

METRICS = {
    "events": {
        "count": "count(*)",
        "sum": "sum(value)",
        "rate": "count(*) filter (failed) / count(*)",
        "mean": "avg(value)",
        "median": "median(value)",
        "distinct": "count(distinct customer)",
    },
    "totals": {"sum": "sum(value)", "count": "sum(orders)", "rate": "sum(failed) / sum(orders)"},
}
PLANTS = ("nothing", "everywhere", "one value", "a pair", "two siblings", "offsetting")
LAST_DAY = pd.Timestamp("2025-10-19")


@dataclass(frozen=True)
class Shop:
    yaml: str
    table: pd.DataFrame
    period: str
    metric: str
    segments: list[dict[str, list[str]]]
    days: slice
    """Counted from the start of the period."""
    in_total: float
    """The planted change of the total, in the total's standard errors."""


def atoms(segments):
    """Segments as sets of single values, so that siblings may be named together or apart."""
    return {frozenset(zip(s, values, strict=True)) for s in segments for values in itertools.product(*s.values())}


def draw_shop(seed, layout, plant):
    """A plant is five standard errors of the total for an even seed, and eight of its own segment for an odd one.

    Where that would take a factor beyond 4, the shop is drawn again.
    """
    random = np.random.default_rng([seed, list(METRICS).index(layout), PLANTS.index(plant)])
    while not (shop := _draw(random, layout, plant, by_total=seed % 2 == 0)):
        pass
    return shop


def _draw(random, layout, plant, by_total):
    metric = str(random.choice(list(METRICS[layout])))
    others = ["channel", "product", "device", "tier"][: random.integers(2, 5)]
    sizes = {"city": int(random.choice([3, 5, 8, 12, 20, 30]))} | {name: random.integers(2, 5) for name in others}
    codes = dict(zip(sizes, np.indices(list(sizes.values())).reshape(len(sizes), -1), strict=True))
    cells = pd.DataFrame({name: pd.Series(each).map(f"{name}{{}}".format) for name, each in codes.items()})
    period = int(random.choice([1, 7, 7]))
    dates = pd.date_range(
        end=LAST_DAY - pd.Timedelta(days=random.integers(7)), periods=7 * random.integers(4, 13) + period
    )

    def by_value(spread):
        return np.prod([random.lognormal(0, spread, sizes[name])[codes[name]] for name in sizes], axis=0)

    share = by_value(random.uniform(0.2, 0.8))
    daily = np.exp(random.uniform(*np.log([400, 4000] if layout == "events" else [3000, 300_000])))
    week = random.lognormal(0, 0.12, 7)[dates.day_of_week]
    volume = daily * np.outer(share / share.sum(), week)
    price, rate = 50 * by_value(0.2), np.minimum(random.uniform(0.03, 0.15) * by_value(0.15), 0.24)
    spread = random.uniform(0.3, 0.8) if layout == "events" else 0.0

    # Noise by day: shared, by city, perhaps by the other dimensions' values, and in a table of totals by cell.
    swings = [(np.zeros(len(cells), int), random.uniform(0.01, 0.05)), (codes["city"], random.uniform(0.01, 0.06))]
    swings += [(codes[name], random.uniform(0, 0.03)) for name in others if random.random() < 0.5]
    swings += [(np.arange(len(cells)), random.uniform(0.02, 0.15))] if layout == "totals" else []
    noise = np.exp(sum(random.normal(0, size, (group.max() + 1, len(dates)))[group] for group, size in swings))
    amount = volume * {"sum": price, "mean": price, "rate": rate}.get(metric, np.ones(len(cells)))[:, None]
    per_row = {
        "sum": np.exp(spread**2) if spread else 0,
        "rate": 1 / rate.mean(),
        "mean": np.exp(spread**2 + 0.12) - 1,
        "median": 1.57 * (spread**2 + 0.12),
    }.get(metric, 1)

    def error(inside, days):
        """The relative standard error of a change against four earlier weeks."""
        weights = amount[inside][:, days] / amount[inside][:, days].sum()
        shared = sum(size**2 * np.square(np.bincount(g[inside], day)).sum() for g, size in swings for day in weights.T)
        return np.sqrt(1.25 * (shared + per_row / volume[inside][:, days].sum()))

    length = period if random.random() < 0.4 else int(random.integers(1, period + 1))
    first = int(random.integers(period - length + 1))
    whole = np.arange(len(dates))[-period:]
    days, segments = whole[first : first + length], _choose_segments(random, plant, sizes)
    members = [np.all([share > 0, *(cells[d].isin(v) for d, v in s.items())], axis=0) for s in segments]
    parts = [amount[inside][:, days].sum() / amount[:, whole].sum() for inside in members]
    lifts, total_error = [], error(share > 0, whole)
    if segments:
        moves = [8 * error(inside, days) * part for inside, part in zip(members, parts, strict=True)]
        if plant == "two siblings":
            moves = [
                parts[0] * 8 * max(error((cells[d] == v).to_numpy(), days) for d in segments[0] for v in segments[0][d])
            ]
        move = 5 * total_error if by_total else max(moves)
        sign = 1 if move / parts[0] > 0.8 else random.choice([-1, 1])
        lifts = [sign * turn * move / part for turn, part in zip((1, -1), parts, strict=False)]
        if not all(-0.8 <= lift <= 3 for lift in lifts):
            return None
    for inside, lift in zip(members, lifts, strict=True):
        noise[np.ix_(inside, days)] *= 1 + lift

    # A sum of events moves by its rows or by their values.
    moves_rows = metric in ("count", "distinct") or (metric == "sum" and random.random() < 0.5)
    orders = random.poisson(volume * noise if moves_rows else volume)
    chance = np.minimum(rate[:, None] * noise, 1)
    cell, day = np.indices(volume.shape).reshape(2, -1)
    if layout == "totals":
        columns = {
            "orders": orders,
            "failed": random.binomial(orders, chance),
            "value": volume * price[:, None] * noise,
        }
        columns = {name: values.ravel() for name, values in columns.items()} | {"at": dates[day].date}
    else:
        cell, day = (np.repeat(each, orders.ravel()) for each in (cell, day))
        columns = {
            "at": dates[day] + pd.to_timedelta(random.integers(86_400, size=len(day)), "s"),
            "value": price[cell] * random.lognormal(0, spread, len(day)) * (1 if moves_rows else noise[cell, day]),
            "failed": random.random(len(day)) < chance[cell, day],
            "customer": cell * 10**7 + random.integers(np.ceil(40 * volume.mean(axis=1)).astype(int)[cell]),
        }
    yaml = (
        f"timezone: UTC\ntables:\n  sales: {{source: sales.parquet, time: at, dimensions: [{', '.join(sizes)}]}}\n"
        f'metrics:\n  kpi: {{table: sales, sql: "{METRICS[layout][metric]}"}}\n'
    )
    table = cells.iloc[cell].reset_index(drop=True).assign(**columns)
    span, in_total = f"{dates[-period].date()}..{dates[-1].date()}", abs(np.dot(lifts, parts)) / total_error
    return Shop(yaml, table, span, metric, segments, slice(first, first + length), float(in_total))


def _choose_segments(random, plant, sizes):
    def values(name, count=1):
        return sorted(f"{name}{code}" for code in random.choice(sizes[name], count, replace=False))

    other = str(random.choice(list(sizes)[1:]))
    if plant == "one value":
        name = "city" if random.random() < 0.6 else other
        return [{name: values(name)}]
    return {
        "nothing": [],
        "everywhere": [{}],
        "a pair": [{"city": values("city"), other: values(other)}],
        "two siblings": [{"city": values("city", 2)}],
        "offsetting": [{"city": [city]} for city in values("city", 2)],
    }[plant]

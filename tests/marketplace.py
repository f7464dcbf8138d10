"""Seeded orders for tests that need a plausible history."""

import numpy as np
import pandas as pd

WEEK = "2026-03-02..2026-03-08"
YAML = """
timezone: Asia/Shanghai
tables:
  orders:
    source: orders.parquet
    time: at
    dimensions: [region, city, channel]
    hierarchy: [region, city]
metrics:
  orders: {table: orders, sql: "count(*)", better: higher}
  gmv: {table: orders, sql: "sum(fare)", formula: orders * ticket, unit: CNY}
  ticket: {sql: gmv / orders}
  cancelled: {table: orders, sql: "count(*) filter (cancelled)"}
  cancel_rate: {sql: cancelled / orders, unit: percent, better: lower}
  wait: {table: orders, sql: "median(wait)", unit: s}
  slow_wait: {table: orders, sql: "quantile_cont(wait, 0.9)"}
  longest_wait: {table: orders, sql: "max(wait)"}
  drivers: {table: orders, sql: "count(distinct driver)"}
  load: {sql: orders / drivers}
  completion: {sql: 1 - cancel_rate, unit: percent}
"""
REGIONS = {"A": "north", "B": "north", "C": "south", "D": "south", "E": "west", "F": "west"}


def orders(seed=0, weeks=6, daily=600, last="2026-03-08"):
    random = np.random.default_rng(seed)
    days = pd.date_range(end=last, periods=7 * weeks)
    counts = random.poisson(daily * np.where(days.day_of_week >= 5, 0.8, 1) * random.lognormal(0, 0.01, len(days)))
    size = counts.sum()
    city = random.integers(0, len(REGIONS), size)
    frame = pd.DataFrame(
        {
            "at": days.repeat(counts) + pd.to_timedelta(random.integers(6 * 3600, 23 * 3600, size), "s"),
            "city": np.array(list(REGIONS))[city],
            "channel": random.choice(["app", "web"], size, p=[0.7, 0.3]),
            "fare": random.lognormal(4, 0.3, size).round(2),
            "wait": random.lognormal(4, 0.4, size),
            "cancelled": random.random(size) < 0.1,
            "driver": city * 1000 + random.integers(0, 150, size),
        }
    )
    return frame.assign(region=frame["city"].map(REGIONS)).sort_values("at", ignore_index=True)


def during(frame, first="2026-03-02", last="2026-03-08"):
    return frame["at"].between(first, pd.Timestamp(last) + pd.Timedelta(days=1), inclusive="left")

"""Orders by the hour, for tests of inspections. Hour 0 starts at NOW, so the past is negative."""

import numpy as np
import pandas as pd

NOW = pd.Timestamp("2026-03-18 12:00")
YAML = """
timezone: Asia/Shanghai
tables:
  orders: {{source: orders.parquet, time: at, dimensions: [city, line], {table}}}
metrics:
  orders: {{table: orders, sql: "count(*)", better: higher}}
  gmv: {{table: orders, sql: "sum(fare)", better: higher}}
  cancel_rate: {{table: orders, sql: "count(*) filter (cancelled) / count(*)", unit: percent, better: lower}}
  wait: {{table: orders, sql: "median(wait)", unit: s, better: lower}}
monitors: {monitors}
channels: {channels}
"""


def hour(offset):
    return NOW + pd.Timedelta(hours=offset)


def stamp(offset):
    return f"{hour(offset):%Y-%m-%dT%H:%M:%S}+08:00"


def orders(counts=None, rates=None, cities="A", usual=100, days=14, until=0, seed=0):
    """Each city has `usual` orders an hour, give or take one, of which a tenth are cancelled.

    `counts` and `rates` map an hour, or an hour and a city, to another figure.
    """
    counts, rates, pieces = counts or {}, rates or {}, []
    for offset in range(-24 * days, until):
        for number, city in enumerate(cities):
            random = np.random.default_rng([seed, offset + 10**6, number])
            size = counts.get((offset, city), counts.get(offset, usual + int(random.integers(-1, 2))))
            rate = rates.get((offset, city), rates.get(offset, 0.1))
            seconds = offset * 3600 + np.arange(size) * 3600 // max(size, 1)
            pieces.append((seconds, np.full(size, number), random.random(size) < rate, random.lognormal(4, 0.3, size)))
    seconds, city, cancelled, wait = map(np.concatenate, zip(*pieces, strict=True))
    return pd.DataFrame(
        {
            "at": NOW + pd.to_timedelta(seconds, "s"),
            "city": np.array(list(cities))[city],
            "line": np.array(list("xyz"))[np.arange(len(city)) % 3],
            "fare": 20.0,
            "wait": wait,
            "cancelled": cancelled,
        }
    )


def watch(folder, frame=None, monitors="{m: {metric: orders, by: [city]}}", table="", more="", **channels):
    listed = ", ".join(f"{name}: {service.channel}" for name, service in channels.items())
    yaml = YAML.format(table=table, monitors=monitors, channels=f"{{{listed}}}") + more
    return folder.write(yaml, **({} if frame is None else {"orders": frame}))


def inspect(folder, offset=0, status=0):
    return folder.json("inspect", "--at", stamp(offset), status=status)


def incidents(folder, offset=0):
    return [(each["kind"], each["segment"], each["state"]) for each in inspect(folder, offset)["incidents"]]


def events(result):
    return [event for message in result["messages"] for event in message["events"].values()]

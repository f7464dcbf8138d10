"""What diagnoses conclude on made-up sales with no jobs or services.

python benchmarks/verdicts.py [SEEDS [FIRST_SEED]]
"""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from fupan.flows import diagnosis

NOW = pd.Timestamp("2026-05-14 15:20")
YAML = """
tables: {sales: {source: sales.parquet, time: at, dimensions: [region, channel, shop]}}
metrics:
  orders: {table: sales, sql: "count(*)"}
  revenue: {table: sales, sql: "sum(amount)"}
  refund_rate: {table: sales, sql: "count(*) filter (status = 'refunded') / count(*)", unit: percent}
"""
Spoil = Callable[[pd.DataFrame, pd.Series, np.ndarray], pd.DataFrame]
"""From the rows, which of them are today's since 06:00, and a random fraction for each."""
CHANGES: dict[str, tuple[str, Spoil]] = {
    "late": ("orders", lambda f, new, _: f[~new]),
    "a region is missing": ("orders", lambda f, new, _: f[~(new & (f.region == "south"))]),
    "loaded twice": ("revenue", lambda f, new, _: pd.concat([f, f[new]])),
    "amounts in cents": ("revenue", lambda f, new, _: f.assign(amount=f.amount.mask(new, f.amount * 100))),
    "amounts are zero": ("revenue", lambda f, new, _: f.assign(amount=f.amount.mask(new, 0))),
    "a region falls by 60%": ("orders", lambda f, new, lot: f[~(new & (f.region == "north") & (lot < 0.6))]),
    "refunds triple": (
        "refund_rate",
        lambda f, new, lot: f.assign(status=f.status.mask(new & (lot < 0.1), "refunded")),
    ),
}


def sales(seed: int, peak: int) -> pd.DataFrame:
    """Six weeks with no key, noisy days and hours, long-tailed amounts, some nulls, and a channel with office hours."""
    random, hours = np.random.default_rng(seed), pd.date_range(NOW.floor("D") - pd.Timedelta(weeks=6), NOW, freq="h")
    shape = np.clip(np.sin((hours.hour - 5) / 19 * np.pi), 0.04, None) * np.where(hours.day_of_week >= 5, 1.3, 1)
    noise = random.normal(0, 0.05, 43)[(hours - hours[0]).days] + random.normal(0, 0.08, len(hours))
    times = hours.repeat(random.poisson(peak * shape * np.exp(noise)))
    count, shops = len(times), 1 / np.arange(1, 31)
    frame = pd.DataFrame(
        {
            "at": times + pd.to_timedelta(random.integers(0, 3600, count), "s"),
            "region": random.choice(["north", "south", "east", "west"], count, p=[0.4, 0.3, 0.2, 0.1]),
            "channel": random.choice(np.array(["app", "web", "phone", None]), count, p=[0.58, 0.3, 0.1, 0.02]),
            "shop": random.choice(30, count, p=shops / shops.sum()).astype(str),
            "amount": random.lognormal(3, 1, count).round(2),
            "status": np.where(random.random(count) < 0.05, "refunded", "paid"),
        }
    )
    closed = ~frame["at"].dt.hour.between(9, 17) | (frame["at"].dt.day_of_week >= 5)
    return frame[(frame["at"] < NOW) & ~(closed & (frame.channel == "phone"))]


def verdict(frame: pd.DataFrame, question: str, folder: Path) -> str:
    (folder / "fupan.yaml").write_text(YAML)
    frame.to_parquet(folder / "sales.parquet", index=False)
    found = diagnosis(question, at=NOW.isoformat(), workspace=folder)
    if found.root_cause:
        return found.root_cause.kind
    return found.outcome + " with a doubt" * (found.outcome == "healthy" and bool(found.to_check or found.also_found))


def main(seeds: int = 10, first: int = 0) -> None:
    with TemporaryDirectory() as folder:
        for peak in (6, 60, 600):
            tally: dict[str, Counter[str]] = {name: Counter() for name in ("nothing", *CHANGES)}
            for seed in range(first, first + seeds):
                frame = sales(seed, peak)
                for question in ("orders today", "revenue yesterday", "refund_rate on 2026-05-10"):
                    tally["nothing"][verdict(frame, question, Path(folder))] += 1
                new, lot = frame["at"] >= NOW.floor("D") + pd.Timedelta(hours=6), np.random.default_rng(seed + 1)
                for name, (metric, spoil) in CHANGES.items():
                    spoiled = spoil(frame, new, lot.random(len(frame)))
                    tally[name][verdict(spoiled, f"{metric} today", Path(folder))] += 1
            for name, counts in tally.items():
                print(f"{peak:4} rows in the busiest hour | {name:22} | {dict(counts.most_common())}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

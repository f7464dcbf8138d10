"""Measure localize: false alarms, power in small counts, then exact-match F1 and speed beside wise-pizza's default.

Usage: python benchmarks/localize.py BENCH_FOLDER

wise-pizza is no dependency of fupan. Run this with a Python that has it, and with this checkout on PYTHONPATH.
"""

import argparse
import itertools
import json
import logging
import time
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fupan.analysis.localize import Cause, localize

Label = frozenset[tuple[str, str]]
Noise = Callable[[np.random.Generator, pd.DataFrame, Any], dict[str, Any]]

TRIALS = 200
SHAPES = [(6,), (4, 3), (8, 5, 3), (12, 6, 4, 3), (20, 10, 6, 5)]
SMALL_SHAPES = [(3, 2), (4, 3), (5, 4, 3), (20, 5, 5)]
POWER_TRIALS = 40


def drifting(random: np.random.Generator, cells: pd.DataFrame, size: Any) -> dict[str, Any]:
    drift = np.prod([random.lognormal(0, 0.03, cells[name].max() + 1)[cells[name]] for name in cells], axis=0)
    return {"actual": random.poisson(500 * size * drift * random.lognormal(0, 0.03, len(size))), "expected": 500 * size}


def rates(random: np.random.Generator, cells: pd.DataFrame, size: Any) -> dict[str, Any]:
    rate, (now, before) = random.uniform(0.02, 0.1, len(size)), random.poisson(300 * size, (2, len(size)))
    actual = {"actual_num": random.binomial(now, rate), "actual_den": now}
    return actual | {"expected_num": random.binomial(before, rate), "expected_den": before}


NOISES: dict[str, Noise] = {
    "normal, 5%": lambda r, _, size: {"actual": size * r.normal(1, 0.05, len(size)), "expected": size},
    "log-normal, 25%": lambda r, _, size: {"actual": size * r.lognormal(0, 0.25, len(size)), "expected": size},
    "heavy tails": lambda r, _, size: {"actual": size * np.exp(0.05 * r.standard_t(3, len(size))), "expected": size},
    "Poisson, about 5": lambda r, _, size: {"actual": r.poisson(5 * size), "expected": r.poisson(20 * size) / 4},
    "binomial rates": rates,
    "every value drifts 3%": drifting,
}


def grid(shape: tuple[int, ...]) -> pd.DataFrame:
    return pd.DataFrame(itertools.product(*map(range, shape))).add_prefix("d")


def false_alarms(noise: Noise, shape: tuple[int, ...]) -> float:
    random = np.random.default_rng(0)
    cells = grid(shape)
    frames = (cells.assign(**noise(random, cells, random.lognormal(0, 1, len(cells)))) for _ in range(TRIALS))
    return float(np.mean([any(cause.segment for cause in run_fupan(frame)) for frame in frames]))


def power(where: str, usual: int, factor: float, shape: tuple[int, ...]) -> float:
    """Counts and rates of 10% take turns, against the mean of one to four earlier weeks."""
    random, cells, hits = np.random.default_rng(0), grid(shape), 0
    segment = {name: [1] for name in (cells.columns if where == "cell" else ["d0"])}
    factors = np.where((cells[list(segment)] == 1).all(axis=1), factor, 1)
    for trial in range(POWER_TRIALS):
        size, weeks = usual * random.lognormal(0, 0.3, len(cells)), 1 + trial // 2 % 4
        if trial % 2:
            frame = cells.assign(actual=random.poisson(size * factors), expected=random.poisson(size * weeks) / weeks)
        else:
            now, before = random.poisson(10 * size), random.poisson(10 * size * weeks)
            frame = cells.assign(actual_num=random.binomial(now, factors / 10), actual_den=now)
            frame = frame.assign(expected_num=random.binomial(before, 0.1) / weeks, expected_den=before / weeks)
        hits += segment in [cause.segment for cause in run_fupan(frame)]
    return hits / POWER_TRIALS


def power_table() -> pd.DataFrame:
    rows = list(itertools.product(["cell", "value"], [3, 10, 50]))
    columns = itertools.product([10, 3, 0.2, 0], SMALL_SHAPES)
    return pd.DataFrame({(f, np.prod(shape)): {row: power(*row, f, shape) for row in rows} for f, shape in columns})


def read_cases(path: Path) -> Iterator[tuple[pd.DataFrame, set[Label]]]:
    labels = json.loads(path.with_suffix(".labels.json").read_text())
    for case, frame in pd.read_parquet(path).groupby("case_id"):
        truth = {frozenset(cause.items()) for cause in labels[case]}
        yield frame.drop(columns="case_id").dropna(axis=1, how="all").reset_index(drop=True), truth


def dimensions_of(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame.columns if not name.startswith(("actual", "expected"))]


def run_fupan(frame: pd.DataFrame) -> list[Cause]:
    if "actual" in frame:
        return localize(frame, dimensions_of(frame))
    return localize(frame, dimensions_of(frame), ("actual_num", "actual_den"), ("expected_num", "expected_den"))


def time_wise_pizza(frame: pd.DataFrame) -> float:
    """Only the call is timed, not the reshaping that it needs."""
    wise_pizza, names = import_module("wise_pizza"), dimensions_of(frame)
    cells, sides = frame[names].astype(object), ("expected", "actual")
    if "actual" in frame:
        explain = wise_pizza.explain_changes_in_totals
        before, after = (cells.assign(total=frame[side].astype(float), weight=1.0) for side in sides)
    else:
        explain = wise_pizza.explain_changes_in_average
        before, after = (cells.assign(total=frame[f"{side}_num"], weight=frame[f"{side}_den"]) for side in sides)
    started = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        explain(before, after, names, "total", "weight")
    return time.process_time() - started


def compare(frame: pd.DataFrame, truth: set[Label]) -> dict[str, float]:
    started = time.process_time()
    causes = run_fupan(frame)
    seconds = time.process_time() - started
    named = {
        frozenset(zip(cause.segment, map(str, values), strict=True))
        for cause in causes
        if cause.segment
        for values in itertools.product(*cause.segment.values())
    }
    counts = {"cases": 1, "hits": len(named & truth), "named": len(named), "labelled": len(truth)}
    return counts | {"fupan_cpu_s": seconds, "wise_pizza_cpu_s": time_wise_pizza(frame)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the folder that holds localize/*.parquet and their labels")
    paths = sorted(parser.parse_args().bench.glob("localize/*.parquet"))
    if not paths:
        parser.error("that folder has no localize/*.parquet")
    logging.disable(logging.WARNING)

    alarms = {np.prod(shape): {name: false_alarms(noise, shape) for name, noise in NOISES.items()} for shape in SHAPES}
    print(f"Share of {TRIALS} frames of pure noise in which a segment is named, by number of cells")
    print(pd.DataFrame(alarms).to_string(), end="\n\n", flush=True)

    print("Share of frames in which a planted cause is named, by place and usual count, and by factor and cells")
    print(power_table().to_string(), end="\n\n", flush=True)

    totals = pd.DataFrame({p.stem: pd.DataFrame(compare(*case) for case in read_cases(p)).sum() for p in paths}).T
    totals.loc["all"] = totals.sum()
    totals["f1"] = 2 * totals.hits / (totals.named + totals.labelled)
    totals["times_as_fast"] = totals.wise_pizza_cpu_s / totals.fupan_cpu_s
    print(totals[["cases", "f1", "fupan_cpu_s", "wise_pizza_cpu_s", "times_as_fast"]].round(3).to_string())


if __name__ == "__main__":
    main()

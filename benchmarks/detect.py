"""Measure detect: event F1 on labelled series, false alarms on pure noise, sensitivity, and speed beside Prophet.

Usage: python benchmarks/detect.py BENCH_FOLDER --prophet PYTHON

Prophet is no dependency of fupan. PYTHON is an interpreter that has it.
"""

import argparse
import runpy
import subprocess
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from noises import NOISES, simulate

from fupan.analysis.detect import HISTORY, Series, judge

WEEK = 7 * 24
PAST = HISTORY["hour"]
MANY = 10_000


def score(folder: Path) -> pd.DataFrame:
    """By the scorer that comes with the labels, on all series and on alternate ones."""
    score_detect = runpy.run_path(str(folder / "score.py"))["score_detect"]
    series = pd.read_parquet(folder / "detect/series.parquet")
    windows = pd.read_csv(folder / "detect/windows.csv", parse_dates=["start", "end"])
    names = sorted(series.series_id.unique())
    parts = {"all": names, "odd": names[::2], "even": names[1::2]}
    return pd.DataFrame({k: score_detect(series[series.series_id.isin(v)], windows) for k, v in parts.items()}).T


def false_alarms(noise: str, family: int, weeks: int) -> float:
    """Stretches of flagged hours in a week, for a family of this size with so many weeks of history."""
    count = max(family, 2000)
    flagged = abs(judge(simulate(noise, count, 7 * weeks + 7), weeks * WEEK, family).score) >= 1
    return float((np.diff(flagged.astype(int), prepend=0) > 0).sum() * family / count)


def caught(spread: float, family: int) -> list[float]:
    """The share of falls from 100 an hour to 40% that are flagged by their first, second and third hour."""
    random = np.random.default_rng(0)
    means = 100 * random.lognormal(0, spread, (1000, PAST + 3))
    means[:, PAST:] *= 0.4
    series = Series(random.poisson(means).astype(float), np.arange(PAST + 3).astype("datetime64[h]"), "hour", "count")
    shares: list[float] = np.logical_or.accumulate(judge(series, PAST, family).score <= -1, 1).mean(0).tolist()
    return shares


def cost(noise: str, hours: int) -> tuple[float, float]:
    """CPU seconds and extra megabytes to judge the last hours of many series, up to noon."""
    whole, kept = simulate(noise, MANY, 59), slice(60 - hours, PAST + 60)
    volume = None if whole.volume is None else whole.volume[:, kept]
    series = replace(whole, values=whole.values[:, kept], clock=whole.clock[kept], volume=volume)
    started = time.process_time()
    judge(series, PAST, MANY)
    seconds = time.process_time() - started
    tracemalloc.start()
    judge(series, PAST, MANY)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--prophet", type=Path, required=True, metavar="PYTHON")
    arguments = parser.parse_args()
    print(score(arguments.folder).round(3), flush=True)

    prophet = float(subprocess.check_output([arguments.prophet, Path(__file__).with_name("prophet_check.py")]))
    print(f"\nProphet: {prophet:.3f} CPU s a series")
    for noise in ("Poisson", "binomial"):
        for hours in (1, 48):
            seconds, megabytes = cost(noise, hours)
            speed = f"{prophet * MANY / seconds:.0f} times as fast"
            print(f"{MANY} {noise} series, {hours} h: {seconds:.1f} CPU s, {megabytes:.0f} MB, {speed}", flush=True)

    print("\nFalls caught by their first, second and third hour")
    for spread in (0, 0.05, 0.1):
        print(f"Poisson and {spread:.0%} noise:", {family: caught(spread, family) for family in (1, MANY)}, flush=True)

    print("\nFalse alarms a week in the whole family")
    cases = {
        f"{family} series, {weeks} weeks": (family, weeks)
        for family, weeks in ((30, 8), (1000, 8), (MANY, 8), (MANY, 2))
    }
    table = {name: {noise: false_alarms(noise, *case) for noise in NOISES} for name, case in cases.items()}
    print(pd.DataFrame(table).round(1).to_string())


if __name__ == "__main__":
    main()

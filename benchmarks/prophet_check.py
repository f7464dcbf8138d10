"""What Prophet spends on one hourly check of one series: fit eight weeks, then predict the next hour with an interval.

Usage: python benchmarks/prophet_check.py [SERIES]. Prints the CPU seconds a series.

Prophet is no dependency of fupan. Run this with a Python that has it; fupan itself is not needed.
"""

import logging
import os
import sys
from importlib import import_module

import numpy as np
import pandas as pd

HOURS = 8 * 7 * 24


def check(history: pd.DataFrame) -> bool:
    """Whether the last row of a frame of `ds` and `y` lies outside Prophet's 99% interval."""
    model = import_module("prophet").Prophet(interval_width=0.99).fit(history[:-1])
    forecast = model.predict(history[-1:]).iloc[0]
    return not forecast.yhat_lower <= history.y.iloc[-1] <= forecast.yhat_upper


def cpu_seconds() -> float:
    """Prophet fits in a child process."""
    spent = os.times()
    return spent.user + spent.system + spent.children_user + spent.children_system


def seconds_per_series(count: int) -> float:
    random, times = np.random.default_rng(0), pd.date_range("2025-01-06", periods=HOURS + 1, freq="h")
    rhythm = (1 + 0.6 * np.sin(2 * np.pi * np.arange(len(times)) / 24)) * np.where(times.day_of_week >= 5, 0.8, 1)
    sizes = random.lognormal(3.5, 1.5, count + 1)
    warm_up, *histories = (pd.DataFrame({"ds": times, "y": random.poisson(size * rhythm)}) for size in sizes)
    check(warm_up)
    started = cpu_seconds()
    for history in histories:
        check(history)
    return (cpu_seconds() - started) / count


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    print(seconds_per_series(int(sys.argv[1]) if sys.argv[1:] else 20))

"""What a notebook does with fupan. Each function runs in a process that stays, and returns the seconds of its call."""

import time

import numpy as np
import pandas as pd

import fupan
from fupan import flows


def flow(name: str, parameters: dict) -> float:
    seconds, result = _seconds(getattr(flows, name), **parameters)
    assert result is not None, "the appointment was kept already, or waits for data"
    return seconds


def localize(cells: int) -> float:
    frame = pd.MultiIndex.from_product([range(cells // 1000), *[range(10)] * 3], names=list("abcd")).to_frame(False)
    random = np.random.default_rng(0)
    frame["expected"] = random.gamma(2, 50, len(frame))
    frame["actual"] = random.poisson(frame.expected * np.where((frame.a == 3) & (frame.b == 1), 0.5, 1))
    seconds, causes = _seconds(fupan.localize, frame, list("abcd"))
    assert causes[0].segment == {"a": [3], "b": [1]}, causes
    return seconds


def detect(cells: int) -> float:
    hours = pd.date_range("2026-01-05", periods=1000, freq="h")
    frame = pd.MultiIndex.from_product([range(cells // 1000), hours], names=["series_id", "ts"]).to_frame(False)
    fault = (frame.series_id == 3) & (frame.ts >= hours[-3])
    frame["value"] = np.random.default_rng(0).poisson((200 + 5 * frame.ts.dt.hour) * np.where(fault, 0.2, 1))
    seconds, found = _seconds(fupan.detect, frame)
    assert 3 in set(found.series_id)
    return seconds


def estimate_effect(cells: int) -> float:
    days = pd.date_range("2026-01-05", periods=100)
    frame = pd.MultiIndex.from_product([range(cells // 500), days], names=["unit", "time"]).to_frame(False)
    lifted = (frame.unit < 3) & (frame.time >= days[86])
    frame["value"] = np.random.default_rng(0).poisson((2000 + 90 * frame.time.dt.weekday) * np.where(lifted, 1.1, 1))
    seconds, effect = _seconds(fupan.estimate_effect, frame, [0, 1, 2], days[86])
    assert 0.05 < effect.lift < 0.15, effect
    return seconds


def _seconds(call, *arguments, **options):
    started = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - started, result

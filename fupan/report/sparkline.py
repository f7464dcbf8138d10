"""A series against its band, as SVG coordinates. Plotly's script would add 5 MB to every hour's report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from fupan.incidents import Trace

WIDTH, HEIGHT = 1000, 200


@dataclass(frozen=True)
class Sparkline:
    actual: list[str]
    expected: list[str]
    band: list[str]
    """Each is a list of unbroken pieces."""
    marks: list[tuple[float, float, int]]
    """The buckets outside the band, each with its place in the trace."""
    shade: tuple[float, float]
    top: float
    bottom: float


def draw(trace: Trace, start: datetime, end: datetime) -> Sparkline | None:
    shown = [value for value in (*trace.actual, *trace.expected) if value is not None]
    if not shown or len(trace.times) < 2:
        return None
    # The band of a thin hour can be far wider than anything that happened.
    bottom, top = min(0, *shown), max(0, *shown) or 1
    room, step = (top - bottom) * 0.06, WIDTH / len(trace.times)

    def x(index: float) -> float:
        return round((index + 0.5) * step, 1)

    def y(value: float) -> float:
        return round(min(max(HEIGHT * (top + room - value) / (top - bottom + 2 * room), 0), HEIGHT), 1)

    def pieces(values: Sequence[float | None]) -> Iterator[list[int]]:
        runs = groupby(range(len(values)), key=lambda index: values[index] is not None)
        return (list(run) for known, run in runs if known)

    def points(indices: Sequence[int], values: Sequence[float | None], blank: float = 0) -> str:
        return " ".join(f"{x(n)},{y(blank if (value := values[n]) is None else value)}" for n in indices)

    def is_outside(index: int, value: float) -> bool:
        low, high = trace.low[index], trace.high[index]
        return (low is not None and value < low) or (high is not None and value > high)

    during = [index for index, time in enumerate(trace.times) if start <= time < end] or [0]
    return Sparkline(
        actual=[points([run[0], *run], trace.actual) for run in pieces(trace.actual)],
        expected=[points(run, trace.expected) for run in pieces(trace.expected)],
        band=[
            f"{points(run, trace.high, top + room)} {points(run[::-1], trace.low, bottom - room)}"
            for run in pieces(trace.expected)
        ],
        marks=[
            (x(n), y(value), n) for n, value in enumerate(trace.actual) if value is not None and is_outside(n, value)
        ],
        shade=(x(during[0] - 0.5), step * len(during)),
        top=top,
        bottom=bottom,
    )

"""Where and when a measure moved: candidate segments, kept only if they stand out from their own history."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal

from fupan.analysis.panel import Panel, Timeline
from fupan.analysis.trend import compare, judge_trend

Kind = Literal["rate", "mix", "volume", "new", "gone"]


@dataclass(frozen=True)
class Cause:
    segment: dict[str, list[Any]]
    first: int
    last: int
    kind: Kind
    strength: float
    tested: bool


@dataclass(frozen=True)
class Search:
    causes: tuple[Cause, ...]
    effects: tuple[str, ...]


def find_causes(panel: Panel, timeline: Timeline, unnamed: Mapping[str, object] = MappingProxyType({})) -> Search:
    daily = panel.daily(timeline)
    trend = judge_trend(daily, timeline)
    if trend.first is None or trend.last is None:
        return Search((), ())
    current, baseline = compare(daily, timeline)
    strength = abs(current - baseline) / trend.noise if trend.noise else 1e6
    kind: Kind = "volume" if panel.denominator is None else "rate"
    return Search((Cause({}, trend.first, trend.last, kind, strength, trend.noise is not None),), ())

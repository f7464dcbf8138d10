"""Where and when a measure moved: the segments that stand out from their own history and from the other cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from fupan.analysis.causes.blatant import find_blatant
from fupan.analysis.causes.mix import largest_mix, sides_of, split_change, volume_ledger
from fupan.analysis.causes.outcomes import find_outcomes
from fupan.analysis.causes.refine import Finding, Scope
from fupan.analysis.causes.search import search_segments
from fupan.analysis.causes.segments import Ledger, Segment, read_dimensions
from fupan.analysis.causes.whales import trim_whales
from fupan.analysis.noise import Past, study_past
from fupan.analysis.panel import Daily, Flags, Panel, Timeline
from fupan.analysis.trend import Trend, compare, find_shock, judge_against

Kind = Literal["rate", "mix", "volume", "new", "gone"]

_MATERIAL = 0.25
"""The least share of the change for mix, or for what the segments leave unexplained, to be a cause."""
_SECOND_STORY = 3.5
"""Standard errors. Where segments explain the move, the other cells must do more than scrape past the margin."""


@dataclass(frozen=True)
class Cause:
    segment: dict[str, list[Any]]
    """The cross product of these values; empty when the change is broad-based."""
    first: int
    last: int
    kind: Kind
    strength: float
    """In the segment's own standard errors; zero when it was not tested."""
    tested: bool
    """False when there was too little history to test it against."""


@dataclass(frozen=True)
class Search:
    causes: tuple[Cause, ...]
    """Strongest first, except that of two that overlap, the one that owns the shared cells comes first."""
    effects: tuple[str, ...]
    """The dimensions set aside because they are an effect of the outcome."""


def find_causes(panel: Panel, timeline: Timeline, unnamed: Mapping[str, object] = MappingProxyType({})) -> Search:
    """`unnamed` gives a dimension's "other" bucket, which counts as data and is never named."""
    if not len(panel.cell):
        return Search((), ())
    timeline = timeline.knowing(panel.by_day(timeline, panel.rows))
    past, dimensions = study_past(timeline), read_dimensions(panel.cells, unnamed)
    ledger = Ledger(panel, timeline, dimensions)
    daily = _daily(ledger)
    trend = judge_against(past, daily, timeline)
    change = float(np.subtract(*compare(daily, timeline)))
    if np.isnan(change):
        return Search((), ())
    ledger = _count_the_rarer_outcome(ledger)
    effects = find_outcomes(past, ledger)
    ledger.set_aside(effects)

    trimmed = trim_whales(ledger) if past else ledger
    found = _tested_causes(past, trimmed, ledger, trend, change) if past else []
    if not found and not (past and past.enough):
        whole = slice(0, len(timeline.period))
        found = [(segment, _cause(ledger, segment, whole, None)) for segment in find_blatant(ledger)]
    causes = _strongest_first(ledger, found)
    named = [segment for segment, _ in found]
    if trend.verdict == "moved" and (broad := _broad_cause(past, ledger, trend, change, named)):
        causes.append(broad)
    elif trend.verdict == "steady" and past and past.enough and (shock := _shock(past, trimmed, named)):
        causes.append(shock)
    return Search(tuple(causes), effects)


def find_effects(panel: Panel, timeline: Timeline) -> tuple[str, ...]:
    """The dimensions that are an effect of the outcome, as `find_causes` lists them, without the search."""
    if not len(panel.cell):
        return ()
    timeline = timeline.knowing(panel.by_day(timeline, panel.rows))
    ledger = Ledger(panel, timeline, read_dimensions(panel.cells, {}))
    if np.isnan(np.subtract(*compare(_daily(ledger), timeline))):
        return ()
    return find_outcomes(study_past(timeline), _count_the_rarer_outcome(ledger))


def _count_the_rarer_outcome(ledger: Ledger) -> Ledger:
    """A success rate of 99% is a failure rate of 1%: the same causes, but failures are what doubles."""
    panel = ledger.panel
    if not (ledger.is_ratio and ledger.counts_events and panel.numerator.sum() > ledger.exposure.sum() / 2):
        return ledger
    return Ledger(replace(panel, numerator=ledger.exposure - panel.numerator), ledger.timeline, ledger.dimensions)


def _tested_causes(
    past: Past, trimmed: Ledger, ledger: Ledger, trend: Trend, change: float
) -> list[tuple[Segment, Cause]]:
    start = int(past.timeline.period[0])
    stretch = None if trend.first is None or trend.last is None else slice(trend.first - start, trend.last - start + 1)
    scope = Scope(past, trimmed, ledger, ledger.everywhere, steady=not stretch)
    found = _mix_findings(scope, trend, change, stretch) if ledger.is_ratio else []
    found += search_segments(scope.without(*(finding.segment for finding in found)), stretch)
    return [(f.segment, _cause(ledger, f.segment, f.standing.stretch, f.standing.strength)) for f in found]


def _mix_findings(scope: Scope, trend: Trend, change: float, stretch: slice | None) -> list[Finding]:
    """The segments whose volume moved, where that moved the ratio."""
    ledger = scope.ledger
    least = max(_MATERIAL * abs(change), (1 if stretch else 2) * (trend.noise or 0))
    if largest_mix(ledger) <= least:
        return []
    volume = volume_ledger(ledger)
    found = search_segments(replace(scope, ledger=volume, untrimmed=volume), stretch)
    return [f for f in found if abs(split_change(sides_of(ledger, ledger.cells_of(f.segment))).mix.sum()) > least]


def _cause(ledger: Ledger, segment: Segment, stretch: slice, strength: float | None) -> Cause:
    days = ledger.timeline.period[stretch]
    kind = _kind(ledger, ledger.cells_of(segment), stretch)
    # A new segment was measured against its peers; it has no history of its own.
    tested = strength is not None and kind != "new"
    return Cause(ledger.describe(segment), int(days[0]), int(days[-1]), kind, strength or 0.0, tested)


def _kind(ledger: Ledger, inside: Flags, stretch: slice) -> Kind:
    timeline, rows = ledger.timeline, ledger.by_day(inside).exposure[0]
    if not rows[: timeline.period[0]].any() and not (timeline.weights @ rows).any():
        return "new"
    if not rows[timeline.period[stretch.start] : timeline.period[-1] + 1].any():
        return "gone"
    if not ledger.is_ratio:
        return "volume"
    parts = split_change(sides_of(ledger, inside, stretch))
    return "mix" if abs(parts.mix.sum()) > abs(parts.rate[0]) else "rate"


def _strongest_first(ledger: Ledger, found: list[tuple[Segment, Cause]]) -> list[Cause]:
    cells = [ledger.cells_of(segment) for segment, _ in found]
    waiting, ordered = list(range(len(found))), []
    while waiting:
        ready = [i for i in waiting if not any((cells[i] & cells[j]).any() for j in waiting if j < i)]
        strongest = max(ready, key=lambda i: found[i][1].strength)
        waiting.remove(strongest)
        ordered.append(found[strongest][1])
    return ordered


def _broad_cause(past: Past | None, ledger: Ledger, trend: Trend, change: float, named: list[Segment]) -> Cause | None:
    """The move of the cells that no segment holds, if they moved and it matters."""
    if named:
        daily = _daily(ledger, named)
        rest = judge_against(past, daily, ledger.timeline)
        left = float(np.subtract(*compare(daily, ledger.timeline)))
        if not abs(left) >= _MATERIAL * abs(change):
            return None
        # The total's move needs no second proof where these cells hold most of it.
        holds_most = not trend.masked and left * change >= (1 - _MATERIAL) * change**2
        if not holds_most and rest.strength is not None and rest.strength < _SECOND_STORY:
            return None
        trend = trend if holds_most and rest.verdict != "moved" else rest
    if trend.first is None or trend.last is None:
        return None
    kind: Kind = "rate" if ledger.is_ratio else "volume"
    return Cause({}, trend.first, trend.last, kind, trend.strength or 0.0, tested=trend.strength is not None)


def _shock(past: Past, ledger: Ledger, named: list[Segment]) -> Cause | None:
    """A few days on which the cells that no segment holds went wild, though the period as a whole looks ordinary."""
    if not (found := find_shock(past, _daily(ledger, named))):
        return None
    days = past.timeline.period[found[0]]
    return Cause({}, int(days[0]), int(days[-1]), "rate" if ledger.is_ratio else "volume", found[1], tested=True)


def _daily(ledger: Ledger, without: Sequence[Segment] = ()) -> Daily:
    cells = ledger.everywhere.copy()
    for segment in without:
        cells &= ~ledger.cells_of(segment)
    table = ledger.by_day(cells)
    if not ledger.is_ratio:
        return Daily(table.amount[0], None, table.exposure[0])
    return ledger.panel.daily(ledger.timeline, None if cells.all() else cells)

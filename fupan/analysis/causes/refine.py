"""Test one candidate, and describe it no more widely or narrowly than the data allow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import exp

import numpy as np

from fupan.analysis.causes.candidates import log_prior, shortlist_groups
from fupan.analysis.causes.peers import fit_table
from fupan.analysis.causes.segments import Ledger, Segment
from fupan.analysis.causes.standing import REAL, Standing, assess, sampling_chance
from fupan.analysis.change import daily_gaps
from fupan.analysis.noise import Past
from fupan.analysis.stretches import stretch_prior
from fupan.analysis.weekdays import Flags, divide

FALSE_CAUSES = 0.02
"""A bound on the share of ordinary periods in which some segment is named."""
_FALSE_FIRST_CAUSE = 0.12
"""Once the total has moved something did happen, and for the first cause the only question is where."""
_SLIGHT = 0.01
_SIBLINGS_TESTED = 8
_NARROWED_VALUES = 3


@dataclass(frozen=True)
class Finding:
    segment: Segment
    standing: Standing


@dataclass(frozen=True)
class Scope:
    """The state of a search: the cells that no cause has taken yet, and whether the total was steady."""

    past: Past
    ledger: Ledger
    free: Flags
    steady: bool

    @property
    def risk(self) -> float:
        return _FALSE_FIRST_CAUSE if not self.steady and self.free.all() else FALSE_CAUSES

    def cells(self, segment: Segment) -> Flags:
        return self.free & self.ledger.cells_of(segment)

    def without(self, *segments: Segment) -> "Scope":
        free = self.free
        for segment in segments:
            free = free & ~self.ledger.cells_of(segment)
        return replace(self, free=free)

    def test(self, segment: Segment, outside: Flags | None = None) -> Finding | None:
        """The segment as a cause, if it stands out by more than a search this wide would turn up anyway."""
        inside = self.cells(segment)
        if not segment or not inside.any():
            return None
        outside = self.free & ~inside if outside is None else outside
        standing = assess(self.past, self.ledger, inside, outside, tuple(segment))
        share = exp(log_prior(self.ledger, segment)) * stretch_prior(standing.stretch, len(self.past.timeline.period))
        chance = max(standing.chance, self._chance_if_slight(standing))
        return Finding(segment, standing) if standing.stands_out and chance <= self.risk * share else None

    def _chance_if_slight(self, standing: Standing) -> float:
        """A timetable has no noise, so one added departure would be news.

        A change in a count that is slight, next to the total and to the total's move, must also beat counting noise.
        """
        timeline, total = self.past.timeline, self.ledger.total.amount[0]
        current, baseline = total[timeline.period].sum(), (timeline.weights @ total).sum()
        slight = min(_SLIGHT * current, np.inf if self.steady else abs(current - baseline) / 4)
        if self.ledger.counts_events and abs(standing.actual - standing.expected) < slight:
            return sampling_chance(standing.actual, standing.expected, dispersion=1, multiple=4)
        return 0.0


def consider(scope: Scope, segment: Segment) -> Finding | None:
    finding = scope.test(_prune(scope, segment))
    if finding is None:
        return None
    while wider := _widen(scope, finding):
        finding = wider
    while narrower := _narrow(scope, finding):
        finding = narrower
    return finding


def _prune(scope: Scope, segment: Segment) -> Segment:
    """Drop the siblings that only drifted the same way as the others."""
    for name, codes in segment.items():
        if not 1 < len(codes) <= _SIBLINGS_TESTED:
            continue
        outside = scope.without(segment).free
        members = {code: scope.cells({**segment, name: (code,)}) for code in codes}
        chances = {
            code: assess(scope.past, scope.ledger, cells, outside, tuple(segment)).chance
            for code, cells in members.items()
            if cells.any()
        }
        bar = max(min(REAL, 0.1 / len(scope.ledger.grouping((name,)))), min(chances.values(), default=0))
        segment = {**segment, name: tuple(code for code, chance in chances.items() if chance <= bar)}
    return segment


def _widen(scope: Scope, finding: Finding) -> Finding | None:
    inside = scope.cells(finding.segment)
    for parent in _parents(scope, finding.segment):
        around = scope.cells(parent)
        same = not (around & ~inside).any()
        if same and len(parent) < len(finding.segment):
            return Finding(parent, finding.standing)
        if not same and not _set_apart(scope, inside, around, finding.standing.stretch, REAL):
            wider = scope.test(parent)
            if wider and wider.standing.strength > 0.7 * finding.standing.strength:
                return wider
    return None


def _parents(scope: Scope, segment: Segment) -> Iterator[Segment]:
    """Each dimension left out, or replaced by one that it implies, as a city implies its region."""
    ledger = scope.ledger
    for name in segment:
        others = {other: codes for other, codes in segment.items() if other != name}
        if others:
            yield others
        cells = np.flatnonzero(ledger.cells_of({name: segment[name]}))
        for coarser, dimension in ledger.dimensions.items():
            implied = coarser not in segment and np.ptp(dimension.codes[cells]) == 0
            if implied and ledger.nameable(cells[:1], (coarser,))[0]:
                yield {**others, **ledger.segment_of(int(cells[0]), (coarser,))}


def _narrow(scope: Scope, finding: Finding) -> Finding | None:
    around, stretch = scope.cells(finding.segment), finding.standing.stretch
    splits = [_split(scope, finding, name) for name in scope.ledger.dimensions if name not in finding.segment]
    best = max((split for split in splits if split), key=lambda split: split[0], default=None)
    if best is None:
        return None
    part = best[1]
    bar = 10 * REAL * exp(log_prior(scope.ledger, part)) / exp(log_prior(scope.ledger, finding.segment))
    if not _set_apart(scope, scope.cells({**finding.segment, **part}), around, stretch, min(bar, REAL / len(splits))):
        return None
    child = _without_redundancy(scope.ledger, {**finding.segment, **part})
    outside = scope.free & ~around
    standing = assess(scope.past, scope.ledger, scope.cells(child), outside, tuple(child))
    return Finding(child, standing) if standing.stands_out else None


def _split(scope: Scope, finding: Finding, name: str) -> tuple[float, Segment] | None:
    """The values of a dimension that carry a cause's change, with how much better they describe it."""
    past, ledger, stretch = scope.past, scope.ledger, finding.standing.stretch
    around = scope.cells(finding.segment)
    groups = shortlist_groups(ledger, (name,), around, stretch)
    if not len(groups):
        return None
    table = ledger.groups_by_day((name,), groups, around)
    pattern = fit_table(past, table, ratio=ledger.is_ratio)
    weight = pattern.weight[:, past.timeline.period[stretch]]
    expected = np.abs(pattern.level[:, past.timeline.period[stretch]] * weight).sum(axis=1)
    gap = (daily_gaps(past, pattern)[0][:, stretch] * weight).sum(axis=1) - finding.standing.outside.relative * expected
    gap *= np.sign(finding.standing.own.relative)
    size = expected + np.abs(gap) / 2
    order = np.argsort(-divide(gap, size + np.median(size) / 10), kind="stable")[:_NARROWED_VALUES]
    fit = divide(np.maximum(np.cumsum(gap[order]), 0) ** 2, np.cumsum(size[order]))
    count = int(fit.argmax()) + 1
    part = {name: tuple(sorted(ledger.dimensions[name].codes[ledger.grouping((name,)).example[groups[order[:count]]]]))}
    if not (around & ~ledger.cells_of(part)).any():
        return None
    return float(fit.max()) * 0.97**count, {name: tuple(map(int, part[name]))}


def _set_apart(scope: Scope, part: Flags, whole: Flags, stretch: slice, bar: float) -> bool:
    """Whether a part moved clearly more than the remainder of its whole, net of what all other cells did."""
    past, ledger = scope.past, scope.ledger
    within = assess(past, ledger, part, whole & ~part, (), stretch)
    if within.chance > bar:
        return False
    common = assess(past, ledger, whole, scope.free & ~whole, (), stretch).outside
    return (within.own - common).outweighs(within.outside - common)


def _without_redundancy(ledger: Ledger, segment: Segment) -> Segment:
    cells = ledger.cells_of(segment)
    for name in list(segment):
        others = {other: codes for other, codes in segment.items() if other != name}
        if np.array_equal(ledger.cells_of(others), cells):
            segment = others
    return segment

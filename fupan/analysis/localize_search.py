"""Take causes one at a time, each judged against the noise of the cells that are still unexplained."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import log

import numpy as np

from fupan.analysis.localize_cells import Dimension, Floats, Indices, Mask
from fupan.analysis.localize_noise import SAMPLE, Moves
from fupan.analysis.localize_refine import ALIKE, fit_effect, refine
from fupan.analysis.localize_scan import Cube, plan_cubes, shortlist
from fupan.analysis.localize_segments import Segment, intersection, members, shortest, union
from fupan.analysis.localize_significance import Finding, judge, judge_broad_move
from fupan.analysis.localize_survey import Survey

MOST_CAUSES = 25
# With this score a candidate is taken at once. Below it, the rest of the shortlist may hold a better one.
SURE = 10.0
# A part of a cause is a cause of its own if it departs from it by this share of the cause's own move.
STANDS_OUT = 0.8
BH = 1
SHD = 0.6
SURE2 = 10


def search(dimensions: Sequence[Dimension], actual: Floats, expected: Floats, counts: bool) -> list[Finding]:
    """The segments in which `actual` left `expected`. An empty segment is a move shared by all other cells."""
    filled = (actual != 0) | (expected != 0)
    if not filled.any():
        return []
    if not filled.all():
        dimensions, actual, expected = [d.at(filled) for d in dimensions], actual[filled], expected[filled]
    cubes = plan_cubes(dimensions)
    start = Survey.of(dimensions, Moves.between(actual, expected, counts), np.ones(len(actual), bool))
    findings, rest = _take_causes(start, cubes)
    findings, rest = _drop_shadows(findings, rest)
    findings = [_narrow_to_own_cells(finding, findings, rest) for finding in findings]
    nested = [inner for finding in findings for inner in _causes_within(finding, findings, rest, cubes)]
    broad = judge_broad_move(rest)
    return [*_join_siblings(findings, dimensions), *nested, *([broad] if broad.score > 0 else [])]


def _take_causes(survey: Survey, cubes: list[Cube]) -> tuple[list[Finding], Survey]:
    findings: list[Finding] = []
    # Each cause found lowers the bar for the next (Benjamini and Hochberg 1995).
    while len(findings) < MOST_CAUSES and (found := _next_cause(survey, cubes, BH * log(len(findings) + 1))):
        finding, survey = found
        findings.append(finding)
    return findings, survey


def _next_cause(survey: Survey, cubes: list[Cube], credit: float) -> tuple[Finding, Survey] | None:
    tried: list[Segment] = []
    best: tuple[Finding, Survey] | None = None
    for start in _starts(survey, cubes):
        if start in tried:
            continue
        segment, cells, rest = _settle(survey, start)
        if segment and len(cells) and segment not in tried:
            finding = judge(rest, segment, cells)
            if finding.score + credit > (best[0].score if best else 0):
                best = replace(finding, score=finding.score + credit), rest
            if best and (best[0].score > (SURE if survey.noise.cells > SAMPLE else SURE2) or len(cells) == 1):
                break
        tried += [start, segment]
    return best


def _starts(survey: Survey, cubes: list[Cube]) -> Iterator[Segment]:
    if not survey.free.any():
        return
    noise = survey.noise
    # In a small frame a cause inflates the noise that it is scanned against, so weak candidates get a look too.
    least = 0.0 if noise.cells > SAMPLE else -3.0
    if noise.centre**2 * survey.weight.sum() > 0.03 * np.count_nonzero(survey.free):
        # The typical cell moved. If some part stood still all the same, that part is the background.
        still = replace(noise, centre=0.0, proportional=max(noise.proportional, (noise.centre / 3) ** 2))
        view = replace(survey, noise=still, pull=survey.weight * survey.moves.move, between=0 * survey.between)
        for start in shortlist(cubes, view.pull, view.weight, view.between, least):
            if narrower := refine(view, start)[0]:
                yield narrower
            elif noise.cells <= SAMPLE:
                yield start
    yield from shortlist(cubes, survey.pull, survey.weight, survey.between, least)
    if len(cubes) > 1:
        # No cube holds all the dimensions, so none has looked at single cells.
        cell = int((survey.pull**2 * noise.variance()).argmax())
        alone = {position: (int(d.codes[cell]),) for position, d in enumerate(survey.dimensions)}
        yield shortest(alone, survey.dimensions, len(survey.free))


def _settle(survey: Survey, segment: Segment) -> tuple[Segment, Indices, Survey]:
    """Refit the noise without the segment and reshape the segment against that noise, until neither changes."""
    cells = np.flatnonzero(_cells_of(segment, survey) & survey.free)
    rest = survey.without(cells)
    for _ in range(3):
        better, held = refine(replace(rest, free=survey.free), segment)
        if better == segment or not better:
            return better, held, rest
        before, segment, cells, rest = rest.noise, better, held, survey.without(held)
        if rest.noise.sampling is before.sampling:
            break
    return segment, cells, rest


def _drop_shadows(findings: list[Finding], rest: Survey) -> tuple[list[Finding], Survey]:
    """Drop a segment that only looked like a cause because it overlaps one that was found later."""
    kept = list(findings)
    for finding in findings[:-1]:
        inside = _cells_of(finding.segment, rest)
        own = _own_cells(finding, kept, rest)
        if not 0 < len(own) < 0.9 * np.count_nonzero(inside):
            continue
        alone = judge(rest, finding.segment, own)
        if alone.score <= 0 or alone.level / finding.level < SHD:
            kept.remove(finding)
            free = rest.free.copy()
            free[own] = True
            rest = Survey.of(rest.dimensions, rest.moves, free)
    return kept, rest


def _narrow_to_own_cells(finding: Finding, findings: list[Finding], rest: Survey) -> Finding:
    """With iOS down everywhere, Paris is a cause only on Android, unless iOS is down further in Paris."""
    inside, segment = _cells_of(finding.segment, rest), finding.segment
    for other in findings[: findings.index(finding)]:
        shared = np.flatnonzero(inside & _cells_of(other.segment, rest))
        if not len(shared) or len(other.segment) != 1 or other.segment.keys() <= segment.keys():
            continue
        [(position, values)] = other.segment.items()
        left = set(rest.dimensions[position].codes[inside].tolist()) - set(values)
        departure = abs(fit_effect(rest, shared).level - other.level)
        # A move on top of another one shows only in what the first has left.
        if len(left) == 1 and departure < abs(finding.level) * (1 - abs(other.level)) / 2:
            segment = segment | {position: tuple(left)}
    return replace(finding, segment=segment)


def _causes_within(finding: Finding, findings: list[Finding], rest: Survey, cubes: list[Cube]) -> list[Finding]:
    """A city that collapsed, in a region that dipped."""
    own = _own_cells(finding, findings, rest)
    if len(own) < 4:
        return []
    least = STANDS_OUT * abs(finding.level - rest.noise.centre)
    squares = (rest.moves.move[own] - finding.level) ** 2
    variance = np.maximum(rest.noise.variance(own), 2 * np.median(squares))
    if not (squares > np.maximum(least**2, 16 * variance)).any():
        return []
    free = np.zeros(len(rest.free), bool)
    free[own] = True
    inner, around = _take_causes(Survey.of(rest.dimensions, rest.moves, free), cubes)
    return [
        replace(part, segment=intersection(part.segment, finding.segment))
        for part in inner
        if part.score > SURE and abs(part.level - around.noise.centre) > least and abs(part.level) > abs(finding.level)
    ]


def _join_siblings(findings: list[Finding], dimensions: Sequence[Dimension]) -> list[Finding]:
    for first, second in combinations(findings, 2):
        alike = abs(first.level - second.level) <= ALIKE / 2 * abs(first.level)
        if alike and (both := union(first.segment, second.segment, dimensions)):
            others = [finding for finding in findings if finding not in (first, second)]
            return _join_siblings([Finding(both, first.level, max(first.score, second.score)), *others], dimensions)
    return findings


def _cells_of(segment: Segment, survey: Survey) -> Mask:
    return members(segment, survey.dimensions, len(survey.free))


def _own_cells(finding: Finding, findings: list[Finding], survey: Survey) -> Indices:
    """The finding's cells that lie in no other finding."""
    own = np.flatnonzero(_cells_of(finding.segment, survey))
    for other in findings:
        if other is not finding:
            own = own[~members(other.segment, {p: survey.dimensions[p].at(own) for p in other.segment}, len(own))]
    return own

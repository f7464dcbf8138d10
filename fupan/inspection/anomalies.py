"""From flagged series to the few that explain the rest, each with the time at which it passed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from fupan.analysis.panel import Floats
from fupan.incidents import Ending, Signal
from fupan.inspection.grid import Grain
from fupan.inspection.monitors import Level, Watch
from fupan.settings.fields import Segment

CALM: dict[Grain, int] = {"hour": 2, "day": 1}
"""So many buckets in a row that show it to be gone end an anomaly."""
PATIENCE: dict[Grain, int] = {"hour": 24, "day": 3}
"""So many without a flag end it anyway. Closed days do not count."""
STIRRED, LEANING, MOST_LEANING = 0.65, 0.5, 3
HANDFUL = 5
BUSY = 10
"""A series with fewer rows than this at its busiest has no closed hours to speak of."""


@dataclass(frozen=True)
class Bucket:
    """One level at one time, with the direction under watch as the positive one."""

    flagged: NDArray[np.bool_]
    excess: Floats
    """How far each series moves the whole metric, times the whole's size."""
    size: Floats
    """Each series' expected amount, or its volume if the metric is a rate."""
    slack: Floats
    """The excess that is still ordinary."""
    newcomers: Floats
    """The excess of segments that are too new to be judged."""


def find_anomalies(watch: Watch) -> Iterator[Signal]:
    aim, parents = watch.aim, _parents(watch.levels)
    ranked = aim.measure.shape in ("quantile", "extreme")
    for direction in aim.directions:
        flags = np.logical_or.reduce([(direction * level.judged.score >= 1).any(axis=0) for level in watch.levels])
        for at in np.flatnonzero(flags).tolist():
            buckets = [_bucket(level, at, direction, aim.scales) for level in watch.levels]
            # The total's expectation may have given way to an outage that its segments still hold against.
            whole = max(float(bucket.size.sum()) for bucket in buckets) or 1
            # Against a fraction of one event, as with rare failures, any excess may seem to have doubled.
            yardstick = max(whole, HANDFUL) if aim.counts else whole
            for level, bucket, rows in zip(watch.levels, buckets, _standing(buckets, parents, ranked), strict=True):
                for row in np.flatnonzero(rows).tolist():
                    over_at, ending, lasted = _passing(watch, level, row, at, direction)
                    yield Signal(
                        "anomaly",
                        aim.name,
                        watch.edge(at),
                        watch.edge(at + 1),
                        over_at,
                        ending,
                        step=watch.grid.step,
                        segment=watch.segment(level, row),
                        direction=direction,
                        tables=aim.measure.tables,
                        depth=len(aim.monitor.by),
                        impact=float(bucket.excess[row]) / yardstick,
                        strength=min(abs(float(level.judged.score[row, at])), 1000),
                        share=float(bucket.size[row]) / whole,
                        began=watch.edge(_onset(level, row, at, direction)),
                        stirred=_stirring(watch, level, row, at, direction),
                        lasted=lasted,
                        worst=watch.edge(at),
                        actual=float(level.actual[row, at]),
                        expected=float(level.judged.expected[row, at]),
                    )


def leaning(watch: Watch) -> list[tuple[Segment, int]]:
    """Segments that have stayed near the threshold for a day or so, without crossing it."""
    found: list[tuple[float, tuple[Segment, int]]] = []
    for level in watch.levels:
        for direction in watch.aim.directions:
            scores = direction * level.judged.score[:, -PATIENCE[watch.grid.grain] :]
            judged = (~np.isnan(scores)).sum(axis=1)
            means = np.nansum(scores, axis=1) / np.maximum(judged, scores.shape[1] / 2)
            for row in np.flatnonzero((means >= LEANING) & ~(scores >= 1).any(axis=1)).tolist():
                found.append((means[row], (watch.segment(level, row), direction)))
    return [entry for _, entry in sorted(found, key=lambda pair: -pair[0])[:MOST_LEANING]]


def _parents(levels: list[Level]) -> dict[tuple[int, int], NDArray[np.int64]]:
    """For a coarser and a finer level, the row in the first of each series in the second. -1 if it has none."""
    found = {}
    for upper, coarse in enumerate(levels):
        rows = {key: row for row, key in enumerate(coarse.keys)}
        for lower, fine in enumerate(levels):
            if set(coarse.by) < set(fine.by):
                places = [fine.by.index(name) for name in coarse.by]
                keys = (tuple(key[place] for place in places) for key in fine.keys)
                found[upper, lower] = np.array([rows.get(key, -1) for key in keys], np.int64)
    return found


def _bucket(level: Level, at: int, direction: int, scales: bool) -> Bucket:
    judged, actual, volume = level.judged, level.actual[:, at], level.volume[:, at]
    expected, weight = judged.expected[:, at], direction * (1 if scales else np.abs(volume))
    bound = (judged.high if direction > 0 else judged.low)[:, at]
    return Bucket(
        flagged=direction * judged.score[:, at] >= 1,
        excess=np.nan_to_num((actual - expected) * weight),
        size=np.nan_to_num(np.abs(expected if scales else volume)),
        slack=np.nan_to_num((bound - expected) * weight),
        newcomers=np.where(level.new[:, at] & scales, direction * np.nan_to_num(actual), 0),
    )


def _standing(
    buckets: list[Bucket], parents: dict[tuple[int, int], NDArray[np.int64]], ranked: bool
) -> list[NDArray[np.bool_]]:
    """A flagged series gives way to a few of its segments that hold its change. Otherwise it speaks for them all."""
    standing = [bucket.flagged.copy() for bucket in buckets]
    for upper, parent in enumerate(buckets):
        below = {lower: rows for (coarse, lower), rows in parents.items() if coarse == upper}
        for lower, rows in below.items():
            standing[upper] &= ~_explained(parent, buckets[lower], rows, ranked)
        for lower, rows in below.items():
            standing[lower] &= ~np.append(standing[upper], False)[rows]
    return standing


def _explained(parent: Bucket, child: Bucket, rows: NDArray[np.int64], ranked: bool) -> NDArray[np.bool_]:
    def total(values: Floats | NDArray[np.bool_]) -> Floats:
        return np.bincount(rows + 1, values, len(parent.size) + 1)[1:].astype(float)

    excess, size = total(child.excess * child.flagged), total(child.size * child.flagged)
    calm = ~child.flagged & (child.size > 0)
    # The changes of a quantile's segments do not add up to its own, so they are compared only with one another.
    whole = total(child.excess) if ranked else parent.excess
    rest, rest_size = whole - excess, total(child.size * calm)
    # The rest must have been able to show the same change, and must not have.
    telling = (rest_size >= size / 10) | (total(calm) >= total(child.flagged))
    local = (excess >= whole / 2) & (rest * size < excess * rest_size / 3) & telling & (rest_size > 0)
    launched = total(child.newcomers)
    return np.asarray(local | ((launched > 0) & (parent.excess - launched < parent.slack)))


def _onset(level: Level, row: int, at: int, direction: int) -> int:
    """The buckets just before a flag belong to it if they were suspicious, and at least half as far off."""
    scores, misses = direction * level.judged.score[row], np.abs(level.actual[row] - level.judged.expected[row])
    first = level.outages.get((row, at), at)
    while first > 0 and LEANING <= scores[first - 1] < 1 and misses[first - 1] >= misses[at] / 2:
        first -= 1
    return first


def _stirring(watch: Watch, level: Level, row: int, at: int, direction: int) -> datetime:
    first = max(at - PATIENCE[watch.grid.grain] // 2, 0)
    return watch.edge(first + int(np.argmax(direction * level.judged.score[row, first : at + 1] >= STIRRED)))


def _passing(
    watch: Watch, level: Level, row: int, at: int, direction: int
) -> tuple[datetime | None, Ending, datetime | None]:
    """An empty night shows nothing either way, and a value that is still nearer the anomaly shows it going on."""
    judged, grain, calm, lasted = level.judged, watch.grid.grain, 0, None
    actual, expected = level.actual[row], judged.expected[row]
    bounds = (judged.high if direction > 0 else judged.low)[row]
    sizes, reach = _exposure(level, row, at, direction, watch.aim.scales)
    # Once the expectation has given way to the anomaly, only earlier weeks can show that it has gone.
    accepted = np.logical_or.accumulate(judged.adapted[row] & (np.arange(len(actual)) >= at))
    following = at + 1 + np.flatnonzero(~watch.resting[at + 1 :])[: PATIENCE[grain]]
    for waited, later in enumerate(following.tolist(), 1):
        score = direction * judged.score[row, later]
        if not np.isnan(score) and watch.aim.monitor.fixed:
            calm += 1
        elif not np.isnan(score):
            normal = level.usual[row] if accepted[later] else expected
            going_on = abs(actual[at] - normal[at]) * reach[later]
            visible = going_on >= 0.6 * abs(bounds[later] - expected[later]) or sizes[later] >= sizes[at] / 2
            if visible and going_on:
                calm = calm + 1 if direction * (actual[later] - normal[later]) < going_on / 2 else 0
                lasted = watch.edge(later + 1) if accepted[later] and not calm else lasted
        # A later flag has a signal of its own, which takes over.
        if score >= 1 or calm >= CALM[grain] or waited == PATIENCE[grain]:
            gone = (row, at) in level.outages and not actual[at : later + 1].any()
            ending: Ending = "back" if score >= 1 or calm else "new_normal" if accepted[later] else "faded"
            return watch.edge(later + 1), "new_normal" if gone else ending, lasted
    return None, "back", lasted


def _exposure(level: Level, row: int, at: int, direction: int, scales: bool) -> tuple[Floats, Floats]:
    """Each bucket's size, and how much of the miss in bucket `at` it would have if the fault went on."""
    expected, usual = np.abs(level.judged.expected[row]), level.usual_volume[row]
    if scales and direction < 0 and expected[at] > 0:
        return expected, expected / expected[at]
    if scales and direction > 0 and usual.max() >= BUSY:  # No flights are cancelled at night, even in a storm.
        return usual, np.minimum(usual / max(usual[at], 1), 1)
    return expected if scales else level.volume[row], np.ones_like(expected)

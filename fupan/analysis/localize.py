"""Find the segments in which a metric left its expected value."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd

from fupan.analysis.localize_cells import group, read_cells

Kind = Literal["volume", "rate", "mix", "new", "gone"]


@dataclass(frozen=True)
class Cause:
    """A segment whose cells moved together."""

    segment: dict[str, list[Any]]  # the cross product of these values; empty when the change is broad-based
    contribution: float  # in the metric's units; a cell counts for one cause only
    amplification: float | None  # actual over expected, where that is positive
    kind: Kind
    score: float  # log-likelihood gained, less the price of the search


def localize(
    frame: pd.DataFrame,
    dimensions: Sequence[str],
    actual: str | Sequence[str] = "actual",
    expected: str | Sequence[str] = "expected",
    *,
    ordered: str | None = None,
    unnamed: Mapping[str, Collection[Hashable]] | None = None,
) -> list[Cause]:
    """The causes of the gap between actual and expected, strongest first; none when the gap is noise.

    For a ratio, `actual` and `expected` are each a (numerator, denominator) pair of columns. The values of the
    `ordered` dimension, such as time, are named only as one unbroken stretch. The values that `unnamed` lists under
    a dimension, such as an "other" bucket, count as data and are never named.
    """
    cells = read_cells(frame, dimensions, actual, expected, ordered, unnamed or {})
    now, before = cells.actual[0], cells.expected[0]
    shares = now - before
    if not len(now):
        return []
    if cells.is_ratio:
        rate = before.sum() / cells.expected[1].sum()
        shares = (now - rate * cells.actual[1]) / cells.actual[1].sum()
        shares -= (before - rate * cells.expected[1]) / cells.expected[1].sum()
        before = cells.actual[1] * (before + rate) / (cells.expected[1] + 1)
    size = np.maximum(abs(now), abs(before))
    move = np.divide(now - before, size, out=np.zeros(len(now)), where=size > 0)
    weight = size / (1 + size * max(np.median(abs(move)) * 1.5, 0.02) ** 2)
    free = np.ones(len(now), bool)
    causes: list[Cause] = []
    for _ in range(5):
        best, inside, segment = 0.0, free, {}
        for chosen in (c for depth in range(4) for c in combinations(cells.dimensions, depth)):
            key, bound = group(chosen, len(now))
            total, pull = np.bincount(key, weight * free, bound), np.bincount(key, weight * move * free, bound)
            gain = np.divide(pull**2, 2 * total, out=np.zeros(bound), where=total > 0) - 2 * np.log(bound) - 8
            for dimension in chosen:
                gain[key[~dimension.nameable[dimension.codes]]] = 0
            if gain.max() > best:
                best, inside = float(gain.max()), (key == gain.argmax()) & free
                segment = {d.name: [d.values[d.codes[inside.argmax()]]] for d in chosen}
        if not best:
            break
        lift = float(now[inside].sum() / before[inside].sum()) if before[inside].sum() else 0.0
        kind: Kind = "rate" if cells.is_ratio else "volume"
        causes.append(Cause(segment, float(shares[inside].sum()), lift if lift > 0 else None, kind, best))
        free = free & ~inside
    return sorted(causes, key=lambda cause: -abs(cause.contribution))

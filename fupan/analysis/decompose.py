"""Splitting a change so that nothing is left over."""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb

import numpy as np

from fupan.analysis.panel import Floats


@dataclass(frozen=True)
class Split:
    """Each factor's contribution, and what one unit of change in that factor is worth."""

    contributions: Floats
    slopes: Floats


@dataclass(frozen=True)
class RatioSplit:
    rate: float
    """Segments' own rates moved."""
    mix: float
    """Volume moved between segments whose rates differ."""
    new: float
    gone: float


def split_sum(before: Floats, after: Floats, signs: Floats) -> Split:
    return Split(signs * (after - before), signs)


def split_product(function: Callable[[Floats], Floats], before: Floats, after: Floats) -> Split:
    """Shapley values (Shapley 1953): each factor's effect, averaged over every order in which they could have changed.

    Unlike logarithms they take zeros and negatives, and any `function` of one row of values per factor will do.
    """
    count = len(before)
    changed = (np.arange(2**count) >> np.arange(count)[:, None] & 1).astype(bool)
    values = np.where(changed, after[:, None], before[:, None])
    sizes = np.array([count * comb(count - 1, others) for others in range(count)])
    contributions, slopes = np.empty(count), np.empty(count)
    for factor in range(count):
        start = values[:, ~changed[factor]]
        weights = 1 / sizes[changed[:, ~changed[factor]].sum(axis=0)]
        step = after[factor] - before[factor]
        # A factor that stood still has a slope all the same, which offsetting changes within it need.
        probe = step if abs(step) > 1e-9 * abs(before[factor]) else 1e-6 * (abs(before[factor]) or 1)
        moved = start.copy()
        moved[factor] = after[factor] if probe == step else before[factor] + probe
        effect = weights @ (function(moved) - function(start))
        slopes[factor] = effect / probe
        contributions[factor] = effect if probe == step else slopes[factor] * step
    return Split(contributions, slopes)


def ratio_contributions(before: Floats, after: Floats, whole_before: Floats, whole_after: Floats) -> Floats:
    """Each segment's part in a ratio's change. Every argument is a numerator above a denominator.

    Segments are measured from the overall baseline rate, so more volume at an ordinary rate contributes nothing.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = whole_before[0] / whole_before[1]
        return np.asarray(
            (after[0] - rate * after[1]) / whole_after[1] - (before[0] - rate * before[1]) / whole_before[1]
        )


def split_ratio(before: Floats, after: Floats) -> RatioSplit:
    """Kitagawa's (1955) split, with terms for segments that enter or leave. One column per segment."""
    whole_before, whole_after = before.sum(axis=1), after.sum(axis=1)
    each = ratio_contributions(before, after, whole_before, whole_after)
    had, has = before[1] != 0, after[1] != 0
    both = had & has
    shift = after[1, both] / whole_after[1] - before[1, both] / whole_before[1]
    mean_rate = (before[0, both] / before[1, both] + after[0, both] / after[1, both]) / 2
    mix = float(shift @ (mean_rate - whole_before[0] / whole_before[1]))
    # A numerator without a denominator on either side, such as refunds where there are no orders, counts as rate.
    return RatioSplit(
        float(each[had == has].sum()) - mix, mix, float(each[has & ~had].sum()), float(each[had & ~has].sum())
    )

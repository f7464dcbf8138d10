"""Statistics that skip unknown values, several times as fast as NumPy's own on many short rows."""

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.floating]
"""Series by days by a day's buckets, or an array that broadcasts to that. Single precision, for speed."""

MAD_TO_DEVIATION = 1.4826


def quantile(values: Grid, share: float, axis: int) -> Grid:
    ordered, last = arrange(values, axis)
    place = np.float32(share) * last.astype(np.float32)
    below, above = (np.take_along_axis(ordered, end(place).astype(int), axis) for end in (np.floor, np.ceil))
    between: Grid = below + (above - below) * (place % 1)
    return between


def median(values: Grid, axis: int) -> Grid:
    return quantile(values, 0.5, axis)


def vote(values: Grid, chair: Grid, axis: int) -> Grid:
    """The median, with a casting vote for `chair`: of two earlier weeks, one with an incident, the calm one wins."""
    ordered, last = arrange(values, axis)
    below, above = (np.take_along_axis(ordered, place, axis) for place in (last // 2, (last + 1) // 2))
    return np.where(last > 0, np.clip(chair, below, above), chair)


def arrange(values: Grid, axis: int) -> tuple[Grid, NDArray[np.int16]]:
    """The values in order, and the place of the last known one."""
    known = (values == values).sum(axis, keepdims=True, dtype=np.int16)
    return np.sort(values, axis), np.maximum(known - 1, 0)


def mean(values: Grid, axis: int | tuple[int, ...]) -> Grid:
    known = values == values
    total: Grid = np.where(known, values, 0).sum(axis, keepdims=True)
    return total / known.sum(axis, keepdims=True, dtype=np.int16)


def typical(values: Grid) -> Grid:
    """The mean on a median day: blind to a few bad days, yet above zero where most hours are empty."""
    return median(mean(values, 2), 1)


def fill(values: Grid, unknown: Grid | float) -> Grid:
    return np.where(values == values, values, unknown)

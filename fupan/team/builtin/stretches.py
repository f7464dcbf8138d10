"""A stretch of time against like ones before it. This finds a change that is too mild for any one bucket to show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from fupan.analysis.panel import Floats
from fupan.inspection.grid import Grid
from fupan.inspection.monitors import Aim
from fupan.periods import DAY, Span
from fupan.semantic import terms
from fupan.semantic.algebra import evaluate
from fupan.semantic.compiler import Selection
from fupan.semantic.parts import row_count
from fupan.settings.fields import Segment, Value
from fupan.warehouse.door import Result, Warehouse

LIKE_STRETCHES, FEWEST_LIKE, NOISE_DAYS = 8, 3, 28
LEAST_GROWTH, LEAST_SPREAD, CHANCE = 0.05, 0.005, 0.005
SEGMENT_GROWTH, SEGMENT_SHARE, SEGMENT_ROWS = 0.2, 0.05, 20
WILD = 8
"""In median misses, which is over five standard deviations."""
MOST_DIMENSIONS, MOST_CELLS = 8, 20_000
WHEN, VALUE = "_when", "_value"


@dataclass(frozen=True)
class Reading:
    """Whatever is not known is NaN."""

    segment: Segment
    current: float
    usual: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @property
    def shifted(self) -> bool:
        return self.current < self.low or self.current > self.high


class Stretches:
    def __init__(self, warehouse: Warehouse, aim: Aim, grid: Grid, ordinary: NDArray[np.bool_], first: int, end: int):
        def earlier(days: Sequence[int]) -> dict[int, Span]:
            found = {back: grid.earlier(first, end, DAY * back) for back in days}
            return {
                back: grid.span(*each)
                for back, each in found.items()
                if each and each[0] < each[1] and ordinary[slice(*each)].all()
            }

        self.warehouse, self.aim, self.rows = warehouse, aim, row_count(aim.measure.tables[0])
        days = -(-(end - first) * grid.step // DAY)
        weekly, daily = (
            earlier([stride * back for back in range(1, LIKE_STRETCHES + 1)]) for stride in (7 * -(-days // 7), days)
        )
        like = weekly if len(weekly) >= min(FEWEST_LIKE, len(daily)) else daily
        # A few like stretches say little of the noise. The other weekdays, each against its own kind, say more.
        others = earlier([back for back in range(NOISE_DAYS) if back % 7]) if like is weekly and days == 1 else {}
        self.spans = {0: grid.span(first, end), **like, **others}
        self.kinds = np.array([-1, *[0] * len(like), *(back % 7 for back in others)])
        """0 for the like stretches, and another number for those of each other weekday."""

    def whole(self) -> Reading:
        [(values, rows)] = self._series(self.warehouse.cite(self._selection({})), [None]).values()
        return self._reading(self.aim.scope, values, rows, CHANCE, LEAST_GROWTH)

    def shifted_segment(self) -> Reading | None:
        """Of the large values of each dimension, the one furthest out. They share one chance of a false alarm."""
        if (self.kinds == 0).sum() < FEWEST_LIKE:
            return None
        large = []
        for name in self.warehouse.dictionary.dimensions(self.aim.measure)[:MOST_DIMENSIONS]:
            result = self.warehouse.fetch(self._selection({VALUE: terms.dimension(name)}), MOST_CELLS)
            series = {} if result.cut else self._series(result, [row[VALUE] for row in result.rows])
            usual = {value: rows[self.kinds == 0].mean() for value, (_, rows) in series.items()}
            for value, (values, rows) in series.items():
                # In a table of totals a value has few rows, and always as many.
                enough = usual[value] >= SEGMENT_ROWS or (self.aim.scales and np.ptp(rows[self.kinds == 0]) == 0)
                if enough and usual[value] >= SEGMENT_SHARE * sum(usual.values()):
                    large.append(({name: [value]}, (values, rows)))
        readings = (
            self._reading(self.aim.scope | segment, *each, CHANCE / len(large), SEGMENT_GROWTH)
            for segment, each in large
        )
        shifted = [each for each in readings if each.shifted]
        return max(shifted, key=lambda each: abs(each.current - each.usual) / (each.high - each.low), default=None)

    def _selection(self, keys: dict[str, terms.Term]) -> Selection:
        when = terms.labelled({str(back): terms.during([span]) for back, span in self.spans.items()})
        parts = self.aim.measure.parts | {self.rows.name: self.rows}
        scope = [terms.inside(self.aim.scope)]
        return Selection(parts.values(), sorted(self.spans.values()), {WHEN: when, **keys}, scope)

    def _series(self, result: Result, values: Sequence[Value]) -> dict[Value, tuple[Floats, Floats]]:
        """For each value, the metric and the rows in each stretch."""
        cells, measure, found = {(row.get(VALUE), row[WHEN]): row for row in result.rows}, self.aim.measure, {}
        for value in dict.fromkeys(values):
            rows = [cells.get((value, str(back)), {}) for back in self.spans]
            parts = {
                name: np.array([row.get(name, 0 if part.counts else None) for row in rows], float)
                for name, part in (measure.parts | {self.rows.name: self.rows}).items()
            }
            found[value] = np.asarray(evaluate(measure.tree, parts), float), parts[self.rows.name]
        return found

    def _reading(self, segment: Segment, values: Floats, rows: Floats, chance: float, growth: float) -> Reading:
        """Student's prediction interval, on square roots, which even out the noise of small and large amounts."""
        current, known = float(values[0]), np.isfinite(values)
        rooted = bool((values[known] >= 0).all())
        scaled = np.sqrt(np.where(known, values, 0)) if rooted else values
        known &= ~self._wild(scaled, known, self._counting_noise(rows[0]))
        like = values[known & (self.kinds == 0)]
        usual = float(like.mean()) if len(like) else np.nan
        if len(like) < FEWEST_LIKE:
            return Reading(segment, current, usual)
        groups = [scaled[known & (self.kinds == kind)] for kind in range(7)]
        freedom = sum(len(each) - 1 for each in groups if len(each))
        pooled = sum(each.var() * len(each) for each in groups if len(each)) / freedom
        centre, own = groups[0].mean(), groups[0].var(ddof=1)
        spread = max(max(pooled, (pooled + own) / 2) ** 0.5, LEAST_SPREAD * abs(centre), self._counting_noise(rows[0]))
        margin = stdtrit(freedom, 1 - chance / 2) * spread * (1 + 1 / len(like)) ** 0.5
        low, high = centre - margin, centre + margin
        low, high = (max(low, 0) ** 2, high**2) if rooted else (low, high)
        least = growth * abs(usual)
        return Reading(segment, current, usual, min(low, usual - least), max(high, usual + least))

    def _wild(self, scaled: Floats, known: NDArray[np.bool_], noise: float) -> NDArray[np.bool_]:
        """An earlier storm must not hide this one. It takes more than three of a kind to tell which is the odd one."""
        misses = np.full(len(scaled), np.nan)
        for kind in range(7):
            if (own := known & (self.kinds == kind)).sum() > FEWEST_LIKE:
                misses[own] = np.abs(scaled[own] - np.median(scaled[own]))
        if np.isnan(misses).all():
            return np.zeros_like(known)
        floor = max(noise, LEAST_SPREAD * float(np.abs(scaled[known]).mean()))
        return np.asarray(misses > WILD * max(float(np.nanmedian(misses)), floor))

    def _counting_noise(self, rows: float) -> float:
        """The root of a count varies by a half, whatever its size."""
        if self.aim.counts:
            return 0.5
        measure = self.aim.measure
        is_share = measure.shape == "ratio" and all(part.kind == "count" for part in measure.parts.values())
        return 0.5 / float(np.sqrt(max(rows, 1))) if is_share else 0

"""The cube: each metric's drivers by day and by every dimension, shared by the metrics of the same tables.

Where the finest grain would be too large, dimensions keep only the values that changed most or are largest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from math import ceil

import numpy as np
import pandas as pd

from fupan.analysis.panel import Floats, Ints, Panel, Timeline
from fupan.brief import Brief
from fupan.errors import Refusal
from fupan.investigation.coarse import PIECE, cells_per_day, choose_values
from fupan.investigation.comparison import Comparison
from fupan.investigation.encoding import Encoder, Kept
from fupan.investigation.reading import Reading, read_metrics
from fupan.segments import lies_within, may_overlap
from fupan.semantic import terms
from fupan.semantic.dictionary import Measure
from fupan.semantic.parts import Part
from fupan.settings.fields import Segment
from fupan.warehouse.door import DuplicatedKey, Warehouse

HISTORY_LADDER = (56, 28)
COARSE_SHARE = 3
"""A coarse cube takes a third of the budget: it only has to point the way for the queries that refine it."""


@dataclass(frozen=True)
class Cells:
    """Parts by cell and day, in long form."""

    frame: pd.DataFrame
    cell: Ints
    day: Ints
    values: dict[str, Floats]
    history: int
    """How many days before the period were read."""
    dimensions: list[str]
    """All that were asked for. A coarse cube may lack some."""
    coarse: bool
    readings: Sequence[Reading]
    screened: dict[str, int] = field(default_factory=dict)
    """For each dimension that kept only some values, how many they were picked from."""
    _refined: dict[str, "Cells"] = field(default_factory=dict)

    def within(self, comparison: Comparison, segment: Segment) -> "Cells":
        """The cube of one segment, in which far more values fit. One incident often shows in several metrics."""
        if repr(segment) not in self._refined:
            self._refined[repr(segment)] = fetch_cells(comparison, self.readings, segment)
        return self._refined[repr(segment)]

    def panel(self, reading: Reading, driver: int) -> Panel:
        numerator, *denominator = reading.drivers[driver].known(self.values)
        below = None if reading.drivers[driver].is_level else next(iter(denominator), None)
        return Panel(self.frame, self.cell, self.day, numerator, below, reading.row_counts(self.values))

    def timeline(self, comparison: Comparison) -> Timeline:
        whole = comparison.timeline
        return replace(
            whole, history=whole.history[whole.days[whole.history] >= whole.days[whole.period[0]] - self.history]
        )

    def lies_within(self, inner: Segment, outer: Segment) -> bool:
        """By name, or as the data shows it: a region lies within its cities."""
        return lies_within(inner, outer) or self.share_in(inner, outer) == 1

    def share_in(self, part: Segment, whole: Segment) -> float:
        """The share of the part's cells that lie in the whole. None of them, where the cube cannot tell."""
        if not may_overlap(part, whole) or not whole.keys() - part.keys() <= set(self.frame):
            return 0
        own = self.holding(part)
        return float(self.holding(whole)[own].mean()) if own.any() else 0

    def holding(self, segment: Segment) -> np.ndarray:
        """Which cells lie in the segment, as far as the cube has its dimensions."""
        inside = np.ones(len(self.frame), dtype=bool)
        for name in set(segment) & set(self.frame):
            inside &= self.frame[name].isin(segment[name]) | (self.frame[name].isna() & (None in segment[name]))
        return inside


@dataclass(frozen=True)
class Cube:
    """Metrics that cannot be computed, for want of data or of a sound join, are absent."""

    readings: dict[str, Reading]
    cells: dict[str, Cells]


def fetch_cube(warehouse: Warehouse, brief: Brief) -> Cube:
    cube = Cube({}, {})
    sharing: dict[frozenset[str], list[Measure]] = {}
    for measure in map(warehouse.dictionary.measure, brief.metrics):
        if _is_loaded(brief.of(measure.name), measure):
            sharing.setdefault(frozenset(measure.tables), []).append(measure)
    for measures in sharing.values():
        own = brief.of(measures[0].name)
        try:
            readings = read_metrics(warehouse, own, measures)
            readings = [reading for reading in readings if reading.row_counts(reading.totals.current)[0]]
            if readings:
                cells = fetch_cells(Comparison(warehouse, own, pools=False), readings, {})
                cube.readings.update({reading.measure.name: reading for reading in readings})
                cube.cells.update({reading.measure.name: cells for reading in readings})
        except DuplicatedKey:
            continue  # The data check names the key, and blocks the report.
    return Cube({name: cube.readings[name] for name in brief.metrics if name in cube.readings}, cube.cells)


def fetch_cells(comparison: Comparison, readings: Sequence[Reading], within: Segment) -> Cells:
    warehouse, measure = comparison.warehouse, readings[0].measure
    fixed = {name for name, values in (comparison.brief.scope | within).items() if len(values) == 1}
    dimensions = [name for name in warehouse.dictionary.dimensions(measure) if name not in fixed]
    parts = [_searchable(part) for reading in readings for part in reading.driving.values()]

    def fetch(history: int, kept: Kept, per_day: float = 0) -> Cells | None:
        keys = {"_day": comparison.day} | {
            name: terms.dimension(name) if values is None else terms.position(name, values)
            for name, values in kept.items()
        }
        encoder = Encoder(kept, (part.name for part in parts), comparison.days)
        for days in _pieces(_days(comparison, history), per_day):
            result = warehouse.fetch(comparison.select(parts, days, keys, [terms.inside(within)]))
            if result.cut or encoder.rows + len(result.table) > budget:
                return None
            encoder.add(result.table)
        coarse = list(kept) != dimensions or any(values is not None for values in kept.values())
        return Cells(*encoder.finish(), history, dimensions, coarse, readings)

    whole, budget = comparison.brief.windows.steps_before(comparison.days[0]), warehouse.limits.cells
    per_day = cells_per_day(comparison, readings[0], dimensions, within)
    for history in (whole, *HISTORY_LADDER):
        fits = per_day * len(_days(comparison, history)) <= budget
        if fits and (cells := fetch(history, dict.fromkeys(dimensions), per_day)):
            return cells
    room = budget // COARSE_SHARE // len(_days(comparison, HISTORY_LADDER[-1]))
    kept, sizes = choose_values(comparison, readings, dimensions, within, room)
    if cells := fetch(HISTORY_LADDER[-1], kept):
        return replace(cells, screened={name: sizes[name] for name, values in kept.items() if values})
    raise Refusal(f"the search needs more than {budget:,} cells. Shorten the period, or raise limits.cells.")


def _is_loaded(brief: Brief, measure: Measure) -> bool:
    started = all(brief.loadings[table].through > brief.windows.period.span[0] for table in measure.tables)
    return started and bool(brief.windows.baseline_days)


def _searchable(part: Part) -> Part:
    return replace(part, kind="shared") if part.kind == "distinct" else part


def _days(comparison: Comparison, history: int) -> list[date]:
    windows = comparison.brief.windows
    recent = [day for day in windows.history if windows.steps_before(day) <= history]
    return sorted({*windows.days, *windows.baseline_days, *recent})


def _pieces(days: list[date], per_day: float) -> list[list[date]]:
    step = ceil(len(days) / max(ceil(per_day * len(days) / PIECE), 1))
    return [days[first : first + step] for first in range(0, len(days), step)]

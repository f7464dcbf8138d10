"""A panel prepared for search: segments as sets of cells, and any grouping of the cells by day."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from fupan.analysis.panel import Flags, Floats, Ints, Panel, Timeline
from fupan.analysis.weekdays import divide

Segment = dict[str, tuple[int, ...]]
"""For each dimension, the codes of the values in the cross product."""

_SMALL_GROUPING = 5000


@dataclass(frozen=True)
class Dimension:
    codes: np.ndarray[Any, np.dtype[np.signedinteger[Any]]]
    """For each cell. Null is the last code."""
    categories: "pd.Index[Any]"
    unnamed: int | None

    @property
    def size(self) -> int:
        return len(self.categories) + 1

    def value(self, code: int) -> object:
        return self.categories[code : code + 1].tolist()[0] if code < len(self.categories) else None

    def code(self, value: Any) -> int:
        return len(self.categories) if pd.isna(value) else int(self.categories.get_indexer(pd.Index([value]))[0])


@dataclass(frozen=True)
class Table:
    """Groups by days. The exposure is a ratio's denominator, or a sum's rows."""

    amount: Floats
    exposure: Floats

    def __getitem__(self, groups: Ints | Flags | slice) -> "Table":
        return Table(self.amount[groups], self.exposure[groups])

    def __sub__(self, other: "Table") -> "Table":
        return Table(_subtract(self.amount, other.amount), _subtract(self.exposure, other.exposure))

    @classmethod
    def stack(cls, *tables: "Table") -> Self:
        return cls(np.vstack([table.amount for table in tables]), np.vstack([table.exposure for table in tables]))


@dataclass(frozen=True)
class Grouping:
    """The cells grouped by some dimensions."""

    group: Ints
    """For each cell."""
    example: Ints
    """One cell of each group."""

    def __len__(self) -> int:
        return len(self.example)

    def sum(self, by_cell: Floats | Flags) -> Floats:
        return np.bincount(self.group, by_cell, len(self)).astype(np.float64)


class Ledger:
    """Sums a panel in the ways a search asks for, and remembers the sums that it asks for again."""

    def __init__(self, panel: Panel, timeline: Timeline, dimensions: Mapping[str, Dimension]) -> None:
        self.panel, self.timeline, self.dimensions = panel, timeline, dimensions
        self.is_ratio = panel.denominator is not None
        self.exposure = panel.rows if panel.denominator is None else panel.denominator
        self.everywhere: Flags = np.ones(len(panel.cells), dtype=bool)
        self._starts = np.searchsorted(panel.cell, np.arange(len(panel.cells) + 1))
        self._parts = self._by_cell_and_day(panel.numerator), self._by_cell_and_day(self.exposure)
        self._groupings: dict[tuple[str, ...], Grouping] = {}
        self._tables: dict[tuple[str, ...], Table] = {}
        self._sides: dict[tuple[int, int, int], Table] = {}

    @cached_property
    def counts_events(self) -> bool:
        """Whether the amount is a number of the rows or trials that the exposure counts."""
        amount = self.panel.numerator
        within = bool(((amount >= 0) & (amount <= self.exposure)).all())
        return within and (self.is_ratio or bool((amount == np.rint(amount)).all()))

    @cached_property
    def rows_are_events(self) -> bool:
        """A table of totals has about the same number of rows for every cell and day."""
        panel = self.panel
        days_present = len(panel.cell) / np.count_nonzero(np.diff(self._starts))
        return bool(panel.rows.std() > 0.2 * panel.rows.mean() or days_present < 0.5 * self.timeline.is_open.sum())

    @cached_property
    def row_dispersion(self) -> float:
        """Variance over amount, if rows were independent events; zero where no single row can be seen."""
        if self.counts_events:
            return 1.0
        single = self.panel.rows == 1
        amount, exposure = self.panel.numerator[single], self.exposure[single]
        if not self.rows_are_events or len(amount) < 30:
            return 0.0
        usual = divide(amount.sum(), exposure.sum()) * exposure if self.is_ratio else 0
        return float(divide(np.square(amount - usual).sum(), np.abs(amount).sum()))

    @cached_property
    def total(self) -> Table:
        return self.tabulate(np.zeros(len(self.everywhere), dtype=np.intp), 1)

    @cached_property
    def size(self) -> Floats:
        """Each cell's mean daily amount in the history, whatever its sign."""
        return self.by_cell(np.abs(self.panel.numerator), self.in_history / max(len(self.timeline.history), 1))

    @cached_property
    def in_history(self) -> Flags:
        """For each day."""
        return np.isin(np.arange(len(self.timeline.days)), self.timeline.history)

    @cached_property
    def history(self) -> Table:
        """Each cell's sums over the history."""
        return Table(*(part @ self.in_history for part in self._parts))

    def set_aside(self, names: tuple[str, ...]) -> None:
        self.dimensions = {name: dimension for name, dimension in self.dimensions.items() if name not in names}

    def sides(self, stretch: slice) -> Table:
        """Cells by two columns: the stretch, and its baseline."""
        key = stretch.indices(len(self.timeline.period))
        if key not in self._sides:
            current = np.zeros(len(self.timeline.days))
            current[self.timeline.period[stretch]] = 1
            weights = np.column_stack([current, self.timeline.weights[stretch].sum(axis=0)])
            self._sides[key] = Table(*(part @ weights for part in self._parts))
        return self._sides[key]

    def cells_of(self, segment: Segment) -> Flags:
        inside = self.everywhere.copy()
        for name, codes in segment.items():
            chosen = np.zeros(self.dimensions[name].size, dtype=bool)
            chosen[list(codes)] = True
            inside &= chosen[self.dimensions[name].codes]
        return inside

    def segment_of(self, cell: int, names: tuple[str, ...]) -> Segment:
        return {name: (int(self.dimensions[name].codes[cell]),) for name in names}

    def nameable(self, cells: Ints, names: tuple[str, ...]) -> Flags:
        allowed = np.ones(len(cells), dtype=bool)
        for dimension in (self.dimensions[name] for name in names):
            if dimension.unnamed is not None:
                allowed &= dimension.codes[cells] != dimension.unnamed
        return allowed

    def describe(self, segment: Segment) -> dict[str, list[Any]]:
        return {
            name: [dimension.value(code) for code in sorted(segment[name])]
            for name, dimension in self.dimensions.items()
            if name in segment
        }

    def grouping(self, names: tuple[str, ...]) -> Grouping:
        names = tuple(sorted(names))
        if names not in self._groupings:
            if len(self._groupings) * len(self.everywhere) > 2e7:
                self._groupings.clear()
            group, count = np.zeros(len(self.everywhere), dtype=np.intp), 1
            for dimension in (self.dimensions[name] for name in names):
                group, count = _renumber(group * dimension.size + dimension.codes, count * dimension.size)
            example = np.empty(count, dtype=np.intp)
            example[group] = np.arange(len(group))
            self._groupings[names] = Grouping(group, example)
        return self._groupings[names]

    def by_day(self, cells: Flags) -> Table:
        if cells.all():
            return self.total
        # The smaller side is the quicker to sum.
        if cells.mean() > 0.5:
            return self.total - self.by_day(~cells)
        return self.tabulate(cells.astype(np.intp) - 1, 1)

    def groups_by_day(self, names: tuple[str, ...], groups: Ints, cells: Flags | None = None) -> Table:
        """The given groups of a grouping, over all cells or the given ones."""
        names = tuple(sorted(names))
        grouping = self.grouping(names)
        if len(grouping) > _SMALL_GROUPING or (cells is not None and cells.mean() <= 0.5):
            row = np.full(len(grouping), -1)
            row[groups] = np.arange(len(groups))
            return self.tabulate(np.where(True if cells is None else cells, row[grouping.group], -1), len(groups))
        if names not in self._tables:
            self._tables[names] = self._roll_up(names)
        table = self._tables[names][groups]
        return table if cells is None or cells.all() else table - self.groups_by_day(names, groups, ~cells)

    def _roll_up(self, names: tuple[str, ...]) -> Table:
        """A pass over the entries takes as long for several dimensions as for one, so it serves later groupings too."""
        finer = next((known for known in self._tables if set(names) <= set(known)), None)
        if finer is None:
            finer, room = names, len(self.panel.cell) / len(self.timeline.days) / 4
            for name in sorted(self.dimensions, key=lambda name: self.dimensions[name].size):
                if name not in finer and prod(self.dimensions[each].size - 1 for each in (*finer, name)) <= room:
                    finer = tuple(sorted((*finer, name)))
            self._tables[finer] = self.tabulate(self.grouping(finer).group, len(self.grouping(finer)))
        table, days = self._tables[finer], len(self.timeline.days)
        place = (self.grouping(names).group[self.grouping(finer).example, None] * days + np.arange(days)).ravel()
        sums = (np.bincount(place, part.ravel()).astype(np.float64) for part in (table.amount, table.exposure))
        return Table(*(part.reshape(-1, days) for part in sums))

    def tabulate(self, row: Ints, rows: int) -> Table:
        """Sum the cells into the rows they are given. A negative row leaves a cell out."""
        cells = np.flatnonzero(row >= 0)
        members = csr_array((np.ones(len(cells)), (row[cells], cells)), (rows, len(row)))
        return Table(*((members @ part).toarray() for part in self._parts))

    def by_cell(self, values: Floats, days: Floats | Flags) -> Floats:
        """The entries' values summed by cell, each weighted by its day."""
        return np.asarray(self._by_cell_and_day(values) @ days)

    def _by_cell_and_day(self, values: Floats) -> "csr_array[np.float64]":
        return csr_array((values, self.panel.day, self._starts), (len(self.everywhere), len(self.timeline.days)))


def read_dimensions(cells: pd.DataFrame, unnamed: Mapping[str, object]) -> dict[str, Dimension]:
    """The dimensions that have more than one value."""
    dimensions = {}
    for name in cells:
        column = pd.Categorical(cells[name])
        codes = np.where(column.codes < 0, np.int32(len(column.categories)), column.codes.astype(np.int32))
        codes = codes.astype(np.min_scalar_type(-len(column.categories) - 1))
        dimension = Dimension(codes, column.categories, None)
        if name in unnamed:
            dimension = Dimension(codes, column.categories, dimension.code(unnamed[str(name)]))
        if len(codes) and codes.min() < codes.max():
            dimensions[str(name)] = dimension
    return dimensions


def _renumber(keys: Ints, bound: int) -> tuple[Ints, int]:
    if bound > 4 * len(keys):
        group, seen = pd.factorize(keys)
        return group, len(seen)
    present = np.bincount(keys, minlength=bound) > 0
    return (np.cumsum(present) - 1)[keys], int(present.sum())


def _subtract(whole: Floats, part: Floats) -> Floats:
    # What rounding leaves of a sum that cancels must not pass for data.
    return np.where(np.abs(whole - part) > 1e-12 * np.abs(whole), whole - part, 0)

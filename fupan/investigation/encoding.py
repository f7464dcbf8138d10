"""A cube's rows as compact arrays, in an order of their own, since the warehouse's changes from run to run."""

from collections.abc import Iterable, Mapping
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fupan.analysis.panel import Floats, Ints
from fupan.settings.fields import Value
from fupan.warehouse.door import plain

OTHERS = "\0others"
"""Stands for the values of a dimension that were folded together."""
EPOCH = date(1970, 1, 1).toordinal()

Kept = Mapping[str, list[Value] | None]
"""The values that each dimension keeps. None keeps them all."""


class Encoder:
    """It takes the rows piece by piece, so that their texts are never all in memory."""

    def __init__(self, kept: Kept, parts: Iterable[str], days: Iterable[date]) -> None:
        self.rows = 0
        self._days = np.array([day.toordinal() for day in days])
        self._day: list[Ints] = []
        self._columns = {name: _Column(values) for name, values in kept.items()}
        self._amounts: dict[str, list[Floats]] = {name: [] for name in parts}

    def add(self, table: pa.Table) -> None:
        self.rows += len(table)
        self._day.append(np.searchsorted(self._days, table["_day"].cast(pa.int32()).to_numpy() + EPOCH))
        for name, column in self._columns.items():
            column.add(table[name])
        for name, pieces in self._amounts.items():
            pieces.append(table[name].cast(pa.float64(), safe=False).to_numpy())

    def finish(self) -> tuple[pd.DataFrame, Ints, Ints, dict[str, Floats]]:
        """The cells; and by cell and then day, each entry's cell, day and amounts."""
        columns = {name: self._columns.pop(name).finish() for name in list(self._columns)}
        key, day = _keys(columns.values(), self.rows), np.concatenate(self._day)
        order = np.argsort(key * len(self._days) + day)
        opens = np.diff(key[order], prepend=-1) != 0
        first = order[opens]
        frame = pd.DataFrame({name: values[first] for name, values in columns.items()}, index=range(len(first)))
        amounts = {name: np.concatenate(self._amounts.pop(name))[order] for name in list(self._amounts)}
        return frame, np.cumsum(opens) - 1, day[order], amounts


class _Column:
    def __init__(self, kept: list[Value] | None) -> None:
        self._kept = kept
        self._seen: dict[Value, int] = {}
        self._codes: list[NDArray[np.int32]] = []

    def add(self, column: pa.ChunkedArray) -> None:
        encoded = column.combine_chunks().dictionary_encode()
        found = [*map(plain, encoded.dictionary.to_pylist()), None]
        if self._kept is not None:
            found = [self._kept[place - 1] if isinstance(place, int) else OTHERS for place in found]
        recode = np.array([self._seen.setdefault(value, len(self._seen)) for value in found], np.int32)
        self._codes.append(recode[encoded.indices.cast(pa.int64()).fill_null(len(found) - 1).to_numpy()])

    def finish(self) -> pd.Categorical:
        present = (value for value in self._seen if value is not None)
        categories = sorted(present, key=lambda value: (isinstance(value, str), value))
        position: dict[Value, int] = {value: index for index, value in enumerate(categories)}
        recode = np.array([position.get(value, -1) for value in self._seen], np.int32)
        return pd.Categorical.from_codes(recode[np.concatenate(self._codes)], pd.Index(categories, dtype=object))


def _keys(columns: Iterable[pd.Categorical], rows: int) -> Ints:
    """A number for each combination of values, which sorts as they do."""
    key, bound = np.zeros(rows, dtype=np.intp), 1
    for values in columns:
        key *= len(values.categories) + 1
        key += values.codes
        key += 1
        if (bound := bound * (len(values.categories) + 1)) > 2**36:
            key, bound = pd.factorize(key, sort=True)[0], rows
    return key

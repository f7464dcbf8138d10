"""A result, and the few lines of it that a model is shown."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from decimal import Decimal
from math import isfinite
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from fupan.llm.wording import say
from fupan.wording import printable

LONGEST_CELL = 120
_ABOUT = b"fupan"


@dataclass(frozen=True)
class Table:
    id: str
    title: str
    """The call that gave it."""
    rows: pa.Table | Sequence[Mapping[str, Any]]
    labels: Sequence[str] = ()
    """The columns that name a row."""
    value: str | None = None
    """The column to total, and to rank movers by."""
    claims: str | None = None
    """The column with each row's claim id."""
    finding: str | None = None
    _: KW_ONLY
    additive: bool = True
    """Rates and distinct counts have no total."""
    total_claim: str | None = None

    def to_arrow(self) -> pa.Table:
        """The rows, with all the rest as their metadata."""
        rows = self.rows
        if not isinstance(rows, pa.Table):
            names = dict.fromkeys(name for row in rows for name in row)
            rows = pa.table({name: _column([row.get(name) for row in rows]) for name in names})
        about = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "rows"}
        return rows.replace_schema_metadata({_ABOUT: json.dumps(about | {"labels": list(self.labels)})})

    @classmethod
    def from_arrow(cls, rows: pa.Table) -> Self:
        return cls(rows=rows.replace_schema_metadata(), **json.loads(rows.schema.metadata[_ABOUT]))

    def heading(self) -> str:
        """The call, and what holds for all of its rows, however few of them are shown."""
        rows = self.to_arrow()
        facts = [say("result.rows", count=len(rows))]
        if self.value and len(rows):
            values = _numbers(rows[self.value])
            if self.additive and (total := pc.sum(values).as_py()) is not None:
                claim = f" ({self.total_claim})" if self.total_claim else ""
                facts.append(say("result.total", column=self.value, total=_cell(total)) + claim)
            if values.null_count:
                facts.append(say("result.missing", count=values.null_count))
        return printable(f"[{self.id}] {self.title}: {', '.join(facts)}")

    def preview(self, most_rows: int = 100) -> str:
        """The first rows as they are."""
        rows = self.to_arrow()
        lines = [self.heading()]
        if len(rows) > most_rows:
            lines.append(say("result.preview", shown=most_rows, count=len(rows)))
        if len(rows):
            lines += [_line(rows.column_names), *(_line(row.values()) for row in rows[:most_rows].to_pylist())]
        return "\n".join(lines)

    def movers(self, most: int) -> list[str]:
        """The rows of the largest values, up or down: their labels, value and claim id."""
        rows = self.to_arrow()
        if not self.value or not len(rows):
            return []
        sizes = pc.abs(_numbers(rows[self.value]))
        order = pc.array_sort_indices(sizes, order="descending")[: min(most, len(rows) - sizes.null_count)]
        columns = [*self.labels, self.value, *filter(None, [self.claims])]
        return [_line(row[name] for name in columns) for row in rows.take(order).to_pylist()]


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        # One column may hold the values of several dimensions.
        return pa.array([None if value is None else str(value) for value in values])


def _numbers(column: pa.ChunkedArray) -> pa.Array:
    values = column.combine_chunks().cast(pa.float64(), safe=False)
    return pc.if_else(pc.is_finite(values), values, None)


def _line(values: Any) -> str:
    return ",".join(map(_cell, values))


def _cell(value: Any) -> str:
    """As in JSON, so that no name can pass for another cell or row."""
    if isinstance(value, float | Decimal):
        number = float(value)
        return "null" if not isfinite(number) else f"{number:.0f}" if 1e6 <= abs(number) < 1e18 else f"{number:.7g}"
    if value is None or isinstance(value, int):
        return json.dumps(value)
    text = printable(str(value))
    return json.dumps(text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + say("cut"), ensure_ascii=False)

"""From `--where DIM=V,V` to values that exist in the data."""

import csv
from collections.abc import Iterable, Mapping, Sequence

from sqlglot import exp

from fupan.errors import InputError, suggest
from fupan.semantic.binding import Binding
from fupan.semantic.compiler import Selection
from fupan.semantic.dictionary import Measure
from fupan.semantic.parts import row_count
from fupan.semantic.terms import dimension
from fupan.settings.fields import Segment, Value
from fupan.warehouse.door import Warehouse
from fupan.warehouse.partitions import near_then_far, recent
from fupan.warehouse.probes import require_dimension, type_of

MOST_SUGGESTED = 20_000


def parse_filters(filters: Iterable[str]) -> Segment:
    """Values are separated as in CSV, so quotes keep a comma. An empty value means null."""
    segment: Segment = {}
    for text in filters:
        name, equals, values = text.partition("=")
        if not equals or not name.strip():
            raise InputError(f'filter "{text}" is not understood. Write DIMENSION=VALUE or DIMENSION=VALUE,VALUE.')
        try:
            fields = next(csv.reader([values], skipinitialspace=True, strict=True)) or [""]
        except csv.Error:
            fields = [values]
        segment.setdefault(name.strip(), []).extend(field or None for field in fields)
    return segment


def resolve_segment(
    warehouse: Warehouse, measures: Sequence[Measure], written: Mapping[str, Sequence[Value]]
) -> Segment:
    """The values in the data's own types. One that no row has is a mistake, and would give a quiet zero."""
    tables = dict.fromkeys(table for measure in measures for table in measure.tables)
    segment: Segment = {}
    for name, values in written.items():
        for measure in measures:
            require_dimension(warehouse, measure, name)
        segment[name] = list(dict.fromkeys(_find(warehouse, list(tables), name, value) for value in values))
    return segment


def _find(warehouse: Warehouse, tables: list[str], name: str, value: Value) -> Value:
    if value is None:
        return None
    text = str(value).lower() if isinstance(value, bool) else str(value)
    for table in map(warehouse.table, tables):
        subject = table.dimension(name)
        kind = type_of(warehouse, table, subject)
        wanted = exp.TryCast(this=exp.Literal.string(text), to=exp.DataType.build(kind, dialect="duckdb"))
        rounded = "INT" in kind and not text.strip().lstrip("+-").isdigit()  # DuckDB casts '1.6' to 2.
        query = table.select(subject.as_("value")).where(subject.eq(wanted)).limit(1)
        for among in near_then_far(table):
            if (found := warehouse.run(query.where(among)).rows) and not rounded:
                return found[0]["value"]
    raise InputError(
        f'no row has {name} = "{text}". {suggest(text, _values(warehouse, warehouse.table(tables[0]), name))}'
    )


def _values(warehouse: Warehouse, table: Binding, name: str) -> list[str]:
    selection = Selection([row_count(table.table)], None, {name: dimension(name)}, [recent])
    return sorted(str(row[name]) for row in warehouse.fetch(selection, MOST_SUGGESTED).rows if row[name] is not None)

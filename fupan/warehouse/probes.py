"""Small queries that ask whether the data is what the dictionary says it is."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlglot import exp

from fupan.errors import InputError
from fupan.periods import Period, Span
from fupan.semantic.binding import Binding, Clock
from fupan.semantic.compiler import Selection, compile_parts
from fupan.semantic.dictionary import Measure
from fupan.semantic.expressions import DIALECT
from fupan.semantic.parts import Part
from fupan.semantic.terms import during, in_partitions
from fupan.warehouse.files.spellings import ISO_TIME
from fupan.warehouse.partitions import recent

if TYPE_CHECKING:
    from fupan.warehouse.door import Result, Warehouse

_LOCAL_TIME = "[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?)?"
"""The text that every warehouse reads alike."""
NUMERIC = re.compile(r'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE|FLOAT|DECIMAL.*|BOOLEAN|"?NULL"?')


def clock_of(warehouse: "Warehouse", name: str) -> Clock:
    table = warehouse.table(name)
    with warehouse.dictionary.blaming(("tables", name, "time"), f"the time of table {name}"):
        kind = type_of(warehouse, table, time := table.stated_time)
        if kind.startswith(("TIMESTAMP", "DATE")):
            return "zoned" if "ZONE" in kind else "local"
        text, remote = exp.cast(time, "varchar"), warehouse.engine.is_remote(name)
        readable = exp.func("regexp_full_match", text, exp.Literal.string(_LOCAL_TIME if remote else ISO_TIME))
        exists = exp.not_(exp.TryCast(this=text.copy(), to=exp.DataType.build("timestamptz")).is_(exp.null()))
        if (
            odd := _example(warehouse, table, text, exp.not_(exp.and_(readable, exp.true() if remote else exists)))
        ) is not None:
            raise InputError(
                f'"{odd}" is not a time such as 2026-03-02 18:30. Remove title and total rows, or say how to read it: '
                "`time: \"strptime(COLUMN::varchar, '%d/%m/%Y')\"` ('%Y%m%d' for 20260302), or `to_timestamp(COLUMN)` "
                "for epoch seconds."
            )
    return "local text" if remote else "text"


def type_of(warehouse: "Warehouse", table: Binding, value: exp.Expr) -> str:
    [kind] = warehouse.engine.describe(table.select(value.copy())).values()
    return kind


def require_computable(warehouse: "Warehouse", measure: Measure) -> None:
    """Fail now, at the metric's line, on what would fail or mislead in the middle of a run."""
    for part in measure.parts.values():
        warehouse.once(_require_part, part)


def _require_part(warehouse: "Warehouse", part: Part) -> None:
    with warehouse.dictionary.blaming(part.place, f"metric {part.place[1]}"):
        table = warehouse.table(part.table)
        if part.argument and part.kind not in ("count", "distinct"):
            require_numeric(warehouse, table, table.operand(part, part.argument), part.argument.sql(DIALECT))
        warehouse.engine.describe(compile_parts(warehouse.dictionary, warehouse.catalog, Selection([part], None)).tree)


def are_computable(warehouse: "Warehouse", name: str, measures: Sequence[Measure]) -> bool:
    """Whether `require_computable` would pass each of these metrics of one table, which is bound only twice."""
    parts = list({part.name: part for measure in measures for part in measure.parts.values()}.values())
    try:
        table = warehouse.table(name)
        numbers = [
            table.operand(part, part.argument).as_(f"v{index}")
            for index, part in enumerate(parts)
            if part.argument and part.kind not in ("count", "distinct")
        ]
        kinds = warehouse.engine.describe(table.select(*numbers)).values() if numbers else []
        warehouse.engine.describe(compile_parts(warehouse.dictionary, warehouse.catalog, Selection(parts, None)).tree)
    except InputError:
        return False
    return all(map(NUMERIC.fullmatch, kinds))


def require_dimension(warehouse: "Warehouse", measure: Measure, name: str) -> None:
    warehouse.dictionary.require_dimension(measure, name)
    for table in measure.tables:
        warehouse.once(_require_bound, table, name)


def _require_bound(warehouse: "Warehouse", name: str, dimension: str) -> None:
    table, [route] = warehouse.table(name), warehouse.dictionary.reachable(name)[dimension]
    with warehouse.dictionary.blaming(("tables", route.table, "dimensions"), f"dimension {dimension}"):
        type_of(warehouse, table, table.dimension(dimension))


def duplicated_keys(
    warehouse: "Warehouse", name: str, spans: Sequence[Span] | None = None, partitions: Period | None = None
) -> "Result":
    """The most repeated keys with their row counts. A null matches nothing in a join, so it repeats nothing."""
    table = warehouse.table(name)
    keys = {key: table.written(key, ("tables", name, "key")) for key in warehouse.dictionary.tables[name].key}
    conditions: list[exp.Expr] = [exp.not_(key.is_(exp.null())) for key in keys.values()]
    joins = (
        join.table or alias for other in warehouse.dictionary.tables.values() for alias, join in other.joins.items()
    )
    if spans is not None:
        conditions += [in_partitions(spans)(table), during(spans)(table)]
    elif partitions:
        conditions.append(table.partitioned(partitions.first, partitions.last))
    elif table.partition and name not in joins:  # A join may read every partition of the table that it leads to.
        conditions.append(recent(table))
    rows = exp.Count(this=exp.Star())
    select = table.select(*(key.as_(label, quoted=True) for label, key in keys.items()), rows.as_("_rows"))
    repeated = select.where(*conditions).group_by(*keys.values()).having(rows > 1)
    return warehouse.run(repeated.order_by("_rows DESC", *keys.values()).limit(20), cited=True)


def require_numeric(warehouse: "Warehouse", table: Binding, value: exp.Expr, written: str) -> None:
    if NUMERIC.fullmatch(kind := type_of(warehouse, table, value)):
        return
    if kind != "VARCHAR":
        raise InputError(f"{written} is {kind}, and numbers are needed. Convert it, with epoch() if it is a time.")
    unreadable = exp.TryCast(this=value.copy(), to=exp.DataType.build("double")).is_(exp.null())
    odd = _example(warehouse, table, value, unreadable) or _example(warehouse, table, value, exp.true())
    raise InputError(
        f'{written} holds text, such as "{odd}", and not plain numbers. Save them without signs, separators or leading '
        f"zeros, or convert them: replace({written}, ',', '')::double."
    )


def _example(warehouse: "Warehouse", table: Binding, value: exp.Expr, condition: exp.Expr) -> object:
    query = table.select(value.as_("value")).where(exp.not_(value.is_(exp.null())), condition, recent(table)).limit(1)
    return next((row["value"] for row in warehouse.run(query).rows), None)

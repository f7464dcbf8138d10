"""Which partitions a table has, for the queries that no period bounds."""

import re
from datetime import date, datetime
from typing import TYPE_CHECKING

from sqlglot import exp

from fupan.errors import InputError
from fupan.periods import DAY
from fupan.semantic.binding import Binding, Partitions

if TYPE_CHECKING:
    from fupan.warehouse.door import Warehouse

RECENT_DAYS = 92
"""Values are looked for in the last partitions."""


def partitions_of(warehouse: "Warehouse", name: str) -> Partitions:
    table = warehouse.table(name)
    with warehouse.dictionary.blaming(("tables", name), f"the partition of table {name}"):
        first, last = _ends(warehouse, table, exp.true())
        if last is None:
            assert table.partition
            anything = warehouse.run(table.select(table.partition).limit(1)).table
            first = last = anything[0][0].as_py() if len(anything) else date.today()
        return Partitions("%Y-%m-%d" if str(last)[4:5] == "-" else "%Y%m%d", _day(first), _day(last))


def recent(table: Binding) -> exp.Expr:
    if not table.partition:
        return exp.true()
    return table.partitioned(table.catalog.partitions(table.table).last - RECENT_DAYS * DAY, None)


def near_then_far(table: Binding) -> list[exp.Expr]:
    """Where to look for one value, which the last partitions nearly always have."""
    if not table.partition:
        return [exp.true()]
    known = table.catalog.partitions(table.table)
    return [recent(table), table.partitioned(known.first, known.last - RECENT_DAYS * DAY)]


def at_the_ends(warehouse: "Warehouse", table: Binding, since: datetime | None, before: datetime | None) -> exp.Expr:
    """The partitions that hold the first and the last row between two times."""
    if not table.partition:
        return exp.true()
    known, start, end = table.catalog.partitions(table.table), since and since.date(), before and before.date()
    first, last = known.first, known.last
    if (start and start + 2 * DAY > first) or (end and end - 2 * DAY < last):
        # Only well inside the range are all of a partition's rows sure to be in it.
        low, high = _ends(warehouse, table, table.partitioned(start and start + 3 * DAY, end and end - 3 * DAY))
        if low is None or high is None:
            return table.partitioned(start, end)
        first, last = _day(low), _day(high)
    return exp.or_(table.partitioned(start, first + DAY), table.partitioned(last - DAY, end))


def _ends(warehouse: "Warehouse", table: Binding, among: exp.Expr) -> list[object]:
    partition = table.partition
    assert partition
    if table.type_of(partition) == "VARCHAR":  # Hive files rows without a value under __HIVE_DEFAULT_PARTITION__.
        among = exp.and_(among, partition >= exp.convert("1"), partition < exp.convert("3"))
    query = table.select(exp.Min(this=partition).as_("first"), exp.Max(this=partition.copy()).as_("last"))
    return list(warehouse.run(query.where(among)).rows[0].values())


def _day(value: object) -> date:
    pattern = r"\d{8}" if isinstance(value, int) else r"(\d{8}|\d{4}-\d\d-\d\d).*"
    try:
        return date.fromisoformat(found[found.lastindex or 0] if (found := re.fullmatch(pattern, str(value))) else "")
    except ValueError:
        raise InputError(
            f'"{value}" is not a day such as 2026-03-02 or 20260302. Name a column of days, or leave `partition` out.'
        ) from None

"""A caller's rows and columns, applied to a query on its way through the door."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from sqlglot import exp

from fupan.errors import Refusal, suggest
from fupan.semantic.expressions import column
from fupan.semantic.restriction import hidden_columns, row_limits
from fupan.semantic.terms import inside
from fupan.settings.roles import Role
from fupan.warehouse.ctes import name_apart

if TYPE_CHECKING:
    from fupan.warehouse.door import Warehouse


def permitted(warehouse: "Warehouse", query: exp.Query, masked: Collection[str] | None = None) -> exp.Query:
    """Every table gives way to the part of it that the role may see, so nothing around it can reach the rest.

    `masked` are the columns, in lower case, of SQL that fupan did not write. An engine may test its conditions before
    the role's, and one that fails on a chosen value would tell of a hidden row. So in such rows they read as null.
    """
    caller = warehouse.workspace.caller
    if caller.sees_all or caller.access is None:  # A caller who sees nothing cannot open a warehouse.
        return query
    tables = {name.casefold(): name for name in warehouse.dictionary.tables}
    query = query.copy()
    ctes = name_apart(query, tables)
    for node in list(query.find_all(exp.Table)):
        if node.name in ctes or is_series(node):
            continue
        if node.db or node.name.casefold() not in tables:
            raise Refusal(f"the role {caller.role} may read only the workspace's tables that are open to it.")
        _limit(warehouse, caller.access, node, tables[node.name.casefold()], (), masked)
    return query


def open_columns(warehouse: "Warehouse", table: str) -> dict[str, str]:
    """Each with its type. The catalog itself knows nothing of roles."""
    role = warehouse.workspace.caller.access
    hidden = hidden_columns(role, table) if role else set()
    return {name: kind for name, kind in warehouse.catalog.columns(table).items() if name.casefold() not in hidden}


def is_series(table: exp.Table) -> bool:
    return isinstance(table.this, exp.GenerateSeries)


def _limit(
    warehouse: "Warehouse",
    role: Role,
    node: exp.Table,
    name: str,
    within: tuple[str, ...],
    masked: Collection[str] | None = None,
) -> None:
    table, rows = warehouse.table(name), row_limits(warehouse.dictionary, role, name)
    hidden, columns = hidden_columns(role, name), warehouse.catalog.columns(name)
    # The column that was meant would be left open.
    for missing in sorted(hidden - {each.casefold() for each in columns}):
        raise Refusal(f'a role hides column "{missing}" of table {name}, which it lacks. {suggest(missing, columns)}')
    if not (rows or hidden):
        return
    condition = inside(rows)(table)
    shown = [column(each, name) for each in columns if each.casefold() not in hidden]
    values: list[exp.Expr] = [*shown]
    if rows and masked is not None:
        # A masked partition column would have the engine read every partition.
        values = [
            each if each == table.partition else exp.case().when(condition, each).as_(each.name, quoted=True)
            for each in [each for each in shown if each.name.casefold() in masked] or shown[:1]
        ]
    select = table.select(*values).where(condition)
    warehouse.require_unique(frozenset(route.table for route in table.joined.values()))
    # A lookup file that is joined to a warehouse's table is written into the SQL, which the report shows.
    for joined in [join.this for join in select.args.get("joins", [])]:
        if joined.name not in (*within, name):
            _limit(warehouse, role, joined, joined.name, (*within, name))
    node.replace(select.subquery(exp.to_identifier(node.alias_or_name, quoted=True), copy=False))

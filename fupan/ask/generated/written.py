"""SQL that a model or a person wrote, on its way through the guard."""

from datetime import date, datetime
from typing import cast

from sqlglot import exp

from fupan.ask.generated.candidates import Found
from fupan.onboarding.names import IDENTIFIER
from fupan.semantic.expressions import DIALECT, parse_query
from fupan.warehouse.door import Result, Warehouse
from fupan.warehouse.guard import run_guarded


def parse_written(sql: str) -> exp.Query:
    """Comments go, since they are a model's own words and may hold its figures."""
    tree = parse_query(sql)
    for node in tree.walk():
        node.comments = None
    return tree


def on_day(warehouse: Warehouse, tree: exp.Query, today: date) -> exp.Query:
    """The engine's clock knows nothing of `--today`."""

    def fixed(node: exp.Expr) -> exp.Expr:
        named = isinstance(node, exp.Anonymous) and node.name.lower() in ("now", "today")
        clock = named or isinstance(node, exp.CurrentDate | exp.CurrentTimestamp)
        return exp.cast(exp.Literal.string(today), "date") if clock else node

    if today == datetime.now(warehouse.workspace.settings.zone).date():
        return tree
    return cast(exp.Query, tree.transform(fixed))


def run_written(warehouse: Warehouse, tree: exp.Query, today: date) -> Found:
    result = run_guarded(warehouse, on_day(warehouse, tree, today).sql(DIALECT))
    return Found(
        typed=False,
        columns=result.table.column_names,
        rows=result.rows,
        keys=_keys(tree, result),
        sql=result.sql,
        written=tree.sql(DIALECT, pretty=True),
        cut=result.cut,
    )


def _keys(tree: exp.Query, result: Result) -> list[str]:
    """A number names a row too, where it is grouped by or is an identifier."""
    grouped, aggregated = set[str](), set[str]()
    for select in tree.find_all(exp.Select):
        for each in select.selects:
            if each.find(exp.AggFunc, exp.Window):
                aggregated.add(each.alias_or_name)
            elif select.args.get("group"):
                grouped.add(each.alias_or_name)

    def names_a_row(name: str) -> bool:
        numeric = all(type(row[name]) in (int, float, type(None)) for row in result.rows)
        return not numeric or (name not in aggregated and (name in grouped or IDENTIFIER(name)))

    return list(filter(names_a_row, result.table.column_names))

"""Standard SQL lets a query show any column of a table whose key it groups by. DuckDB wants each one listed."""

from sqlglot import exp

from fupan.ask.generated.schema import Schema

Place = tuple[str, str]
"""A table's alias and a column, case-folded."""


def with_whole_groups(schema: Schema, tree: exp.Query) -> exp.Query:
    """The groups stay the same, since the key determines what is added."""
    tree = tree.copy()
    for select in list(tree.find_all(exp.Select)):
        if (group := select.args.get("group")) and group.expressions:
            for node in _determined(schema, select):
                group.append("expressions", node.copy())
    return tree


def _determined(schema: Schema, select: exp.Select) -> list[exp.Column]:
    known = {name.casefold(): name for name in schema.tables}
    sources = [node for node in select.find_all(exp.Table) if node.parent_select is select]
    tables = {node.alias_or_name.casefold(): known[name] for node in sources if (name := node.name.casefold()) in known}

    def place(node: exp.Expr) -> Place | None:
        if not isinstance(node, exp.Column):
            return None
        name, aliases = node.name.casefold(), [node.table.casefold()] if node.table else list(tables)
        owners = [
            each for each in aliases if each in tables and name in map(str.casefold, schema.columns[tables[each]])
        ]
        return (owners[0], name) if len(owners) == 1 else None

    listed = set(filter(None, map(place, select.args["group"].expressions)))
    fixed = set(listed)
    for join in select.args.get("joins", []):
        if not join.side and (on := join.args.get("on")):
            for test in on.flatten() if isinstance(on, exp.And) else [on]:
                if isinstance(test, exp.EQ) and (sides := {place(test.left), place(test.right)}) & listed:
                    fixed |= set(filter(None, sides))
    keys = {alias: {(alias, name.casefold()) for name in schema.tables[table].key} for alias, table in tables.items()}
    shown = {own: each.unalias() for each in select.selects if (own := place(each.unalias())) and own not in listed}
    return [
        node
        for (alias, _), node in shown.items()
        if keys[alias] and keys[alias] <= fixed and isinstance(node, exp.Column)
    ]

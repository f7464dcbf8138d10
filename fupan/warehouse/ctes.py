"""Which names in a query mean a WITH clause, and which a table."""

import re
from collections.abc import Iterable
from itertools import count

from sqlglot import exp


def name_apart(query: exp.Query, tables: Iterable[str]) -> dict[str, exp.CTE]:
    """Give each CTE, in place, a name that no other CTE, table, file or built-in view has.

    From then on a name alone tells what is read, and no engine's idea of scope can turn a CTE into a table.
    """
    meant = [(table, _definition(table)) for table in query.find_all(exp.Table)]
    taken = {*map(str.casefold, tables), *(table.name.casefold() for table, cte in meant if cte is None)}
    named: dict[str, exp.CTE] = {}
    for cte in query.find_all(exp.CTE):
        stem = re.sub(r"_\d+$", "", re.sub(r"\W", "_", cte.alias.casefold()))
        name = next(name for n in count(1) if (name := f"{stem}_{n}") not in taken and name not in named)
        cte.args["alias"].set("this", exp.to_identifier(name))
        named[name] = cte
    for table, found in meant:
        if found:
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
            table.set("this", exp.to_identifier(found.alias))
    return named


def _definition(table: exp.Table) -> exp.CTE | None:
    if table.db or not isinstance(table.this, exp.Identifier):
        return None
    way: list[exp.Expr] = [table]
    while parent := way[-1].parent:
        visible = clause.expressions if (clause := parent.args.get("with_")) else []
        if clause and way[-1] is clause:
            own = way[-2]
            recurses = clause.args.get("recursive") and any(
                step.arg_key == "expression" and step.parent is own.this.unnest() for step in way
            )
            visible = visible[: (own.index or 0) + bool(recurses)]
        for cte in reversed(visible):
            if isinstance(cte, exp.CTE) and cte.alias.casefold() == table.name.casefold():
                return cte
        way.append(parent)
    return None

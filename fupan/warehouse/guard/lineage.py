"""Where the values of a qualified query come from, through its CTEs and subqueries."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.optimizer.scope import find_all_in_scope

from fupan.semantic.expressions import DIALECT
from fupan.warehouse.door import Warehouse

_GATHERS = {"fsum", "favg", "mean", "mad", "product", "geomean", "wavg", "weighted_avg", "entropy", "sem", "histogram"}
"""Aggregates that sqlglot does not know."""


@dataclass(frozen=True, order=True)
class Origin:
    """A column of a table, or an expression over its columns."""

    table: str
    sql: str


class Lineage:
    def __init__(self, warehouse: Warehouse, query: exp.Query) -> None:
        self.warehouse, self.query = warehouse, query
        self._ctes = {cte.alias: cte for cte in query.find_all(exp.CTE)}
        self._tables = {name.casefold(): name for name in warehouse.dictionary.tables}
        self._origins: dict[tuple[int, bool], frozenset[Origin | None]] = {}

    @property
    def tables(self) -> list[str]:
        return sorted(set(filter(None, map(self.table, self.query.find_all(exp.Table)))))

    def table(self, source: exp.Expr | None) -> str | None:
        """The workspace's table, if the source is one."""
        return self._tables.get(source.name.casefold()) if isinstance(source, exp.Table) else None

    def body(self, source: exp.Expr | None) -> exp.Query | None:
        """The query, if the source is a CTE or a subquery."""
        if isinstance(source, exp.Table) and source.name in self._ctes:
            source = self._ctes[source.name]
        while isinstance(source, exp.CTE | exp.Lateral | exp.Subquery):
            source = source.this
        return source if isinstance(source, exp.Query) else None

    def source(self, column: exp.Column) -> exp.Expr | None:
        node: exp.Expr = column
        while select := node.find_ancestor(exp.Select):
            if column.table in (known := sources(select)):
                return known[column.table]
            node = select
        return None

    def columns(self, source: exp.Expr) -> list[str]:
        if table := self.table(source):
            return [name.lower() for name in self.warehouse.catalog.columns(table)]
        cte = self._ctes.get(source.name) if isinstance(source, exp.Table) else None
        renamed = source.alias_column_names or (cte.alias_column_names if cte else [])
        return [*renamed, *(body.named_selects[len(renamed) :] if (body := self.body(source)) else [])]

    def definitions(self, column: exp.Column) -> list[exp.Expr]:
        """What a CTE or a subquery selects as the column, in each branch of a set operation."""
        source = self.source(column)
        if source is None or not (body := self.body(source)) or column.name not in (names := self.columns(source)):
            return []
        position = names.index(column.name)
        return [each.selects[position].unalias() for each in branches(body) if position < len(each.selects)]

    def copied(self, value: exp.Expr) -> frozenset[Origin | None]:
        """What the value repeats unchanged. None stands for anything else."""
        return self._traced(value, exact=True)

    def ingredients(self, value: exp.Expr) -> frozenset[Origin]:
        """The tables' columns that the value is computed from."""
        return frozenset(filter(None, self._traced(value, exact=False)))

    def _traced(self, value: exp.Expr, *, exact: bool) -> frozenset[Origin | None]:
        if (key := (id(value), exact)) not in self._origins:
            self._origins[key] = frozenset()  # For a CTE that reads itself.
            self._origins[key] = frozenset(self._trace(value, exact=exact))
        return self._origins[key]

    def _trace(self, value: exp.Expr, *, exact: bool) -> Iterator[Origin | None]:
        columns, value = list(value.find_all(exp.Column)), plain(value)
        if isinstance(value, exp.Column):
            if table := self.table(self.source(value)):
                yield Origin(table, spelled(value))
            elif not (inner := self.definitions(value)):
                yield None
            else:
                yield from (origin for each in inner for origin in self._traced(each, exact=exact))
        elif not exact or is_merged(value):
            yield from (origin for each in columns for origin in self._traced(each, exact=exact))
        elif len({each.table for each in columns}) == 1 and (table := self.table(self.source(columns[0]))):
            yield Origin(table, spelled(value))
        else:
            yield None


def sources(select: exp.Select) -> dict[str, exp.Expr]:
    """By alias, in order."""
    clauses = [select.args.get("from_"), *(select.args.get("joins") or [])]
    waiting, found = [clause.this for clause in clauses if clause], {}
    while waiting:
        source = waiting.pop(0)
        nested = [join.this for join in source.args.get("joins") or []]
        if isinstance(source, exp.Subquery) and not source.alias:
            nested.insert(0, source.this)
        else:
            found[source.alias_or_name] = source
        waiting[:0] = nested
    return found


def branches(query: exp.Expr) -> list[exp.Select]:
    query = query.unnest()
    if isinstance(query, exp.SetOperation):
        return branches(query.this) + (branches(query.expression) if isinstance(query, exp.Union) else [])
    return [query] if isinstance(query, exp.Select) else []


def conjuncts(*conditions: exp.Expr | None) -> list[exp.Expr]:
    found = []
    for condition in filter(None, conditions):
        inner = condition.this if isinstance(condition, exp.Where | exp.Paren) else None
        if inner or isinstance(condition, exp.And):
            found += conjuncts(inner) if inner else conjuncts(condition.this, condition.expression)
        else:
            found.append(condition)
    return found


def plain(value: exp.Expr) -> exp.Expr:
    """Without brackets, and without the casts that make two keys' types agree."""
    same = (*exp.DataType.TEXT_TYPES, exp.DType.INT, exp.DType.BIGINT)
    while isinstance(value, exp.Paren) or (isinstance(value, exp.Cast) and value.to.is_type(*same)):
        value = value.this
    return value


def is_merged(value: exp.Expr) -> bool:
    """Whether it is the column that USING makes of several."""
    return isinstance(value, exp.Coalesce) and all(isinstance(each, exp.Column) for each in value.iter_expressions())


def spelled(value: exp.Expr) -> str:
    """The same for one expression, whatever its table is called."""

    def bare(node: exp.Expr) -> exp.Expr:
        return exp.column(node.name.lower(), quoted=True) if isinstance(node, exp.Column) else node

    return plain(value).transform(bare).sql(DIALECT)


def gathers(select: exp.Select) -> bool:
    """Whether it aggregates its own rows."""
    own = sources(select)
    for call in (each for value in select.selects for each in find_all_in_scope(value, exp.AggFunc, exp.Anonymous)):
        top: exp.Expr = call
        while isinstance(top.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls | exp.WithinGroup):
            top = top.parent
        windowed = isinstance(top.parent, exp.Window) and top.arg_key == "this"
        tables = {column.table for column in call.find_all(exp.Column)}
        aggregate = isinstance(call, exp.AggFunc) or call.name.lower() in _GATHERS
        if aggregate and not windowed and (not tables or tables & own.keys()):
            return True
    return False

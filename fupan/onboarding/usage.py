"""The aggregates, filters and joins that queries use, counted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from fupan.onboarding.profile import Profile, written
from fupan.onboarding.statements import parse_statement
from fupan.semantic.expressions import DIALECT
from fupan.semantic.parts import is_aggregate

Side = tuple[str, tuple[str, ...]]
"""A table and its columns in a join."""


@dataclass(frozen=True)
class Use:
    """Columns are written as `table.column`."""

    alias: str
    sql: exp.Expr
    filters: frozenset[exp.Expr]
    read: frozenset[str]


@dataclass
class Usage:
    profiles: Mapping[str, Profile]
    times: set[tuple[str, str]]
    """The columns that hold times. A condition on one picks a period, and is no part of a definition."""
    read: int = 0
    broken: int = 0
    foreign: Counter[str] = field(default_factory=Counter)
    uses: Counter[Use] = field(default_factory=Counter)
    joins: Counter[tuple[Side, Side]] = field(default_factory=Counter)
    filters: Counter[exp.Expr] = field(default_factory=Counter)

    def count(self, statements: Iterable[str]) -> None:
        for sql, times in Counter(statements).items():
            self.read += times
            if (tree := parse_statement(sql)) is None:
                self.broken += times
                continue
            own = {cte.alias.casefold() for cte in tree.find_all(exp.CTE)}
            for select in tree.find_all(exp.Select):
                self._count_select(select, own, times)

    def _count_select(self, select: exp.Select, ctes: set[str], times: int) -> None:
        joins, start = select.args.get("joins") or [], select.args.get("from_")
        sources = [each.this for each in ([start, *joins] if start else [])]
        known = {name.casefold(): name for name in self.profiles}
        tables: dict[str, str] = {}
        for source in sources:
            if isinstance(source, exp.Table) and (name := source.name.casefold().rpartition(".")[2]) not in ctes:
                if name in known:
                    tables[source.alias_or_name.casefold()] = known[name]
                elif name:
                    self.foreign[source.name] += times
        where = select.args.get("where")
        conditions = [part for join in joins if join.args.get("on") for part in _conjuncts(join.args["on"])]
        conditions += _conjuncts(where.this) if where else []
        for index, join in enumerate(joins, 1):
            for name in join.args.get("using") or []:
                ends = [exp.column(name.name, source.alias_or_name) for source in sources[: index + 1]]
                left = next((end for end in ends[:-1] if self._resolved(end, tables)), ends[0])
                conditions.append(left.eq(ends[-1]))

        matches: dict[tuple[str, ...], list[list[exp.Column]]] = defaultdict(list)
        filters = set()
        for condition in filter(None, (self._resolved(each, tables) for each in conditions)):
            columns = sorted(condition.find_all(exp.Column), key=lambda each: each.table)
            if isinstance(condition, exp.EQ) and len(pair := tuple(dict.fromkeys(c.table for c in columns))) == 2:
                matches[pair].append(columns)
            elif columns and not any((each.table, each.name) in self.times for each in columns):
                filters.add(condition)
        for (one, other), pairs in matches.items():
            ours, theirs = (tuple(columns[end].name for columns in pairs) for end in (0, -1))
            self.joins[(one, ours), (other, theirs)] += times
        self.filters.update(dict.fromkeys(filters, times))

        # What a subquery or an unknown table does to the rows cannot be seen from here.
        if not tables or len(tables) < len(sources):
            return
        for item in select.selects:
            value = item.unalias()
            sql = None if value.is_star or value.find(exp.Window) else self._resolved(value, tables)
            if sql and any(map(is_aggregate, sql.walk())):
                self.uses[Use(item.alias, sql, frozenset(filters), frozenset(tables.values()))] += times

    def _resolved(self, tree: exp.Expr, tables: Mapping[str, str]) -> exp.Expr | None:
        """In one spelling, or None if it needs more than the tables' columns."""
        if tree.find(exp.Query, exp.Placeholder, exp.Parameter):
            return None
        tree = exp.paren(tree)
        for node in list(tree.find_all(exp.Column)):
            among = [tables.get(node.table.casefold())] if node.table else list(tables.values())
            found = [(table, own.name) for table in among if table and (own := self.profiles[table].find(node.name))]
            if found:
                node.replace(exp.column(found[0][1], found[0][0], quoted=True))
            elif not node.table and node.this.args.get("quoted") and isinstance(node.parent, exp.Predicate):
                node.replace(exp.Literal.string(node.name))  # MySQL's text may be in double quotes.
            else:
                return None
        for inner in reversed(list(tree.walk())[1:]):
            inner.comments = None
            inner.replace(_plainer(inner))
        return tree.unnest().copy()


def spelled(tree: exp.Expr, table: str | None) -> str:
    """As a metric of this table would say it."""

    def spell(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        return exp.var(written(node.name) if node.table == table else f"{written(node.table)}.{written(node.name)}")

    return tree.transform(spell).sql(DIALECT, normalize_functions="lower")


def _conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    condition = condition.unnest()
    return condition.flatten() if isinstance(condition, exp.And) else iter([condition])


def _plainer(node: exp.Expr) -> exp.Expr:
    """Drop the habits by which one definition is written in many ways."""
    within = node.parent is not None and any(map(is_aggregate, _ancestors(node)))
    match node:
        case exp.Count() if node.this is None or node.this.is_number or isinstance(node.this, exp.Star):
            return exp.Count(this=exp.Star())
        case exp.Count():
            return _conditional(node) or exp.Count(this=node.this)
        case exp.Sum():
            return _conditional(node) or node
        case exp.CountIf():
            return _filtered(exp.Count(this=exp.Star()), node.this)
        case exp.Anonymous() | exp.AnonymousAggFunc() if node.name.lower() in ("uniq", "uniqexact"):
            return exp.Count(this=exp.Distinct(expressions=node.expressions))
        case exp.ApproxQuantile():
            return exp.PercentileCont(this=node.this, expression=node.args["quantile"])
        case exp.WithinGroup() if isinstance(node.this, exp.PercentileCont) and not node.expression.expressions[
            0
        ].args.get("desc"):
            return exp.PercentileCont(this=node.expression.expressions[0].this, expression=node.this.this)
        case exp.ApproxDistinct():
            return exp.Count(this=exp.Distinct(expressions=[node.this]))
        case exp.Round() if not within:
            return exp.paren(node.this) if isinstance(node.this, exp.Binary) else node.this
        case exp.Cast() if not within and node.to.is_type(*exp.DataType.REAL_TYPES):
            return exp.paren(node.this) if isinstance(node.this, exp.Binary) else node.this
        case exp.Nullif() if (
            isinstance(node.parent, exp.Div) and node.arg_key == "expression" and _is(node.expression, 0)
        ):
            return exp.paren(node.this) if isinstance(node.this, exp.Binary) else node.this
        case exp.Mul() if _is(node.left, 1) or _is(node.right, 1):
            return node.left if _is(node.right, 1) else node.right
        case exp.Div() | exp.SafeDivide():
            left, right = (
                exp.paren(side) if isinstance(side, exp.Add | exp.Sub) else side for side in node.iter_expressions()
            )
            return exp.Div(this=left, expression=right)
        case exp.Paren() if isinstance(node.this, exp.Func | exp.Column | exp.Filter) and not isinstance(
            node.this, exp.Binary
        ):
            return node.this
    return node


def _conditional(node: exp.Sum | exp.Count) -> exp.Expr | None:
    """`sum(case when c then 1 else 0 end)` is `count(*) filter (c)`."""
    case = node.this
    branches = case.args["ifs"] if isinstance(case, exp.Case) and not case.this else [case] * isinstance(case, exp.If)
    if len(branches) != 1:
        return None
    value, otherwise = branches[0].args["true"], case.args.get("default") or case.args.get("false") or exp.null()
    adds = isinstance(node, exp.Sum)
    if not (isinstance(otherwise, exp.Null) or (adds and _is(otherwise, 0))):
        return None
    counted = exp.Count(this=exp.Star() if value.is_number else value)
    return _filtered(exp.Sum(this=value) if adds and not _is(value, 1) else counted, branches[0].this)


def _filtered(aggregate: exp.Expr, condition: exp.Expr) -> exp.Expr:
    return exp.Filter(this=aggregate, expression=exp.Where(this=condition.unnest()))


def _ancestors(node: exp.Expr) -> Iterator[exp.Expr]:
    while node.parent:
        yield (node := node.parent)


def _is(node: exp.Expr, number: int) -> bool:
    return node.is_number and node.to_py() == number

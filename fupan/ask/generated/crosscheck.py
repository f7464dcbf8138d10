"""A query's own version of a certified metric, held against the dictionary's over the same rows and groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import isclose
from typing import cast

from sqlglot import exp
from sqlglot.optimizer.merge_subqueries import merge_subqueries
from sqlglot.optimizer.scope import traverse_scope

from fupan.ask.generated import words
from fupan.ask.generated.briefing import Briefing
from fupan.ask.generated.schema import columns_of, field_of
from fupan.errors import InputError, Refusal
from fupan.semantic.binding import Binding
from fupan.semantic.compiler import Selection, compile_metrics
from fupan.semantic.dictionary import Measure
from fupan.semantic.expressions import DIALECT, column, guard_divisions
from fupan.semantic.joins import nearest, routes
from fupan.semantic.parts import row_count
from fupan.settings.fields import Value
from fupan.warehouse.guard import run_guarded

TOLERANCE = 0.02


@dataclass(frozen=True)
class Comparison:
    metric: str
    column: str
    gap: float | None
    """The largest over the groups, relative to the certified value. None where the two cannot be set side by side."""
    unit: str | None = None

    @property
    def is_off(self) -> bool:
        return self.gap is not None and self.gap > TOLERANCE and not isclose(self.gap, TOLERANCE)


def compare_with_certified(briefing: Briefing, tree: exp.Query) -> Iterator[Comparison]:
    """`tree` is qualified."""
    if not briefing.dictionary.metrics:
        return
    tree = merge_subqueries(tree.copy())
    shown = [each for select in tree.find_all(exp.Select) for each in select.selects]
    values = [each for each in shown if each.find(exp.AggFunc)]
    # As in `gone / total AS cancel_rate`, over a subquery that counts both.
    later = [each for each in shown if each.find(exp.Div, exp.Mul) and not each.find(exp.AggFunc)]
    for value in (*values, *(_inlined(tree, each) for each in later if _called(briefing, each.alias))):
        if name := _called(briefing, value.alias) or (len(values) == 1 and _meant(briefing, value)):
            measure = briefing.dictionary.measure(name)
            try:
                yield _compare(briefing, measure, value)
            except (InputError, Refusal):
                yield Comparison(name, value.alias, _inflation(briefing, measure, value))


def _inlined(tree: exp.Query, value: exp.Expr) -> exp.Expr:
    """As a column of the one subquery whose columns it combines, if there is such a one."""
    scope = next(each for each in traverse_scope(tree) if each.expression is value.parent)
    sources = [source.expression for _, source in scope.selected_sources.values()]
    if len(sources) != 1 or not isinstance(inner := sources[0], exp.Select):
        return value
    parts = {each.alias_or_name: exp.paren(each.unalias()) for each in inner.selects}
    value = value.transform(lambda node: parts.get(node.name, node).copy() if isinstance(node, exp.Column) else node)
    inner.append("expressions", value)
    return value


def _called(briefing: Briefing, alias: str) -> str | None:
    """The metric whose name the column bears, as in `total_gmv`."""
    for name in briefing.dictionary.metrics:
        for word in briefing.dictionary.words(name):
            if words.holds(alias, word) and words.cue("affix", f"<{words.without(alias, [word]).strip()}>"):
                return name
    return None


def _meant(briefing: Briefing, value: exp.Expr) -> str | None:
    """The one metric that the question asks for, if the query's one aggregate reads its columns."""
    if len(briefing.metrics) != 1:
        return None
    measure = briefing.dictionary.measure(briefing.metrics[0])
    rest = words.without(briefing.asked.question, briefing.dictionary.words(measure.name))
    if any(words.cue(kind, rest) for kind in ("average", "median", "share", "count", "derived")):
        return None
    # A condition inside the aggregate is a filter, as in "the gmv that was lost".
    if value.find(exp.Predicate) and not any(part.condition for part in measure.parts.values()):
        return None
    reads = columns_of(measure) & {node.name.casefold() for node in value.find_all(exp.Column)}
    return measure.name if reads and not value.find(exp.Max, exp.Min, exp.Window) else None


def _compare(briefing: Briefing, measure: Measure, value: exp.Expr) -> Comparison:
    select, warehouse = cast(exp.Select, value.parent), briefing.warehouse
    keys, where = _keys(select), select.args.get("where")
    conditions = [where.this] if where else []
    for on in filter(None, (join.args.get("on") for join in select.args.get("joins", []))):
        tests = on.flatten() if isinstance(on, exp.And) else [on]
        conditions += [test for test in tests if len({node.table for node in test.find_all(exp.Column)}) == 1]
    if value.find(exp.Window) or not value.find(exp.AggFunc):
        return Comparison(measure.name, value.alias, None)
    sources = [clause.this for clause in (select.args.get("from_"), *select.args.get("joins", [])) if clause]
    steps = {step.alias for step in select.root().find_all(exp.CTE)}
    if not all(isinstance(source, exp.Table) and source.name not in steps for source in sources):
        raise Refusal("a subquery chooses the rows.")

    terms = {name: partial(_rebound, key) for name, key in keys.items()}
    parts = warehouse.compile(
        Selection(measure.parts.values(), None, terms, [partial(_rebound, c) for c in conditions])
    )
    certified = warehouse.run(compile_metrics(parts, [measure], list(keys)), warehouse.limits.rows).rows
    # Rounding is a way to show a value, and no other definition of it.
    exact = value.unalias().transform(lambda node: node.this if isinstance(node, exp.Round) else node)
    unit = measure.definition.unit
    scaled = isinstance(exact, exp.Mul | exp.Div) and exact.right.is_number
    if scaled and unit != "percent" and words.cue("converted", briefing.asked.question):
        exact, unit = exact.this, None
    expected = {tuple(row[key] for key in keys): row[measure.name] for row in certified}
    rows = _by_group(briefing, select, guard_divisions(exact))
    pairs = [(row["_value"], expected[key]) for row in rows if (key := tuple(row[each] for each in keys)) in expected]

    scales = {1: unit, 100: "%"} if unit == "percent" else {1: unit}
    gaps = {scale: max((_gap(given, true, scale) for given, true in pairs), default=0) for scale in scales}
    best = min(gaps, key=gaps.__getitem__)
    return Comparison(measure.name, value.alias, gaps[best], scales[best])


def _inflation(briefing: Briefing, measure: Measure, value: exp.Expr) -> float | None:
    """Where the dictionary cannot follow the query, it still shows if a join repeats the rows that are added up."""
    select = cast(exp.Select, value.parent)
    own = [node for node in select.find_all(exp.Table) if node.parent_select is select]
    own = [node for node in own if node.name.casefold() == measure.tables[0].casefold()]
    key = briefing.dictionary.tables[measure.tables[0]].key
    if not (measure.adds and key and len(own) == 1 and select.args.get("joins")) or value.find(exp.Distinct):
        return None
    columns = [column(name, own[0].alias_or_name) for name in key]
    distinct = exp.Count(this=exp.Distinct(expressions=[exp.tuple_(*columns) if len(key) > 1 else columns[0]]))
    try:
        rows = _by_group(briefing, select, guard_divisions(exp.Count(this=columns[0].copy()) / distinct))
    except Refusal:
        return None  # It cannot run apart from the query around it.
    gap = max((float(row["_value"] or 1) for row in rows), default=1) - 1
    return gap if gap > TOLERANCE else None


def _keys(select: exp.Select) -> dict[str, exp.Expr]:
    group = select.args.get("group")
    plain = [each.unalias() for each in select.selects if not each.find(exp.AggFunc, exp.Window)]
    return {f"_key{at}": key for at, key in enumerate((group.expressions or plain) if group else [])}


def _by_group(briefing: Briefing, select: exp.Select, value: exp.Expr) -> list[dict[str, Value]]:
    """The value over the query's own rows, for all of its groups."""
    keys = _keys(select)
    own = select.select(*(key.as_(name) for name, key in keys.items()), value.as_("_value"), append=False)
    for clause in ("having", "qualify", "order", "limit", "offset", "distinct", "group"):
        own.set(clause, None)
    own = own.group_by(*keys.values()).order_by(*keys) if keys else own
    return run_guarded(briefing.warehouse, own.sql(DIALECT)).rows


def _gap(given: object, true: object, scale: int) -> float:
    """A sum of no rows is null in SQL and zero in the dictionary."""
    if not (isinstance(given, int | float) and isinstance(true, int | float)):
        return float(bool(given or true))
    return abs(given / scale / true - 1) if true else float(abs(given) > 1e-9)


def _rebound(tree: exp.Expr, binding: Binding) -> exp.Expr:
    """A key or a condition of the query, read from the metric's table along its declared joins."""
    onward = routes(binding.dictionary.workspace, binding.root)

    def rebind(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column | exp.Query):
            return node
        field = field_of(node)
        ways = nearest(route for route in onward if field and route.table == field.table)
        if not field or len(ways) != 1:
            raise Refusal(f"{node.sql(DIALECT)} cannot be reached from table {binding.table}.")
        return column(field.name, ways[0].name)

    return binding.operand(row_count(binding.table), tree.transform(rebind))

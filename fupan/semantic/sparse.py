"""Queries of `sparse` metrics, which have no value and no row where they have no rows, as in SQL and in dbt.

Analyses add segments up, so they go on counting an empty sum as zero. Only what a query lists differs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fupan.errors import Refusal, suggest
from fupan.periods import Grain, Span
from fupan.semantic import algebra, terms
from fupan.semantic.binding import Binding
from fupan.semantic.compiler import Compiled, Selection, in_order
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import column, guard_divisions, parse_expression
from fupan.semantic.parts import Part, is_aggregate, leaf, split_aggregate
from fupan.semantic.paths import GRAINS, METRIC_TIME, time_suffix
from fupan.semantic.terms import Term
from fupan.settings.fields import Segment

_CUSTOM = "day"
"""The grain that a date part or a custom grain needs of a spine."""


class SparseQuery:
    def __init__(self, dictionary: Dictionary, keys: Mapping[str, Term], grain: Grain | None, scope: Segment) -> None:
        self._dictionary, self._keys, self._grain, self._scope = dictionary, keys, grain, scope
        self._parts: dict[str, Part] = {}
        self._windows: dict[str, exp.Expr] = {}
        self.spine: str | None = None
        self._times: dict[str, str] = {}
        """The keys and filters that are forms of time, each with its suffix. They apply to the spine too."""

    def compile(
        self, metrics: Sequence[str], spans: Sequence[Span] | None, compile_parts: Callable[[Selection], Compiled]
    ) -> Compiled:
        built = {name: self._metric(name, None) for name in metrics}
        keys = {name: self._key(name) for name in self._keys}
        parts = compile_parts(Selection(self._parts.values(), spans, keys, [self._filter]))
        values = [guard_divisions(value).as_(name, quoted=True) for name, (value, _) in built.items()]
        listed = exp.or_(*dict.fromkeys(test for _, tests in built.values() for test in tests))
        rows = parts.tree.subquery("parts")
        if self._windows:
            totals = (window.as_(name, quoted=True) for name, window in self._windows.items())
            rows = exp.select(*map(column, [*keys, *self._parts]), *totals).from_(rows).subquery("times")
        tree = exp.select(*map(column, keys), *values).from_(rows)
        return replace(parts, tree=in_order(tree.where(listed) if keys else tree, len(keys)))

    def _metric(self, name: str, outer: exp.Expr | None) -> tuple[exp.Expr, list[exp.Expr]]:
        """The metric's value, and the tests of which one must hold for a group to be among its rows."""
        metric = self._dictionary.metrics[name]
        conditions = [*([outer] if outer else []), *([parse_expression(metric.where)] if metric.where else [])]
        condition = exp.and_(*conditions) if conditions else None
        tests: list[exp.Expr] = []
        pieces: list[exp.Expr] = []

        def set_aside(node: exp.Expr) -> exp.Expr:
            if is_aggregate(node):
                assert metric.table
                blank = Part(name, metric.table, "count", condition=condition, place=("metrics", name, "sql"))
                value, own = self._aggregate(name, blank, split_aggregate(node, blank), outer)
            elif isinstance(node, exp.Column):
                value, own = self._metric(node.name, condition)
            else:
                return node
            tests.extend(test for test in own if test not in tests)
            pieces.append(value if isinstance(value, exp.Column | exp.Case) else exp.paren(value))
            return column(str(len(pieces) - 1))

        outline = algebra.tidy(parse_expression(metric.sql).transform(set_aside))
        value = outline.transform(lambda node: pieces[int(node.name)] if isinstance(node, exp.Column) else node)
        fills = value.find(exp.Coalesce, exp.Greatest, exp.Least) or outline.find(exp.Case, exp.If)
        if metric.sparse and not metric.table and self._keys and fills:
            value = _when(exp.or_(*tests), value)
        return value, tests

    def _aggregate(
        self, name: str, blank: Part, split: list[Part], outer: exp.Expr | None
    ) -> tuple[exp.Expr, list[exp.Expr]]:
        metric, first = self._dictionary.metrics[name], split[0]
        value: exp.Expr = self._leaf(first)
        if len(split) > 1:
            value = exp.Div(this=value, expression=self._leaf(split[1]))
        if not metric.sparse:
            return value, [self._leaf(replace(blank, condition=None)) > 0]
        rows = self._leaf(blank)
        if first.kind == "sum" and len(split) == 1:
            value = _when(self._leaf(replace(first, kind="count")) > 0, value)
        elif first.kind == "count" or (first.kind == "distinct" and self._keys):
            value = _when(rows > 0, value)
        if not (times := self._join_spine(name, blank.table, outer)):
            return value, [rows > 0]

        def in_bucket(count: exp.Column) -> exp.Expr:
            total = f"{count.name}.time"
            self._windows[total] = exp.Window(this=exp.Sum(this=count.copy()), partition_by=list(map(column, times)))
            return column(total)

        assert self.spine
        beats = self._leaf(Part(name, self.spine, "count", place=("tables", self.spine)))
        tests = [exp.and_(rows > 0, in_bucket(beats) > 0)]
        # An empty bucket has null in the other keys, which a filter on one of them may not let through.
        if all(None in self._scope.get(key, [None]) for key in self._keys if key not in times):
            tests.append(exp.and_(beats > 0, in_bucket(rows).eq(0)))
        return _when(in_bucket(beats) > 0, value), list(tests)

    def _join_spine(self, name: str, source: str, outer: exp.Expr | None) -> list[str]:
        """The keys by which the metric meets its spine. There are none unless the query is by time."""
        dictionary, spines = self._dictionary, self._dictionary.metrics[name].spine
        table = dictionary.tables[source]
        times = {key: suffix for key in (*self._keys, *self._scope) if (suffix := time_suffix(table, key))}
        times |= {"time": self._grain} if self._grain else {}
        if not spines or not (keys := [key for key in self._keys if key in times]):
            return []
        if unknown := [spine for spine in spines if spine not in dictionary.tables]:
            message = f'the spine of {name}, "{unknown[0]}", is not a table. {suggest(unknown[0], dictionary.tables)}'
            raise dictionary.workspace.error(("metrics", name, "spine"), message)
        finest = min(GRAINS.index(suffix if suffix in GRAINS else _CUSTOM) for suffix in times.values())
        grains = {spine: GRAINS.index(dictionary.tables[spine].grain or GRAINS[0]) for spine in spines}
        spine = max((spine for spine in spines if grains[spine] <= finest), key=grains.__getitem__, default=None)
        remedy = f"or remove `spine` from {name} to list only the times that have rows."
        if not spine:
            raise Refusal(f"metric {name} has no spine by {GRAINS[finest]}. Use a coarser grain, {remedy}")
        if self.spine and (self.spine, self._times) != (spine, times):
            raise Refusal(f"the metrics meet their spines by different times. Query them one by one, {remedy}")
        if outer and len(keys) < len(self._keys):
            raise Refusal(
                f"a filter on {name} may or may not hold at a time without rows. Split it by time alone, {remedy}"
            )
        self.spine, self._times = spine, times
        return keys

    def _leaf(self, part: Part) -> exp.Column:
        known = next((other for other in self._parts.values() if replace(part, name=other.name) == other), None)
        part = known or replace(part, name=f"{part.name}.{part.kind}{len(self._parts) + 1}")
        self._parts[part.name] = part
        return leaf(part)

    def _key(self, name: str) -> Term:
        def bind(table: Binding) -> exp.Expr:
            if table.table != self.spine or (name == "time" and self._grain):
                return self._keys[name](table)
            return table.dimension(self._on_spine(name)) if name in self._times else exp.null()

        return bind

    def _filter(self, table: Binding) -> exp.Expr:
        if table.table != self.spine:
            return terms.inside(self._scope)(table)
        return terms.inside({self._on_spine(key): self._scope[key] for key in self._scope if key in self._times})(table)

    def _on_spine(self, name: str) -> str:
        return f"{METRIC_TIME}__{self._times[name]}"


def _when(test: exp.Expr, value: exp.Expr) -> exp.Expr:
    return exp.case().when(test, value)

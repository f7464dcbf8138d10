"""The metric dictionary: names to definitions, and definitions to trees of aggregates."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property

from sqlglot import exp

from fupan.errors import InputError, suggest
from fupan.semantic import algebra
from fupan.semantic.expressions import DEEPEST, DIALECT, levels, parse_expression, size
from fupan.semantic.joins import Route, nearest, routes, validate_joins
from fupan.semantic.parts import Part, counts_times, is_aggregate, leaf, split_aggregate
from fupan.semantic.paths import METRIC_TIME, Listing, is_short, with_paths
from fupan.settings.dictionary import Metric
from fupan.workspace import FILE, Workspace
from fupan.yaml_values import Place

LONGEST_CHAIN = 40
"""Metrics that are each defined by the next."""
MOST_NODES = 5000


@dataclass(frozen=True)
class Measure:
    """A metric with every other metric in it replaced by aggregates."""

    name: str
    definition: Metric
    tree: exp.Expr
    parts: dict[str, Part]
    sparse: bool = False
    """Whether it, or a metric in it, is `sparse`."""
    chain: int = 1
    """How many metrics lead from it to its furthest aggregate."""

    @cached_property
    def components(self) -> list[algebra.Component]:
        return list({component.tree: component for component in algebra.components(self.tree, self.parts)}.values())

    @cached_property
    def expression(self) -> str:
        return algebra.written(self.tree)

    @cached_property
    def shape(self) -> algebra.Shape:
        whole = self.components[0].tree == self.tree.unnest()
        return self.components[0].shape if whole else "derived"

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(part.table for part in self.parts.values()))

    @property
    def adds(self) -> bool:
        """Whether all of its parts add up across segments and days."""
        return all(part.adds for part in self.parts.values())

    @property
    def overlaps(self) -> bool:
        """Whether it counts things that segments can share. A level only divides by its times."""
        return any(part.kind == "distinct" and (self.shape == "sum" or not part.times) for part in self.parts.values())

    @cached_property
    def pools(self) -> bool:
        """Whether it is free of scale, so that a baseline pools its rows instead of scaling them to the period."""
        distinct = any(part.kind == "distinct" for part in self.parts.values())
        return not distinct and all(component.shape != "sum" for component in self.components)


class Dictionary:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.tables = with_paths(workspace.settings.tables)
        self.metrics = workspace.settings.metrics
        named = (name for table in self.tables.values() for name in (*table.dimensions, *table.attributes))
        self._key_names = {"time", *map(str.casefold, named)}
        self.parsed = cache(parse_expression)
        """Its trees are shared, and must not be changed."""
        self._measures: dict[str, Measure] = {}
        self._dimensions: dict[str, dict[str, list[Route]]] = {}
        for name in self.tables:
            validate_joins(workspace, name)

    def find(self, word: str) -> str:
        """The metric that a user means. Its own name always finds it; any other word must fit only one."""
        if word in self.metrics:
            return word
        meant = self._meanings.get(word.strip().casefold(), [])
        if len(meant) > 1:
            choices = " or ".join(
                f"{name} ({self.metrics[name].description or self.metrics[name].sql})" for name in meant
            )
            raise InputError(f'"{word}" could mean more than one metric. Which do you mean: {choices}?')
        if not meant:
            others = (each for metric in self.metrics.values() for each in (*metric.synonyms, metric.label) if each)
            known = [*self.metrics, *others]
            raise InputError(f'metric "{word}" is not defined in fupan.yaml. {suggest(word, known)}')
        return meant[0]

    @cached_property
    def _meanings(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.metrics:
            for word in self.words(name):
                found.setdefault(word, []).append(name)
        return found

    def words(self, name: str) -> set[str]:
        metric = self.metrics[name]
        return {word.casefold() for word in (name, metric.label or name, *metric.synonyms)}

    def measure(self, name: str, within: tuple[str, ...] = ()) -> Measure:
        if name not in self._measures:
            self._measures[name] = self._expand(name, within)
        return self._measures[name]

    def formula(self, name: str) -> exp.Expr | None:
        """The metric as arithmetic over other metrics: its `formula`, or else a definition that reads as one."""
        metric, place = self.metrics[name], ("metrics", name, "formula")
        with self.blaming(place, f"the formula of {name}"):
            tree = self.parsed(metric.formula or metric.sql)
            if not metric.formula and (metric.where or any(map(is_aggregate, tree.walk()))):
                return None
            tree = algebra.tidy(tree)
        for other in algebra.names(tree):
            self.require(other, place, f"the formula of {name}")
        return tree

    def used_by(self, name: str) -> list[str]:
        """The metrics that its own definition names."""
        own = self.parsed(self.metrics[name].sql).walk(prune=is_aggregate)
        return [node.name for node in own if isinstance(node, exp.Column)]

    def related(self, name: str) -> list[str]:
        """The metric, and every metric that its definition or its formula leads to."""
        found = [name]
        for each in found:
            used = self.used_by(each) + (algebra.names(formula) if (formula := self.formula(each)) else [])
            found += [other for other in dict.fromkeys(used) if other not in found]
        return found

    def reachable(self, table: str) -> dict[str, list[Route]]:
        """The table's own dimensions and those that it joins, each with the nearest routes to it.

        It lists those that are searched for causes. Attributes, paths and the rest are found by name.
        """
        if table not in self._dimensions:
            onward = routes(self.workspace, Route(table, table))

            def find(name: str) -> list[Route] | None:
                # A path starts at this table. Any other name may be a joined table's.
                starts = onward if is_short(self.tables.values(), name) else onward[:1]
                return nearest(route for route in starts if name in self.tables[route.table].dimensions) or None

            listed = dict.fromkeys(name for route in onward for name in self.tables[route.table].dimensions)
            if unknown := [name for name in self.tables[table].searched if not find(name)]:
                message = f'table {table} has no dimension "{unknown[0]}". {suggest(unknown[0], listed)}'
                raise self.workspace.error(("tables", table, "searched"), message)
            found = {name: find(name) or [] for name in self.tables[table].searched or listed}
            if not self.tables[table].searched:
                found = {
                    name: ways for name, ways in found.items() if name not in self.tables[ways[0].table].attributes
                }
            self._dimensions[table] = Listing(found, find)
        return self._dimensions[table]

    def dimensions(self, measure: Measure) -> list[str]:
        """What the measure can be split by: the dimensions that all of its tables have, the hierarchy first."""
        reachable = [self.reachable(table) for table in measure.tables]
        ordered = dict.fromkeys([*self.hierarchy(measure), *reachable[0]])
        return [name for name in ordered if all(len(each.get(name, ())) == 1 for each in reachable)]

    def other_names(self, measure: Measure) -> list[str]:
        """What else the measure can be split by or limited to: attributes, and the paths that alone lead to a field."""
        table, listed, names = measure.tables[0], self.dimensions(measure), []
        for route in routes(self.workspace, Route(table, table)):
            steps, own = [hop.entity or hop.name for hop in route.hops], self.tables[route.table]
            for name in (*own.dimensions, *own.attributes):
                names.append(name if self.reachable(table).get(name) == [route] else "__".join([*steps, name]))
        usable = (
            name for name in names if all(len(self.reachable(each).get(name, ())) == 1 for each in measure.tables)
        )
        return [name for name in dict.fromkeys(usable) if name not in listed]

    def hierarchy(self, measure: Measure) -> list[str]:
        table = measure.tables[0]
        declared = (self.tables[route.table].hierarchy for route in routes(self.workspace, Route(table, table)))
        return next(filter(None, declared), [])

    def find_dimension(self, measure: Measure, word: str) -> str:
        """The name in its own letter case, if only one fits. Any other word is left for `require_dimension`."""
        table = measure.tables[0]
        named = {*self.reachable(table), *self.tables[table].dimensions, *self.tables[table].attributes}
        meant = [name for name in named if name.casefold() == word.casefold()]
        return meant[0] if len(meant) == 1 and word not in self.reachable(table) else word

    def require_dimension(self, measure: Measure, name: str) -> None:
        for table in measure.tables:
            ways = self.reachable(table).get(name, [])
            if len(ways) > 1:
                aliases = " and ".join(way.alias for way in ways)
                raise InputError(f'dimension "{name}" reaches table {table} through both {aliases}. Rename one.')
            if not ways:
                owners = [other for other, settings in self.tables.items() if name in list(settings.dimensions)]
                why = (
                    f" It belongs to {owners[0]}, and no many-to-one join leads there from {table}, so rows could be "
                    "counted more than once."
                    if owners
                    else ""
                )
                remedy = suggest(name, [*self.dimensions(measure), *self.tables[table].attributes])
                remedy = "Use --grain to split by time." if name == METRIC_TIME else remedy
                raise InputError(f'metric {measure.name} has no dimension "{name}".{why} {remedy}')

    def require(self, metric: str, place: Place, subject: str) -> None:
        if metric not in self.metrics:
            remedy = suggest(metric, self.metrics)
            if cut := next((name for name in self.metrics if re.match(rf"{re.escape(metric)}\W", name)), None):
                remedy = f"""If it is {cut}, put that in double quotes inside single ones: '"{cut}" / other'."""
            raise self.workspace.error(place, f'{subject} refers to "{metric}", which is not defined. {remedy}')

    @contextmanager
    def blaming(self, place: Place, subject: str) -> Iterator[None]:
        """Give an error its place in the YAML, unless it has one."""
        try:
            yield
        except InputError as error:
            if str(error).startswith(f"{FILE}:"):
                raise
            message = str(error) if str(error).startswith(subject) else f"{subject}: {error}"
            raise self.workspace.error(place, message) from None

    def _expand(self, name: str, within: tuple[str, ...]) -> Measure:
        metric, place = self.metrics[name], ("metrics", name, "sql")
        if name in within:
            circle = " -> ".join([*within, name])
            raise self.workspace.error(
                place, f"metric {name} never reaches a table ({circle}). Define one by aggregates."
            )
        self._require_short(within[0] if within else name, len(within) + 1)
        if metric.table is not None and metric.table not in self.tables:
            remedy = suggest(metric.table, self.tables)
            raise self.workspace.error(
                ("metrics", name, "table"),
                f'metric {name} reads table "{metric.table}", which is not defined. {remedy}',
            )
        parts: dict[str, Part] = {}
        used: list[Measure] = []
        sizes: list[int] = []

        def adopt(part: Part, alone: bool = False) -> exp.Expr:
            if condition or part.name == name:
                same = sum(other.startswith(f"{name}.{part.kind}") for other in parts)
                part = replace(
                    part.where(condition), name=name if alone else f"{name}.{part.kind}{same + 1 if same else ''}"
                )
            parts[part.name] = part
            return leaf(part)

        def replace_leaf(node: exp.Expr) -> exp.Expr:
            if is_aggregate(node):
                if metric.table is None:
                    raise InputError(f"`{node.sql(DIALECT)}` needs rows. Add `table:`. {suggest('', self.tables)}")
                split = split_aggregate(node, Part(name, metric.table, "count", place=place))
                split = [replace(part, times=counts_times(part, self.tables[metric.table].time)) for part in split]
                # A lone aggregate takes the metric's name, unless a column of keys may have it.
                alone = node.parent is None and len(split) == 1 and name.casefold() not in self._key_names
                first, *rest = (adopt(part, alone) for part in split)
                return exp.paren(exp.Div(this=first, expression=rest[0])) if rest else first
            if isinstance(node, exp.Column):
                if metric.table and node.name not in self.metrics:
                    raise InputError(f'"{node.name}" is no metric. If it is a column, aggregate it: sum({node.name}).')
                self.require(node.name, place, f"metric {name}")
                used.append(other := self.measure(node.name, (*within, name)))
                # Before anything is copied: metrics that share metrics can double with each step.
                sizes.append(size(other.tree))
                if sum(sizes) > MOST_NODES:
                    raise InputError(f"it expands to more than {MOST_NODES:,} terms. Define it by fewer metrics.")
                leaves = {key: adopt(part) for key, part in other.parts.items()}
                renamed = other.tree.transform(lambda n: leaves[n.name].copy() if isinstance(n, exp.Column) else n)
                return exp.paren(renamed, copy=False)
            return node

        with self.blaming(place, f"metric {name}"):
            condition = parse_expression(metric.where) if metric.where else None
            tree = self.parsed(metric.sql).transform(replace_leaf)
            if not parts:
                raise InputError(f"`{metric.sql}` reads no data. Use an aggregate, such as count(*).")
            if levels(tree) > DEEPEST:
                raise InputError(f"it expands to more than {DEEPEST} operators within one another. Use fewer steps.")
            self._require_short(name, chain := 1 + max((other.chain for other in used), default=0))
            sparse = metric.sparse or any(other.sparse for other in used)
            return Measure(name, metric, algebra.tidy(tree).unnest(), parts, sparse, chain)

    def _require_short(self, name: str, chain: int) -> None:
        if chain > LONGEST_CHAIN:
            message = f"metric {name} reaches a table only through more than {LONGEST_CHAIN} others. Use fewer steps."
            raise self.workspace.error(("metrics", name, "sql"), message)

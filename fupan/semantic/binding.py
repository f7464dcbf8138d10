"""One table's side of a query: its columns, dimensions and clock as SQL, and the joins that these need."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from sqlglot import exp

from fupan.errors import InputError, suggest
from fupan.periods import DAY, Span, hull, midnight
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import column, guard_divisions, parse_expression, size
from fupan.semantic.joins import Route, days_joined, nearest, routes
from fupan.semantic.parts import Part
from fupan.yaml_values import Place

FLOATS = ("DOUBLE", "FLOAT")
MOST_STEPS, MOST_NODES = 20, 5000
"""For a dimension that is defined by others, which can double it with each step."""

Clock = Literal["local", "zoned", "text", "local text"]
"""How a table keeps time: on the local wall clock, as instants, or as ISO 8601 text with or without offsets."""


@dataclass(frozen=True)
class Partitions:
    format: str
    """How the partition column writes a day, or a month."""
    first: date
    last: date

    @property
    def is_monthly(self) -> bool:
        return "%d" not in self.format


@dataclass(frozen=True)
class Catalog:
    """What the compiler must be told about the data."""

    columns: Callable[[str], Mapping[str, str]]
    """A table's column names, each with its type."""
    clock: Callable[[str], Clock]
    partitions: Callable[[str], Partitions]


class Binding:
    def __init__(self, dictionary: Dictionary, catalog: Catalog, table: str) -> None:
        self.dictionary, self.catalog, self.table = dictionary, catalog, table
        self.root = Route(table, table)
        catalog.columns(table)  # Even count(*), which names no column, needs the table to be there.
        self.joined: dict[str, Route] = {}

    def written(self, sql: str, place: Place, route: Route | None = None) -> exp.Expr:
        """A setting that is a column's name, however odd, or else SQL."""
        route = route or self.root
        with self.dictionary.blaming(place, f"table {route.table}"):
            tree = column(sql) if self._column(route, sql) else parse_expression(sql)
            return self._qualify(tree, route, (place[-1],))

    def dimension(self, name: str) -> exp.Expr:
        [route] = self.dictionary.reachable(self.table)[name]
        return self._dimension(name, route)

    def coordinates(self, name: str) -> list[exp.Expr]:
        """The latitude and longitude of a dimension's values, if a table on the way declares them."""
        for route in routes(self.dictionary.workspace, self.root):
            if pair := self.dictionary.tables[route.table].coordinates.get(name):
                return [self.written(sql, ("tables", route.table, "coordinates", name), route) for sql in pair]
        return []

    @property
    def stated_time(self) -> exp.Expr:
        if (sql := self.dictionary.tables[self.table].time) is None:
            raise self.dictionary.workspace.error(
                ("tables", self.table), f"table {self.table} has no `time`, so it has no periods. Add one."
            )
        return self.written(sql, ("tables", self.table, "time"))

    @property
    def time(self) -> exp.Expr:
        if not self.catalog.clock(self.table).endswith("text"):
            return self.stated_time
        return exp.cast(self.stated_time, "timestamptz" if self.zoned else "timestamp")

    @property
    def zoned(self) -> bool:
        return not self.catalog.clock(self.table).startswith("local")

    @property
    def zone(self) -> exp.Literal:
        return exp.Literal.string(self.dictionary.workspace.settings.timezone)

    @property
    def local(self) -> exp.Expr:
        """The row's time on the workspace's wall clock."""
        return exp.AtTimeZone(this=self.time, zone=self.zone) if self.zoned else self.time

    def moment(self, local: datetime) -> exp.Expr:
        """A wall-clock time in the table's own terms, so that the comparison can skip row groups."""
        if self.zoned:
            aware = local.replace(tzinfo=self.dictionary.workspace.settings.zone)
            return exp.cast(exp.Literal.string(aware.isoformat(" ")), "timestamptz")
        if local == midnight(local.date()):
            return exp.Literal.string(local.date().isoformat())
        return exp.cast(exp.Literal.string(local.isoformat(" ")), "timestamp")

    @property
    def partition(self) -> exp.Column | None:
        if (written := self.dictionary.workspace.settings.tables[self.table].source.partition) is None:
            return None
        if found := self._column(self.root, written):
            return column(found, self.table)
        message = f'table {self.table} has no column "{written}". {suggest(written, self.catalog.columns(self.table))}'
        raise self.dictionary.workspace.error(("tables", self.table, "source", "partition"), message)

    def partitioned(self, first: date | None, last: date | None) -> exp.Expr:
        """The partitions of these days, with one more on each side, since they may be cut in another time zone."""
        if (partition := self.partition) is None:
            return exp.true()
        known, whole = self.catalog.partitions(self.table), "INT" in self.type_of(partition)

        def value(day: date) -> exp.Expr:
            return exp.convert(int(day.strftime(known.format)) if whole else day.strftime(known.format))

        bounds: list[exp.Expr] = [partition >= value(first - DAY)] if first else []
        if last:
            bounds.append(partition <= value(last + DAY) if known.is_monthly else partition < value(last + 2 * DAY))
        return exp.and_(*bounds) if bounds else exp.true()

    def operand(self, part: Part, tree: exp.Expr) -> exp.Expr:
        """A part's argument or condition. As in pandas, NaN is a missing value, and so is a division by zero."""

        def without_nan(node: exp.Expr) -> exp.Expr:
            floats = isinstance(node, exp.Column) and self.type_of(node) in FLOATS
            return exp.Nullif(this=node.copy(), expression=exp.Literal.string("NaN")) if floats else node

        with self.dictionary.blaming(
            part.place, f"{'metric' if part.place[0] == 'metrics' else 'table'} {part.place[1]}"
        ):
            return guard_divisions(self._qualify(tree, self.root, ()).transform(without_nan))

    def aggregate(self, part: Part) -> exp.Expr:
        argument = self.operand(part, part.argument) if part.argument else exp.Star()
        call: exp.Expr
        match part.kind:
            case "count":
                call = exp.Count(this=argument)
            case "distinct" | "shared":
                call = exp.Count(this=exp.Distinct(expressions=[argument]))
            case "sum":
                # A plain sum of floats depends on the order in which threads finish; Kahan's hardly does.
                call = exp.func("fsum", argument) if self._has_floats(argument) else exp.Sum(this=argument)
            case "quantile":
                # The median of a DECIMAL column would be cut to that column's decimal places.
                quantile = exp.PercentileDisc if part.discrete else exp.PercentileCont
                call = quantile(this=exp.cast(argument, "double"), expression=exp.Literal.number(part.level))
            case "min" | "max":
                call = (exp.Min if part.kind == "min" else exp.Max)(this=argument)
        if part.condition:
            call = exp.Filter(this=call, expression=exp.Where(this=self.operand(part, part.condition).unnest()))
        return exp.Coalesce(this=call, expressions=[exp.Literal.number(0)]) if part.kind == "sum" else call

    def select(self, *columns: exp.Expr, spans: Sequence[Span] = ()) -> exp.Select:
        """Call this last: it joins whatever the expressions made so far have needed, for rows during the spans."""
        select = exp.select(*columns, copy=False).from_(exp.table_(self.table, quoted=True), copy=False)
        for route in list(self.joined.values()):
            assert route.parent
            keys = self.dictionary.tables[route.table].key
            place = ("tables", route.parent.table, "joins", route.name)
            matches: list[exp.Expr] = [
                self.written(own, place, route.parent).eq(self.written(key, ("tables", route.table, "key"), route))
                for own, key in zip(route.columns, keys, strict=True)
            ]
            alias = None if route.alias == route.table else exp.to_identifier(route.alias, quoted=True)
            other = exp.table_(route.table, quoted=True, alias=alias)
            if near := days_joined(self.dictionary.workspace, route, spans):
                joined = Binding(self.dictionary, self.catalog, route.table)
                among = exp.or_(*(joined.partitioned(each.first, each.last) for each in near))
                for partition in among.find_all(exp.Column):
                    partition.set("table", exp.to_identifier(route.alias, quoted=True))
                matches.append(among)
                other.meta["days"] = hull(near)
            select = select.join(other, on=exp.and_(*matches), join_type="left", copy=False)
        return select

    def _dimension(self, name: str, route: Route, within: tuple[str | int, ...] = ()) -> exp.Expr:
        sql = self.dictionary.tables[route.table].dimensions[name]
        with self.dictionary.blaming(("tables", route.table, "dimensions"), f"dimension {name}"):
            tree = column(name) if sql is None else column(sql) if self._column(route, sql) else parse_expression(sql)
            if len(within) > MOST_STEPS:
                raise InputError(f"it is defined through more than {MOST_STEPS} other dimensions. Use fewer steps.")
            return self._qualify(tree, route, (*within, name))

    def _qualify(self, tree: exp.Expr, route: Route, within: tuple[str | int, ...]) -> exp.Expr:
        nodes = 0

        def resolve(node: exp.Expr) -> exp.Expr:
            nonlocal nodes
            if not isinstance(node, exp.Column):
                return node
            resolved = self._resolve(node, route, within)
            if (nodes := nodes + size(resolved)) > MOST_NODES:
                raise InputError(f"it expands to more than {MOST_NODES:,} terms. Define it by fewer dimensions.")
            return resolved

        qualified = tree.transform(resolve)
        return (
            exp.paren(qualified, copy=False)
            if isinstance(qualified, exp.Binary | exp.Predicate | exp.Not)
            else qualified
        )

    def _resolve(self, node: exp.Column, route: Route, within: tuple[str | int, ...]) -> exp.Expr:
        if node.table:
            route = self._route(node.table, route)
        if found := self._column(route, node.name):
            self.joined |= {hop.alias: hop for hop in route.hops}
            return column(found, route.alias)
        onward = routes(self.dictionary.workspace, route)
        ways = nearest(way for way in onward if node.name in self.dictionary.tables[way.table].dimensions)
        if len(ways) == 1 and node.name not in within:
            return self._dimension(node.name, ways[0], within)
        remedy = suggest(node.name, self.catalog.columns(route.table))
        raise InputError(f'table {route.table} has no column "{node.name}". {remedy}')

    def _route(self, name: str, start: Route) -> Route:
        onward = routes(self.dictionary.workspace, start)
        ways = [start] if name == start.table else nearest(way for way in onward if way.name == name)
        if len(ways) > 1:
            raise InputError(f"{name} is joined in more than one way ({', '.join(w.alias for w in ways)}). Rename one.")
        if not ways:
            raise InputError(
                f'no many-to-one join leads from {start.table} to "{name}", so using it could multiply rows. Declare '
                f"one under `joins`, or define the metric on {name}."
            )
        return ways[0]

    def _column(self, route: Route, name: str) -> str | None:
        return next((own for own in self.catalog.columns(route.table) if own.casefold() == name.casefold()), None)

    def type_of(self, qualified: exp.Column) -> str:
        table = self.joined[qualified.table].table if qualified.table in self.joined else self.table
        return self.catalog.columns(table)[qualified.name]

    def _has_floats(self, tree: exp.Expr) -> bool:
        return bool(tree.find(exp.Div)) or any(self.type_of(c) in FLOATS for c in tree.find_all(exp.Column))

"""What depends on a column, a dimension, a metric or a table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from sqlglot import exp

from fupan.claims import Frozen
from fupan.errors import FupanError, InputError, suggest
from fupan.inspection.chains import resolve_chain
from fupan.investigation.recipes import list_recipes
from fupan.semantic.expressions import parse_scalar
from fupan.semantic.joins import Route, routes
from fupan.semantic.parts import is_aggregate
from fupan.warehouse.door import Warehouse, open_warehouse
from fupan.workspace import Workspace
from fupan.yaml_values import Place

Thing = tuple[str, str]
"""A kind and a name. What belongs to a table is named `table.name`."""


class Dependent(Frozen):
    kind: str
    name: str
    through: str
    position: str


class Impact(Frozen):
    subjects: list[str]
    dependents: list[Dependent]


def find_impact(workspace: Workspace, word: str) -> Impact:
    with open_warehouse(workspace) as warehouse:
        graph = _Graph(warehouse)
    subjects = graph.meant(word)
    reached, dependents = list(subjects), dict[Thing, Dependent]()
    for thing in reached:
        for user in graph.users[thing]:
            # A metric that has its column's name is both asked about and a dependent.
            if user not in dependents:
                through = " ".join(thing)
                dependents[user] = Dependent(kind=user[0], name=user[1], through=through, position=graph.places[user])
                reached.append(user)
    return Impact(subjects=[" ".join(each) for each in subjects], dependents=list(dependents.values()))


class _Graph:
    def __init__(self, warehouse: Warehouse) -> None:
        self.dictionary, self.workspace = warehouse.dictionary, warehouse.workspace
        self.users: dict[Thing, list[Thing]] = defaultdict(list)
        self.places: dict[Thing, str] = {}
        self.columns: dict[str, dict[str, str]] = defaultdict(dict)
        for table in self.dictionary.tables:
            with suppress(FupanError):  # What depends on a table matters most when it is gone.
                self.columns[table] = {name.casefold(): name for name in warehouse.catalog.columns(table)}
        for table in self.dictionary.tables:
            self._add_table(table)
        for name in self.dictionary.metrics:
            self._add_metric(name)
        self._add_readers(warehouse)

    def meant(self, word: str) -> list[Thing]:
        things = [("column", f"{table}.{name}") for table, own in self.columns.items() for name in own.values()]
        things += [*self.users, *self.places, *(("table", name) for name in self.dictionary.tables)]
        spellings = {
            (kind, name): self.dictionary.words(name)
            if kind == "metric"
            else {name.casefold(), name.casefold().split(".", 1)[-1]}
            for kind, name in things
            if kind in ("column", "dimension", "table") or (kind == "metric" and name in self.dictionary.metrics)
        }
        wanted = word.strip().casefold()
        found = [thing for thing, said in spellings.items() if wanted in said | {f"{thing[0]}:{each}" for each in said}]
        if not found:
            known = sorted({each for said in spellings.values() for each in said})
            raise InputError(f'"{word}" is no column, dimension, metric or table. {suggest(word, known)}')
        return found

    def _add(self, thing: Thing, place: Place, needs: Iterable[Thing]) -> None:
        self.places[thing] = self.workspace.position(place)
        for need in dict.fromkeys(needs):
            self.users[need].append(thing)

    def _add_table(self, name: str) -> None:
        table, place = self.dictionary.tables[name], ("tables", name)
        settings = {
            "time": [table.time or "", table.loaded_through or ""],
            "key": table.key,
            "ranges": table.ranges,
            "coordinates": [sql for pair in table.coordinates.values() for sql in pair],
        }
        for kind, texts in settings.items():
            self._add((kind, name), (*place, kind), (each for sql in texts for each in self._reads(name, sql)))
        self._add(("hierarchy", name), (*place, "hierarchy"), self._dimensions([name], table.hierarchy))
        for dimension, sql in table.dimensions.items():
            reads = [*self._reads(name, sql or dimension, dimension), ("table", name)]
            self._add(("dimension", f"{name}.{dimension}"), (*place, "dimensions"), reads)
        for alias, join in table.joins.items():
            reads = [each for sql in join.columns for each in self._reads(name, sql)]
            target = join.table or alias
            self._add(
                ("join", f"{name}.{alias}"), (*place, "joins", alias), [*reads, ("key", target), ("table", target)]
            )
        self._add(("table", name), (*place, "source"), self._source(table.source.sql or ""))

    def _add_metric(self, name: str) -> None:
        metric, place = self.dictionary.metrics[name], ("metrics", name)
        needs = [*self._metrics_in(metric.sql), *([("table", metric.table)] if metric.table else [])]
        with suppress(FupanError):
            for part in self.dictionary.measure(name).parts.values():
                trees = [tree for tree in (part.argument, part.condition) if tree]
                columns = [column for tree in trees for column in tree.find_all(exp.Column)]
                needs += [each for column in columns for each in self._column(part.table, column.table, column.name)]
                needs.append(("time", part.table))
        self._add(("metric", name), place, needs)
        self._add(("formula", name), (*place, "formula"), self._metrics_in(metric.formula or ""))
        self._add(("evidence", name), (*place, "evidence"), (("metric", other) for other in metric.evidence))
        if metric.reference:
            self._add(("reference", name), (*place, "reference"), self._uses([name], metric.reference.scope))

    def _add_readers(self, warehouse: Warehouse) -> None:
        settings = self.workspace.settings
        for each in list_recipes(warehouse):
            if not each.shipped or any(report.recipe == each.recipe for report in settings.reports.values()):
                self._add(("recipe", each.recipe), (), self._uses([*each.metrics, *each.evidence], each.drill))
                self.places["recipe", each.recipe] = f"recipes/{each.recipe}"
        for name, monitor in settings.monitors.items():
            self._add(
                ("monitor", name), ("monitors", name), self._uses([monitor.metric], [*monitor.by, *monitor.where])
            )
        for name, campaign in settings.campaigns.items():
            uses = self._uses([*campaign.metrics, *campaign.guardrails], [*campaign.treated, *campaign.scope])
            self._add(("campaign", name), ("campaigns", name), uses)
        for name, report in settings.reports.items():
            uses = [*self._uses(report.metrics, report.where), ("recipe", report.recipe or "")]
            self._add(("report", name), ("reports", name), uses)
        for name, event in settings.events.items():
            self._add(("event", name), ("events", name), self._dimensions(settings.tables, event.scope))
        for name in settings.chains:
            with suppress(FupanError):
                steps = [step.partition(":") for step in resolve_chain(self.dictionary, name)]
                self._add(("chain", name), ("chains", name), ((kind, step) for kind, _, step in steps))

    def _uses(self, words: Iterable[str], dimensions: Iterable[str]) -> list[Thing]:
        metrics, tables = [], list[str]()
        for word in words:
            with suppress(FupanError):
                metrics.append(self.dictionary.find(word))
                tables += self.dictionary.measure(metrics[-1]).tables
        return [*(("metric", name) for name in metrics), *self._dimensions(tables, list(dimensions))]

    def _dimensions(self, tables: Iterable[str], names: Iterable[str]) -> Iterator[Thing]:
        for table in tables:
            for name in names:
                for route in self.dictionary.reachable(table).get(name, []):
                    yield from [("dimension", f"{route.table}.{name}"), *_joins(route)]

    def _reads(self, table: str, sql: str, dimension: str | None = None) -> Iterator[Thing]:
        named = [("", sql)] if sql.casefold() in self.columns[table] else [(c.table, c.name) for c in _columns(sql)]
        for qualifier, name in named:
            yield from self._column(table, qualifier, name, dimension)

    def _column(self, table: str, qualifier: str, name: str, within: str | None = None) -> list[Thing]:
        onward = routes(self.workspace, Route(table, table))
        route = next((route for route in onward if route.name == qualifier), onward[0])
        own = self.columns[route.table].get(name.casefold())
        dimensions = [] if own or name == within else list(self._dimensions([route.table], [name]))
        return [*(dimensions or [("column", f"{route.table}.{own or name}")]), *_joins(route)]

    def _metrics_in(self, sql: str) -> list[Thing]:
        with suppress(FupanError):
            nodes = parse_scalar(sql).walk(prune=is_aggregate)
            return [("metric", node.name) for node in nodes if isinstance(node, exp.Column)]
        return []

    def _source(self, sql: str) -> Iterator[Thing]:
        with suppress(FupanError):
            query = parse_scalar(sql)
            read = {table.name.casefold() for table in query.find_all(exp.Table)}
            named = {column.name.casefold() for column in query.find_all(exp.Column)}
            everything = any(select.is_star for select in query.find_all(exp.Select))
            for table in (name for name in self.dictionary.tables if name.casefold() in read):
                yield "table", table
                own = self.columns[table].items()
                yield from (("column", f"{table}.{name}") for folded, name in own if everything or folded in named)


def _joins(route: Route) -> list[Thing]:
    return [("join", f"{hop.parent.table}.{hop.name}") for hop in route.hops if hop.parent]


def _columns(sql: str) -> list[exp.Column]:
    with suppress(FupanError):
        return list(parse_scalar(sql).find_all(exp.Column))
    return []

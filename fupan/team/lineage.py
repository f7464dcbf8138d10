"""What feeds what, as the dictionary and the chains tell it."""

from collections.abc import Iterable
from contextlib import suppress
from weakref import WeakValueDictionary

from fupan.errors import InputError
from fupan.evidence import Clue
from fupan.inspection.chains import resolve_chain
from fupan.inspection.overview import watched_metrics
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import parse_query
from fupan.semantic.restriction import restricted
from fupan.warehouse.sources import table_references
from fupan.workspace import Workspace


class Lineage:
    """A limited role knows its own metrics and tables, and no job or warehouse.

    A metric's definition is read only when it is asked about, since a dictionary may have thousands.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.dictionary = workspace, Dictionary(restricted(workspace))
        settings = self.dictionary.workspace.settings
        named: dict[str, Iterable[str]] = {"table": settings.tables}
        if workspace.caller.sees_all:
            named |= {"job": settings.jobs, "connection": settings.connections}
        self._feeds: dict[Clue, list[Clue]] = {
            Clue(kind=kind, name=name): [] for kind, names in named.items() for name in names
        }
        self.known = [*(Clue(kind="metric", name=name) for name in settings.metrics), *self._feeds]
        self.watched = [Clue(kind="metric", name=name) for name in watched_metrics(self.dictionary).values()]
        """What a monitor or a chain names."""
        self.problems: list[str] = []
        self._metrics: dict[Clue, list[Clue]] = {}
        whole = Dictionary(workspace)
        for name in settings.chains:
            try:
                self._link_chain(resolve_chain(whole, name))
            except InputError as error:
                self.problems += [str(error)] * workspace.caller.sees_all
        for name, table in settings.tables.items():
            if connection := table.source.connection:
                self._link(Clue(kind="table", name=name), [Clue(kind="connection", name=connection)])
            elif table.source.sql:
                with suppress(InputError):
                    read = table_references(workspace, parse_query(table.source.sql))
                    self._link(Clue(kind="table", name=name), [Clue(kind="table", name=each) for each in read])
        known = set(self.known)
        self.watched = [clue for clue in dict.fromkeys(self.watched) if clue in known]

    def upstream(self, clue: Clue) -> list[Clue]:
        if clue.kind == "metric" and clue.name in self.dictionary.metrics:
            with suppress(InputError):  # The metric's own check says what is wrong.
                return [Clue(kind="table", name=name) for name in self.dictionary.measure(clue.name).tables]
        return list(self._feeds.get(clue, ()))

    def fed_by(self, clue: Clue) -> list[Clue]:
        """The tables and jobs that come next."""
        return [other for other, feeds in self._feeds.items() if clue in feeds]

    def metrics_of(self, table: Clue) -> list[Clue]:
        if table not in self._metrics:
            possible = (Clue(kind="metric", name=name) for name in self._may_read(table.name))
            self._metrics[table] = [metric for metric in possible if table in self.upstream(metric)]
        return self._metrics[table]

    def downstream(self, table: Clue) -> list[Clue]:
        return [*self.metrics_of(table), *self.fed_by(table)]

    def _may_read(self, table: str) -> list[str]:
        """The table's own metrics, and any whose SQL spells the name of one that may read it. Nothing is parsed."""
        metrics = self.dictionary.metrics
        found = [name for name, metric in metrics.items() if metric.table == table]
        others = {name: metric.sql for name, metric in metrics.items() if metric.table != table}
        for used in found:
            found += (users := [name for name, sql in others.items() if used.replace('"', '""') in sql])
            for name in users:
                del others[name]
        return [name for name in metrics if name not in others]

    def _link_chain(self, places: list[str]) -> None:
        """A step is fed by those since the table before it. A chain may leave out its metric's table."""
        before: list[Clue] = []
        for kind, _, name in (place.partition(":") for place in places):
            self.watched.append(step := Clue(kind=kind, name=name))
            if kind == "metric":
                for table in self.upstream(step):
                    self._link(table, [each for each in before if each.kind == "job"])
            else:
                self._link(step, before[::-1])
                before = [step] if kind == "table" else [*before, step]

    def _link(self, clue: Clue, feeds: list[Clue]) -> None:
        if (known := self._feeds.get(clue)) is not None:
            known += [each for each in dict.fromkeys(feeds) if each in self._feeds and each not in (clue, *known)]


_in_use: WeakValueDictionary[int, Lineage] = WeakValueDictionary()


def lineage_of(workspace: Workspace) -> Lineage:
    """A whole team shares the one that its coordinator holds. That keeps its workspace, and so the id, alive."""
    return _in_use.get(id(workspace)) or _in_use.setdefault(id(workspace), Lineage(workspace))

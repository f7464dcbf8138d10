"""What feeds what, as the dictionary and the chains tell it."""

from collections.abc import Iterable
from contextlib import suppress

from fupan.errors import InputError
from fupan.evidence import Clue
from fupan.inspection.chains import resolve_chain
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import parse_query
from fupan.semantic.restriction import restricted
from fupan.warehouse.sources import table_references
from fupan.workspace import Workspace


class Lineage:
    """A limited role knows its own metrics and tables, and no job or warehouse."""

    def __init__(self, workspace: Workspace) -> None:
        self.dictionary = Dictionary(restricted(workspace))
        settings = self.dictionary.workspace.settings
        named: dict[str, Iterable[str]] = {"metric": settings.metrics, "table": settings.tables}
        if workspace.caller.sees_all:
            named |= {"job": settings.jobs, "connection": settings.connections}
        self._feeds: dict[Clue, list[Clue]] = {
            Clue(kind=kind, name=name): [] for kind, names in named.items() for name in names
        }
        self.watched: list[Clue] = []
        """What a monitor or a chain names."""
        self.problems: list[str] = []
        for name in settings.metrics:
            with suppress(InputError):  # The metric's own check says what is wrong.
                tables = self.dictionary.measure(name).tables
                self._link(Clue(kind="metric", name=name), [Clue(kind="table", name=each) for each in tables])
        for monitor in settings.monitors.values():
            with suppress(InputError):
                self.watched.append(Clue(kind="metric", name=self.dictionary.find(monitor.metric)))
        for name in settings.chains:
            try:
                self._link_chain(resolve_chain(Dictionary(workspace), name))
            except InputError as error:
                self.problems += [str(error)] * workspace.caller.sees_all
        for name, table in settings.tables.items():
            if connection := table.source.connection:
                self._link(Clue(kind="table", name=name), [Clue(kind="connection", name=connection)])
            elif table.source.sql:
                with suppress(InputError):
                    read = table_references(workspace, parse_query(table.source.sql))
                    self._link(Clue(kind="table", name=name), [Clue(kind="table", name=each) for each in read])
        self.watched = [clue for clue in dict.fromkeys(self.watched) if clue in self._feeds]

    @property
    def known(self) -> list[Clue]:
        return list(self._feeds)

    def upstream(self, clue: Clue) -> list[Clue]:
        return list(self._feeds.get(clue, ()))

    def downstream(self, clue: Clue) -> list[Clue]:
        return [other for other, feeds in self._feeds.items() if clue in feeds]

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

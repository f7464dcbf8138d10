"""What of an incident a data role may see. Inspections themselves read everything."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from fupan.callers import Caller
from fupan.errors import InputError
from fupan.incidents import Drill, Incident, News, Signal, Told
from fupan.segments import lies_within
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.restriction import restricted, row_limits
from fupan.store.database import connect
from fupan.store.incidents import find_incident
from fupan.workspace import Workspace


class Disclosure:
    """To one reader: series within the role's rows, and the lateness of its tables. Logs can hold anything."""

    def __init__(self, workspace: Workspace, reader: Caller) -> None:
        self.workspace, self.reader, self.role = workspace, reader, reader.access

    def incidents(self, incidents: Iterable[Incident]) -> list[Incident]:
        return list(incidents if self.reader.sees_all else filter(None, map(self._part_of, incidents)))

    def news(self, news: Iterable[News]) -> list[News]:
        return [
            each.model_copy(update={"incident": incident, "absorbed": self.incidents(each.absorbed)})
            for each in news
            for incident in self.incidents([each.incident])
        ]

    def places(self, places: Iterable[str]) -> list[str]:
        """The steps of a chain whose health the reader can be told."""
        if self.reader.sees_all or self.role is None:
            return list(places) if self.role else []
        known = {*(f"table:{name}" for name in self._seen.tables), *(f"metric:{name}" for name in self._seen.metrics)}
        return [place for place in places if place in known]

    def link(self, report: str | None) -> str | None:
        """A report shows every incident."""
        return report if self.reader.sees_all else None

    @cached_property
    def _seen(self) -> Dictionary:
        return Dictionary(restricted(replace(self.workspace, caller=self.reader)))

    def _part_of(self, incident: Incident) -> Incident | None:
        if not (strands := list(filter(self.is_open, incident.strands))):
            return None
        drill = self._drill(incident) if strands == incident.strands else None
        told = [Told(event=each.event, at=each.at) for each in incident.told]
        # A model wrote its note with other incidents in view.
        own = incident.model_copy(update={"strands": strands, "drill": drill, "triage": None, "told": told})
        if (handling := incident.handling) is None or incident.overtook(handling):
            return own.model_copy(update={"handling": None})
        # The segment that someone acknowledged may name other roles' values.
        return own.model_copy(update={"handling": handling.model_copy(update={"segment": own.watched})})

    def is_open(self, strand: Signal) -> bool:
        if (role := self.role) is None:
            return False
        seen = self._seen
        if strand.kind != "anomaly":
            return strand.kind == "stale" and strand.subject in seen.tables and not strand.error
        # The dictionary may have changed since, so the tables are those that the series was computed from.
        if strand.metric not in seen.metrics or not set(strand.tables) <= seen.tables.keys():
            return False
        limits = (row_limits(seen, role, table) if table in role.shared else role.rows for table in strand.tables)
        return self._are_known(strand.segment, strand) and all(lies_within(strand.segment, each) for each in limits)

    def _drill(self, incident: Incident) -> Drill | None:
        """It spans all of the leading series, and every dimension."""
        drill = incident.drill
        if not (drill and self.role) or self.role.hide or not self._are_known(drill.searched, incident.lead):
            return None
        closed = self.workspace.settings.events.keys() - self._seen.workspace.settings.events.keys()
        return drill.model_copy(update={"occasions": [name for name in drill.occasions if name not in closed]})

    def _are_known(self, dimensions: Iterable[str], strand: Signal) -> bool:
        return all(name in self._seen.reachable(table) for name in dimensions for table in strand.tables)


def disclosed(workspace: Workspace, reader: Caller, incidents: Iterable[Incident]) -> list[Incident]:
    return Disclosure(workspace, reader).incidents(incidents)


def find_disclosed(workspace: Workspace, id: str) -> Incident:
    """One that is beyond the caller's role is refused in the same words as one that does not exist."""
    with connect(workspace) as store, store.begin():
        found = find_incident(store, id)
    if not (seen := disclosed(workspace, workspace.caller, [found])):
        raise InputError(f'this workspace has no incident "{id}". `fupan incidents` lists those that are going on.')
    return seen[0]

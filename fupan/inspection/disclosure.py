"""What of an incident a data role may see. Inspections themselves read everything."""

from collections.abc import Iterable
from dataclasses import replace

from fupan.callers import Caller
from fupan.incidents import Drill, Handling, Incident, News, Signal, Told
from fupan.segments import lies_within
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.restriction import restricted, row_limits
from fupan.workspace import Workspace


def disclosed(workspace: Workspace, reader: Caller, incidents: Iterable[Incident]) -> list[Incident]:
    """Series that lie within the role's rows, and the lateness of its tables. Logs and errors can hold anything."""
    if reader.sees_all:
        return list(incidents)
    if (role := reader.access) is None:
        return []
    seen = Dictionary(restricted(replace(workspace, caller=reader)))

    def are_known(names: Iterable[str], strand: Signal) -> bool:
        return all(name in seen.reachable(table) for name in names for table in strand.tables)

    def is_open(strand: Signal) -> bool:
        if strand.kind != "anomaly":
            return strand.kind == "stale" and strand.subject in seen.tables and not strand.error
        # The dictionary may have changed since, so the tables are those that the series was computed from.
        if strand.metric not in seen.metrics or not set(strand.tables) <= seen.tables.keys():
            return False
        limits = (row_limits(seen, role, table) if table in role.shared else role.rows for table in strand.tables)
        return are_known(strand.segment, strand) and all(lies_within(strand.segment, each) for each in limits)

    def drill_of(incident: Incident) -> Drill | None:
        """It spans all of the leading series, and every dimension."""
        drill = incident.drill
        if not drill or role.hide or not all(map(is_open, incident.strands)):
            return None
        closed = workspace.settings.events.keys() - seen.workspace.settings.events.keys()
        occasions = [name for name in drill.occasions if name not in closed]
        return drill.model_copy(update={"occasions": occasions}) if are_known(drill.searched, incident.lead) else None

    found = []
    for incident in incidents:
        if strands := list(filter(is_open, incident.strands)):
            # A model wrote its note with other incidents in view.
            own = incident.model_copy(update={"strands": strands, "drill": drill_of(incident), "triage": None})
            told = [Told(event=each.event, at=each.at) for each in incident.told]
            found.append(own.model_copy(update={"told": told, "handling": _handling(incident, own)}))
    return found


def _handling(incident: Incident, own: Incident) -> Handling | None:
    """The segment that someone acknowledged may name other roles' values."""
    if not (handling := incident.handling):
        return None
    is_overtaken = any(told.event == "worsened" for told in incident.told) and incident.outgrew(handling)
    return None if is_overtaken else handling.model_copy(update={"segment": own.watched})


def disclosed_places(workspace: Workspace, reader: Caller, places: Iterable[str]) -> list[str]:
    """The steps of a chain whose health the reader can be told."""
    if reader.sees_all or reader.access is None:
        return list(places) if reader.sees_all else []
    seen = restricted(replace(workspace, caller=reader)).settings
    known = {*(f"table:{name}" for name in seen.tables), *(f"metric:{name}" for name in seen.metrics)}
    return [place for place in places if place in known]


def disclosed_news(workspace: Workspace, channel: str, news: Iterable[News]) -> list[News]:
    reader = workspace.heard_by(channel)
    return [
        each.model_copy(update={"incident": incident, "absorbed": disclosed(workspace, reader, each.absorbed)})
        for each in news
        for incident in disclosed(workspace, reader, [each.incident])
    ]

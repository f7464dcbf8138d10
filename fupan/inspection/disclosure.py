"""What of an incident a data role may see. Inspections themselves read everything."""

from collections.abc import Iterable
from dataclasses import replace

from fupan.callers import Caller
from fupan.incidents import Incident, News, Signal
from fupan.segments import lies_within
from fupan.semantic.restriction import restricted
from fupan.workspace import Workspace


def disclosed(workspace: Workspace, reader: Caller, incidents: Iterable[Incident]) -> list[Incident]:
    """Series that lie within the role's rows, and the lateness of its tables. Logs and errors can hold anything."""
    if reader.sees_all:
        return list(incidents)
    if (role := reader.access) is None:
        return []
    settings = restricted(replace(workspace, caller=reader)).settings
    dimensions = {name for table in settings.tables.values() for name in table.dimensions}

    def is_open(strand: Signal) -> bool:
        if strand.kind != "anomaly":
            return strand.kind == "stale" and strand.subject in settings.tables and not strand.error
        within = lies_within(strand.segment, role.rows) or set(strand.tables) <= set(role.shared)
        return within and strand.metric in settings.metrics and strand.segment.keys() <= dimensions

    found = []
    for incident in incidents:
        if strands := list(filter(is_open, incident.strands)):
            whole = len(strands) == len(incident.strands)
            # The drill-down spans all of the leading series, and every dimension.
            drill = incident.drill if whole and not role.hide else None
            # A model wrote its note with other incidents in view.
            found.append(incident.model_copy(update={"strands": strands, "drill": drill, "triage": None}))
    return found


def disclosed_news(workspace: Workspace, channel: str, news: Iterable[News]) -> list[News]:
    reader = workspace.heard_by(channel)
    return [
        each.model_copy(update={"incident": incident, "absorbed": disclosed(workspace, reader, each.absorbed)})
        for each in news
        for incident in disclosed(workspace, reader, [each.incident])
    ]

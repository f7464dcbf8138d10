"""Listing incidents, and acknowledging or muting one."""

from datetime import UTC, datetime
from typing import Literal

from fupan.errors import InputError
from fupan.incidents import Handling, Incident
from fupan.inspection.disclosure import disclosed
from fupan.periods import parse_duration
from fupan.store.database import connect
from fupan.store.incidents import find_incident, incidents_since, set_handling
from fupan.workspace import Workspace

Action = Literal["acknowledged", "muted", "open"]


def list_incidents(workspace: Workspace, *, ended: int = 0) -> list[Incident]:
    """Those that are going on, and so many of the latest besides."""
    with connect(workspace) as store, store.begin():
        found = incidents_since(store, datetime(9999, 1, 1, tzinfo=UTC))
        found += incidents_since(store, datetime(1800, 1, 1, tzinfo=UTC), ended) if ended else []
    return disclosed(workspace, workspace.caller, {each.id: each for each in found if each.ending != "merged"}.values())


def handle(workspace: Workspace, name: str, action: Action, by: str, lasting: str | None = None) -> Incident:
    now = datetime.now(UTC).replace(microsecond=0)
    until = now + parse_duration(lasting) if lasting else None
    with connect(workspace) as store, store.begin():
        incident = find_incident(store, name.strip())
        # A mute holds for everyone, so it takes someone who sees all of it.
        seen = disclosed(workspace, workspace.caller, [incident])
        if not seen or seen[0].strands != incident.strands:
            raise InputError(f"incident {name} reaches beyond your data role.")
        if not incident.live and action != "open" and not (action == "muted" and until):
            raise InputError(f"incident {incident.id} has recovered. To silence its return, mute it with --for 24h.")
        handling = None
        if action != "open":
            handling = Handling(state=action, by=by, at=now, until=until, segment=incident.watched)
        set_handling(store, incident.id, handling)
    return seen[0].model_copy(update={"handling": handling})

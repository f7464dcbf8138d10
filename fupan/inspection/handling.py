"""Listing incidents, and acknowledging or muting one."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Connection

from fupan.errors import InputError
from fupan.incidents import Handling, Incident
from fupan.inspection.disclosure import Disclosure, disclosed
from fupan.periods import parse_duration
from fupan.store.database import connect, taking_turns
from fupan.store.incidents import ended_incidents, ended_with, find_incident, live_incidents, set_handling
from fupan.store.marks import read_mark, set_mark
from fupan.workspace import Workspace

Action = Literal["acknowledged", "muted", "open"]
MUTES = "mutes"
"""This mark says until when each incident is muted, so that no round has to read the old ones to find out."""


def list_incidents(workspace: Workspace, *, ended: int = 0) -> list[Incident]:
    """Those that are going on, and so many of the last to end."""
    with connect(workspace) as store, store.begin():
        live = live_incidents(store)
    return disclosed(workspace, workspace.caller, live) + (list_ended(workspace, ended) if ended else [])


def list_ended(workspace: Workspace, most: int, skip: int = 0) -> list[Incident]:
    """The last to end first."""
    with connect(workspace) as store, store.begin():
        if workspace.caller.sees_all:
            return ended_incidents(store, most, skip)
        disclosure = Disclosure(workspace, workspace.caller)
        return disclosure.incidents(ended_with(store, disclosure.is_open, most, skip))


def handle(workspace: Workspace, name: str, action: Action, by: str, lasting: str | None = None) -> Incident:
    now = datetime.now(UTC).replace(microsecond=0)
    until = now + parse_duration(lasting) if lasting else None
    with taking_turns(workspace, MUTES), connect(workspace) as store, store.begin():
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
        if action == "muted" and until:
            set_mark(store, MUTES, _mutes(store, now) | {incident.id: until})
    return seen[0].model_copy(update={"handling": handling})


def muted_incidents(store: Connection, now: datetime) -> list[Incident]:
    """Those that were muted until after now, however long ago they ended."""
    found = []
    for name in _mutes(store, now):
        with suppress(InputError):  # It has been dropped for its age.
            found.append(find_incident(store, name))
    return found


def _mutes(store: Connection, now: datetime) -> dict[str, datetime]:
    ends = {name: datetime.fromisoformat(until) for name, until in (read_mark(store, MUTES) or {}).items()}
    return {name: until for name, until in ends.items() if until > now}

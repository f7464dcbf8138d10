"""Incidents, and what people have done about them. The caller holds the transaction."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Select, select

from fupan.errors import InputError
from fupan.incidents import Handling, Incident, Signal
from fupan.store.schema import incidents

_INCIDENTS = select(incidents.c.body, incidents.c.handling)
_ENDED = _INCIDENTS.where(incidents.c.over_at.is_not(None), incidents.c.ending.is_distinct_from("merged")).order_by(
    incidents.c.over_at.desc(), incidents.c.id
)


def incidents_between(store: Connection, since: datetime, until: datetime) -> list[Incident]:
    """Those that are going on, or were at some time in between. Oldest first."""
    between = (incidents.c.over_at >= since) & (incidents.c.start <= until)
    wanted = _INCIDENTS.where(incidents.c.over_at.is_(None) | between)
    return _read(store, wanted.order_by(incidents.c.start, incidents.c.id.desc()))


def live_incidents(store: Connection) -> list[Incident]:
    """Oldest first."""
    return _read(store, _INCIDENTS.where(incidents.c.over_at.is_(None)).order_by(incidents.c.start, incidents.c.id))


def ended_incidents(store: Connection, most: int, skip: int = 0) -> list[Incident]:
    """The last to end first. One that was merged into another is left out."""
    return _read(store, _ENDED.limit(most).offset(skip))


def ended_with(store: Connection, wanted: Callable[[Signal], bool], most: int, skip: int = 0) -> list[Incident]:
    """Those of `ended_incidents` that have a wanted strand. Of the others only the strands are read."""
    strands, outline = TypeAdapter(list[Signal]), _ENDED.with_only_columns(incidents.c.id, incidents.c.body["strands"])
    with store.execute(outline.execution_options(yield_per=500)) as rows:
        matching = (name for name, stored in rows if any(map(wanted, strands.validate_python(stored))))
        names = list(islice(matching, skip, skip + most))
    return [each for name in names for each in _read(store, _INCIDENTS.where(incidents.c.id == name))]


def find_incident(store: Connection, name: str) -> Incident:
    if not (found := _read(store, _INCIDENTS.where(incidents.c.id == name))):
        raise InputError(f'this workspace has no incident "{name}". `fupan incidents` lists those that are going on.')
    return find_incident(store, found[0].part_of) if found[0].ending == "merged" and found[0].part_of else found[0]


def save_incidents(store: Connection, changed: Iterable[Incident]) -> None:
    """A new one brings its handling. A known one keeps what the store has, which a person may have just changed."""
    for incident in changed:
        body = incident.model_dump(mode="json")
        handling = body.pop("handling")
        row = {"start": incident.start, "over_at": incident.closed_at, "ending": incident.ending, "body": body}
        if not store.execute(incidents.update().where(incidents.c.id == incident.id), row).rowcount:
            store.execute(incidents.insert(), {"id": incident.id, "handling": handling, **row})


def set_handling(store: Connection, name: str, handling: Handling | None) -> None:
    value = handling.model_dump(mode="json") if handling else None
    store.execute(incidents.update().where(incidents.c.id == name).values(handling=value))


def _read(store: Connection, wanted: Select[Any, Any]) -> list[Incident]:
    return [Incident.model_validate({**body, "handling": handling}) for body, handling in store.execute(wanted)]

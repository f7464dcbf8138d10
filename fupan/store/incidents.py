"""Incidents, and what people have done about them. The caller holds the transaction."""

from collections.abc import Iterable
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, select

from fupan.errors import InputError
from fupan.incidents import Handling, Incident
from fupan.store.schema import incidents


def incidents_since(store: Connection, since: datetime, most: int | None = None) -> list[Incident]:
    """Those that are going on, or were closed since then. Oldest first."""
    return _read(store, incidents.c.over_at.is_(None) | (incidents.c.over_at >= since.astimezone(UTC)), most)


def find_incident(store: Connection, name: str) -> Incident:
    if not (found := _read(store, incidents.c.id == name)):
        raise InputError(f'this workspace has no incident "{name}". `fupan incidents` lists those that are going on.')
    return find_incident(store, found[0].part_of) if found[0].ending == "merged" and found[0].part_of else found[0]


def save_incidents(store: Connection, changed: Iterable[Incident]) -> None:
    for incident in changed:
        body = incident.model_dump(mode="json", exclude={"handling"})
        row = {"start": incident.start.astimezone(UTC), "over_at": incident.closed_at, "body": body}
        if not store.execute(incidents.update().where(incidents.c.id == incident.id), row).rowcount:
            store.execute(incidents.insert(), {"id": incident.id, **row})
            set_handling(store, incident.id, incident.handling)


def set_handling(store: Connection, name: str, handling: Handling | None) -> None:
    value = handling.model_dump(mode="json") if handling else None
    store.execute(incidents.update().where(incidents.c.id == name).values(handling=value))


def _read(store: Connection, condition: ColumnElement[bool], most: int | None = None) -> list[Incident]:
    wanted = select(incidents.c.body, incidents.c.handling).where(condition)
    found = store.execute(wanted.order_by(incidents.c.start.desc(), incidents.c.id).limit(most)).all()
    return [Incident.model_validate({**body, "handling": handling}) for body, handling in reversed(found)]

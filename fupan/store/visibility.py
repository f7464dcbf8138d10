"""Which stored runs a connection's caller may see. Whatever hangs on a run is read through this condition."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, select, true

from fupan.callers import Caller
from fupan.settings.roles import Role
from fupan.store.schema import runs


def caller_of(store: Connection) -> Caller:
    caller: Caller = store.info["caller"]
    return caller


def visible(store: Connection, run: ColumnElement[Any]) -> ColumnElement[bool]:
    """The caller holds the transaction. What belongs to no retrospective was computed over everything."""
    if (caller := caller_of(store)).sees_all:
        return true()
    recorded = store.scalars(select(runs.c.access).distinct())
    covered = [access for access in recorded if caller.covers(Role.model_validate_json(access))]
    return run.in_(select(runs.c.id).where(runs.c.access.in_(covered)).correlate(None))


def may_see(store: Connection, run: str, reader: Caller) -> bool:
    """The caller holds the transaction."""
    access = store.scalar(select(runs.c.access).where(runs.c.id == run))
    return reader.covers(Role.model_validate_json(access or "{}"))

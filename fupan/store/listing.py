"""Runs with what they are about, without the cost of loading their findings. The caller holds the transaction."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, select

from fupan.claims import Frozen
from fupan.findings import Status
from fupan.settings.fields import Days, Segment
from fupan.store.database import in_utc
from fupan.store.schema import runs, sections
from fupan.store.visibility import visible


class Listed(Frozen):
    run: str
    status: Status
    started_at: datetime
    error: str | None
    metrics: list[str]
    scope: Segment
    period: Days
    campaign: str | None


def read_listed(
    store: Connection, most: int, skip: int = 0, statuses: Collection[Status] = (), run: str | None = None
) -> list[Listed]:
    """The latest first."""
    brief = sections.c.body
    wanted = select(
        runs.c.id.label("run"),
        runs.c.status,
        runs.c.started_at,
        runs.c.error,
        brief["metrics"].label("metrics"),
        brief["scope"].label("scope"),
        brief["windows", "period"].label("period"),
        brief["campaign_name"].label("campaign"),
    ).join_from(runs, sections, (sections.c.run == runs.c.id) & (sections.c.name == "brief"))
    wanted = wanted.where(visible(store, runs.c.id))
    if statuses:
        wanted = wanted.where(runs.c.status.in_(list(statuses)))
    if run is not None:
        wanted = wanted.where(runs.c.id == run)
    found = store.execute(wanted.order_by(runs.c.started_at.desc(), runs.c.id).limit(most).offset(skip)).mappings()
    return [Listed.model_validate({**row, "started_at": in_utc(row["started_at"])}) for row in found]

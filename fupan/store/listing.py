"""Runs with what they are about, without loading their findings. The caller holds the transaction."""

from datetime import datetime

from sqlalchemy import Connection, select

from fupan.claims import Frozen
from fupan.findings import Status
from fupan.settings.fields import Days, Segment
from fupan.store.runs import RETROSPECTIVES, UNSIGNED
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
    store: Connection, most: int, skip: int = 0, *, unsigned: bool = False, run: str | None = None
) -> list[Listed]:
    """The latest first."""
    wanted = select(runs.c.id.label("run"), runs.c.status, runs.c.started_at, runs.c.error)
    wanted = wanted.where(UNSIGNED if unsigned else RETROSPECTIVES, visible(store, runs.c.id))
    if run is not None:
        wanted = wanted.where(runs.c.id == run)
    # The page comes first, so that no other run's brief is read.
    page = wanted.order_by(runs.c.started_at.desc(), runs.c.id.desc()).limit(most).offset(skip).subquery()
    brief = sections.c.body  # Most of it is the dictionary, which is slow to load.
    told = {"metrics": "metrics", "scope": "scope", "period": ("windows", "period"), "campaign": "campaign_name"}
    briefs = select(page, *(brief[path].label(name) for name, path in told.items()))
    briefs = briefs.join(sections, (sections.c.run == page.c.run) & (sections.c.name == "brief"))
    found = store.execute(briefs.order_by(page.c.started_at.desc(), page.c.run.desc()))
    return list(map(Listed.model_validate, found.mappings()))


def runs_ending(store: Connection, ending: str, most: int) -> list[str]:
    wanted = select(runs.c.id).where(RETROSPECTIVES, runs.c.id.endswith(ending, autoescape=True))
    return list(store.scalars(wanted.where(visible(store, runs.c.id)).limit(most)))

"""Runs, and the sections that their steps save."""

from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, Literal

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, select

from fupan.brief import Brief
from fupan.callers import Caller
from fupan.errors import InputError
from fupan.findings import Findings, Status
from fupan.store.database import in_utc
from fupan.store.schema import queries, runs, sections
from fupan.store.visibility import caller_of, visible

RETROSPECTIVES = runs.c.flow == "retrospective"


def new_run(now: datetime) -> str:
    return f"{now:%Y%m%d-%H%M%S}-{token_hex(3)}"


def start_run(store: Connection, brief: Brief) -> None:
    with store.begin():
        _afresh(store, brief.run, "retrospective", f"{', '.join(brief.metrics)} {brief.windows.period}", brief.caller)
        store.execute(sections.insert(), {"run": brief.run, "name": "brief", "body": brief.model_dump(mode="json")})


def open_run(store: Connection, run: str, flow: str, title: str) -> None:
    """For a question, a diagnosis or an evaluation. What hangs on it is shown only to those who cover its caller."""
    with store.begin():
        _afresh(store, run, flow, title, caller_of(store))


def _afresh(store: Connection, run: str, flow: str, title: str, caller: Caller) -> None:
    """A run that is tried again starts afresh. The queries of the earlier attempt stay in the log, uncited."""
    assert caller.access
    row = {"id": run, "flow": flow, "status": "running", "title": title, "started_at": datetime.now(UTC)}
    store.execute(queries.update().where(queries.c.run == run).values(result=None))
    store.execute(sections.delete().where(sections.c.run == run))
    store.execute(runs.delete().where(runs.c.id == run))
    store.execute(runs.insert(), row | {"access": caller.access.model_dump_json(exclude_defaults=True)})


def save_section(store: Connection, run: str, name: str, section: Any) -> None:
    with store.begin():
        store.execute(sections.delete().where(sections.c.run == run, sections.c.name == name))
        store.execute(sections.insert(), {"run": run, "name": name, "body": to_jsonable_python(section)})


def finish_run(store: Connection, run: str, status: Status | Literal["done"], error: str | None = None) -> None:
    with store.begin():
        store.execute(runs.update().where(runs.c.id == run).values(status=status, error=error))


def load_findings(store: Connection, run: str, root: Path) -> Findings:
    """Whatever the run has saved, whether or not it finished."""
    with store.begin():
        wanted = select(runs.c.status, runs.c.error).where(runs.c.id == run, RETROSPECTIVES, visible(store, runs.c.id))
        found = store.execute(wanted).mappings().first()
        saved = store.execute(select(sections.c.name, sections.c.body).where(sections.c.run == run)).all()
    if found is None:
        raise InputError(f'this workspace has no run "{run}". `fupan runs` lists its runs.')
    bodies = {section.name: section.body for section in saved}
    return Findings.model_validate({**found, **bodies, "brief": {**bodies["brief"], "root": root}})


def recent_runs(store: Connection, most: int) -> list[dict[str, Any]]:
    wanted = select(runs.c.id.label("run"), runs.c.status, runs.c.started_at, runs.c.title)
    with store.begin():
        found = store.execute(
            wanted.where(RETROSPECTIVES, visible(store, runs.c.id)).order_by(runs.c.started_at.desc()).limit(most)
        ).mappings()
        return [{**run, "started_at": in_utc(run["started_at"])} for run in found]

"""Runs, and the sections that their steps save."""

from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, Literal

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, select

from fupan.brief import Brief
from fupan.callers import Caller
from fupan.errors import InputError, Refusal
from fupan.findings import Findings, Status
from fupan.store.schema import queries, runs, sections
from fupan.store.upserts import put
from fupan.store.visibility import caller_of, recorded, visible

RETROSPECTIVES = runs.c.flow == "retrospective"
UNSIGNED = runs.c.status.in_(["draft", "blocked"])
SIGNED = runs.c.status.in_(["approved", "rejected"])


def new_run(now: datetime) -> str:
    return f"{now:%Y%m%d-%H%M%S}-{token_hex(3)}"


def start_run(store: Connection, brief: Brief) -> None:
    with store.begin():
        _afresh(store, brief.run, "retrospective", f"{', '.join(brief.metrics)} {brief.windows.period}", brief.caller)
        store.execute(sections.insert(), {"run": brief.run, "name": "brief", "body": brief.model_dump(mode="json")})


def open_run(store: Connection, run: str, flow: str, title: str) -> None:
    """For a question or a diagnosis. What hangs on it is shown only to those who cover its caller."""
    with store.begin():
        _afresh(store, run, flow, title, caller_of(store))


def record_run(store: Connection, run: str, flow: str, title: str) -> None:
    """One whose work is done. An open one that no process holds would be taken for abandoned."""
    with store.begin():
        _afresh(store, run, flow, title, caller_of(store), "done")


def _afresh(store: Connection, run: str, flow: str, title: str, caller: Caller, status: str = "running") -> None:
    """A run that is tried again starts afresh. The queries of the earlier attempt stay in the log, uncited."""
    assert caller.access
    row = {"id": run, "flow": flow, "status": status, "title": title, "started_at": datetime.now(UTC)}
    store.execute(queries.update().where(queries.c.run == run).values(result=None))
    if store.scalar(select(runs.c.id).where(runs.c.id == run, SIGNED)):
        raise Refusal(f"run {run} is signed, and cannot be started again. Run a new retrospective.")
    store.execute(sections.delete().where(sections.c.run == run))
    store.execute(runs.delete().where(runs.c.id == run))
    store.execute(runs.insert(), row | {"access": recorded(caller.access)})


def save_section(store: Connection, run: str, name: str, section: Any) -> None:
    with store.begin():
        put(store, sections, run=run, name=name, body=to_jsonable_python(section))


def finish_run(store: Connection, run: str, status: Status | Literal["done"], error: str | None = None) -> None:
    """A signature stands, whatever becomes of the flow that wrote the draft."""
    with store.begin():
        store.execute(runs.update().where(runs.c.id == run, ~SIGNED).values(status=status, error=error))


def unfinished_runs(store: Connection) -> dict[str, str]:
    """With the flow of each. Whose they are does not matter."""
    with store.begin():
        return dict(store.execute(select(runs.c.id, runs.c.flow).where(runs.c.status == "running")).all())


def load_findings(store: Connection, run: str, root: Path, *, brief_only: bool = False) -> Findings:
    """Whatever the run has saved, whether or not it finished."""
    # In one statement, so that the status and the sections are of one moment.
    wanted = select(sections.c.name, sections.c.body, runs.c.status, runs.c.error).join_from(runs, sections)
    wanted = wanted.where(sections.c.name == "brief") if brief_only else wanted
    with store.begin():
        saved = store.execute(wanted.where(runs.c.id == run, RETROSPECTIVES, visible(store, runs.c.id))).all()
    if not saved:
        raise InputError(f'this workspace has no run "{run}". `fupan runs` lists its runs.')
    bodies = {section.name: section.body for section in saved}
    bodies["brief"]["root"] = root
    return Findings.model_validate({"status": saved[0].status, "error": saved[0].error, **bodies})


def recent_runs(store: Connection, most: int) -> list[dict[str, Any]]:
    wanted = select(runs.c.id.label("run"), runs.c.status, runs.c.started_at, runs.c.title)
    with store.begin():
        wanted = wanted.where(RETROSPECTIVES, visible(store, runs.c.id)).order_by(runs.c.started_at.desc())
        return list(map(dict, store.execute(wanted.limit(most)).mappings()))

"""The health of Prefect's jobs, judged as an inspection judges it."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from fupan.errors import ServiceError
from fupan.inspection.chains import resolve_chain
from fupan.inspection.job_reader import JobReader
from fupan.inspection.job_survey import survey
from fupan.report.jobs import describe_job, describe_risks
from fupan.semantic.dictionary import Dictionary
from fupan.team.specialists.requests import Line, Request
from fupan.wording import phrases
from fupan.workspace import Workspace

Row = dict[str, Any]


def job_health(workspace: Workspace, line: Line, values: Mapping[str, Any]) -> Iterator[Row]:
    reader = JobReader(lambda route, body: line.send(Request("POST", route, {}, body)))
    try:
        found = survey(reader, workspace, values.get("at") or datetime.now(UTC), values.get("job"))
    except (ValidationError, KeyError):
        raise ServiceError("the scheduler does not answer as Prefect 3 does. Check its url.") from None
    language = workspace.settings.language
    for job in found.jobs:
        yield {
            **job.model_dump(include={"job", "entries", "fault", "since", "run", "log", "remedy", "risks", "runs"}),
            "headline": describe_job(job, language)[0],
            "fix": job.remedy and phrases(language)[f"job_remedy.{job.remedy}"],
            "warnings": dict(zip(job.risks, describe_risks(job, language), strict=True)),
            **_neighbours(workspace, job.entries),
        }


def _neighbours(workspace: Workspace, entries: list[str]) -> Row:
    """From the chains: the warehouses of the tables on either side of the job."""
    dictionary, tables = Dictionary(workspace), workspace.settings.tables
    beside = [
        step.removeprefix("table:")
        for steps in (resolve_chain(dictionary, name) for name in workspace.settings.chains)
        if any(f"job:{entry}" in steps for entry in entries)
        for step in steps
        if step.startswith("table:")
    ]
    return {"connections": sorted({tables[name].source.connection or "" for name in beside} - {""})}


READERS: dict[str, Callable[[Workspace, Line, Mapping[str, Any]], Iterator[Row]]] = {"job_health": job_health}
"""The builtin operations that read a service."""

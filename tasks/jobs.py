"""Surveying the watched jobs on the configured Prefect server."""

import logging
import os
import re
from collections import defaultdict
from dataclasses import asdict
from datetime import datetime
from json import JSONDecodeError

from httpx import HTTPError, InvalidURL
from prefect.client.orchestration import get_client
from prefect.exceptions import PrefectHTTPStatusError
from prefect.settings import get_current_settings, temporary_settings
from pydantic import ValidationError

from fupan.errors import suggest
from fupan.inspection.job_records import KnownJob, LogRecord, limits_of, match_entries
from fupan.inspection.jobs import Finding, find_fault, foresee
from fupan.inspection.remedies import explain
from fupan.jobs import JobHealth, JobSurvey
from fupan.settings.jobs import Job
from fupan.tasks.job_reader import JobReader
from fupan.workspace import Workspace

SHORTEST_SECRET = 8
# Prefect's five retries would hold up an inspection for a minute or more.
RETRIES = 2


def survey_jobs(workspace: Workspace, at: datetime) -> JobSurvey:
    """The health of every watched job as of `at`. What cannot be watched is reported, and not raised."""
    if not (entries := workspace.settings.jobs):
        return JobSurvey()
    # Without an address, `get_client` would start a temporary server.
    if not get_current_settings().api.url:
        reason = "no Prefect server is configured. Set PREFECT_API_URL, or run `fupan serve`."
        return JobSurvey(broken=dict.fromkeys(entries, reason))
    try:
        with temporary_settings({"client.max_retries": RETRIES}), get_client(sync_client=True) as client:
            return _survey(JobReader(client), workspace, at)
    except PrefectHTTPStatusError as error:
        status = error.response.status_code
        check = "PREFECT_API_AUTH_STRING or PREFECT_API_KEY" if status in (401, 403) else "PREFECT_API_URL and its log"
        reason = f"the Prefect server answered HTTP {status}. Check {check}."
    except (HTTPError, InvalidURL, JSONDecodeError, ValidationError) as error:
        reason = f"the Prefect server does not answer ({type(error).__name__}). Start it, or check PREFECT_API_URL."
    return JobSurvey(broken=dict.fromkeys(entries, reason))


def _survey(reader: JobReader, workspace: Workspace, at: datetime) -> JobSurvey:
    entries = workspace.settings.jobs
    known = reader.jobs({tag for entry in entries.values() for tag in entry.tags})
    matched = match_entries(entries, known)
    watchers: dict[KnownJob, list[str]] = defaultdict(list)
    for name in sorted(matched, key=lambda name: len(matched[name])):
        for job in matched[name]:
            watchers[job].append(name)
    runs = reader.runs(list(watchers), at)
    upcoming = reader.with_a_run_after(at) if any(job.schedule == "active" for job in watchers) else set()
    deployed = {job.flow for job in watchers if job.deployment}
    secrets = _secrets(workspace)

    def health(job: KnownJob) -> JobHealth:
        calm = foresee(job, watchers[job], runs[job.id], job.id in upcoming, at)
        if not (finding := find_fault(runs[job.id], limits_of(entries[name] for name in watchers[job]), at)):
            return calm
        explanation = explain(job, finding, _logs(reader, finding, at), secrets)
        fault = {key: value for key, value in vars(finding).items() if key != "run"}
        run = {"state": finding.run.state, "link": _link(finding.run.id)}
        return calm.model_copy(update=fault | run | asdict(explanation))

    # A flow that only ever runs through its deployments is no job of its own.
    jobs = [job for job in watchers if job.deployment or runs[job.id] or job.flow not in deployed]
    return JobSurvey(
        jobs=[health(job) for job in sorted(jobs, key=lambda job: job.name)],
        broken={name: _unmatched(name, entries[name], known) for name, found in matched.items() if not found},
    )


def _logs(reader: JobReader, finding: Finding, at: datetime) -> list[LogRecord]:
    if finding.fault == "late":
        return []
    # Asked for alone, errors cannot be buried under a page of chatter.
    errors = reader.logs(finding.run, at, logging.ERROR) if finding.fault == "failed" else []
    return errors or reader.logs(finding.run, at)


def _link(run: str) -> str | None:
    ui = get_current_settings().ui_url
    return ui and f"{re.sub('//[^/]*@', '//', ui).rstrip('/')}/runs/flow-run/{run}"


def _secrets(workspace: Workspace) -> list[str]:
    """What this process knows to be secret, in case a job logged it too. The longest first."""
    channels = " ".join(f"{channel.url} {channel.secret}" for channel in workspace.settings.channels.values())
    named = set(re.findall(r"\$\{(\w+)\}", channels))
    values = (
        value
        for name, value in os.environ.items()
        if name in named or re.search("SECRET|TOKEN|PASSW|_KEY$|WEBHOOK|AUTH_STRING", name)
    )
    return sorted((value for value in values if len(value) >= SHORTEST_SECRET), key=len, reverse=True)


def _unmatched(name: str, entry: Job, known: list[KnownJob]) -> str:
    if entry.tags:
        return f"no flow or deployment in Prefect fits it and has the tags {', '.join(entry.tags)}. Check them."
    wanted = [*entry.deployment, *entry.flow, name][0]
    return f'nothing in Prefect matches "{wanted}". {suggest(wanted, sorted(job.name for job in known))}'

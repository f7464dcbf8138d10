"""Surveying the watched jobs on the configured Prefect server."""

from datetime import datetime
from json import JSONDecodeError
from typing import Any

from pydantic import ValidationError

from fupan.jobs import JobSurvey
from fupan.workspace import Workspace


def survey_jobs(workspace: Workspace, at: datetime) -> JobSurvey:
    """The health of every watched job as of `at`. What cannot be watched is reported, and not raised."""
    if not (entries := workspace.settings.jobs):
        return JobSurvey()

    # These take a second, which an inspection with no jobs is spared.
    from httpx import HTTPError, HTTPStatusError, InvalidURL
    from prefect.client.orchestration import get_client
    from prefect.settings import get_current_settings, temporary_settings

    from fupan.inspection.job_reader import JobReader, Json
    from fupan.inspection.job_survey import survey
    from fupan.tasks.orchestration import IMPATIENT, without_login

    # Without an address, `get_client` would start a temporary server.
    if not get_current_settings().api.url:
        reason = "no Prefect server is configured. Set PREFECT_API_URL, or run `fupan serve`."
        return JobSurvey(broken=dict.fromkeys(entries, reason))
    try:
        with temporary_settings(IMPATIENT), get_client(sync_client=True) as client:

            def post(route: Any, body: Json) -> object:
                return client.request("POST", route, json=body).json()

            found = survey(JobReader(post), workspace, at)
        ui = without_login(get_current_settings().ui_url or "").rstrip("/")
        jobs = [
            job.model_copy(update={"link": f"{ui}/runs/flow-run/{job.run}"}) if ui and job.run else job
            for job in found.jobs
        ]
        return JobSurvey(jobs=jobs, broken=found.broken)
    except HTTPStatusError as error:
        status = error.response.status_code
        check = "PREFECT_API_AUTH_STRING or PREFECT_API_KEY" if status in (401, 403) else "PREFECT_API_URL and its log"
        reason = f"the Prefect server answered HTTP {status}. Check {check}."
    except (HTTPError, InvalidURL, JSONDecodeError, KeyError, ValidationError) as error:
        reason = f"the Prefect server does not answer ({type(error).__name__}). Start it, or check PREFECT_API_URL."
    return JobSurvey(broken=dict.fromkeys(entries, reason))

"""What an inspection found out about the watched jobs, free of wording."""

from datetime import datetime
from typing import Literal

from fupan.claims import Frozen

Fault = Literal["failed", "late", "stuck", "slow"]


class JobHealth(Frozen):
    job: str
    """Its name in Prefect: `flow/deployment`, or the flow's alone."""
    entries: list[str]
    """The entries under `jobs` that watch it."""
    fault: Fault | None = None
    since: datetime | None = None
    """When the fault began."""
    seconds: float | None = None
    """How long it ran, or has been running or waiting."""
    usual_seconds: float | None = None
    log: list[str] = []
    """The telling lines, without secrets."""
    remedy: str | None = None
    """Names the suggested fix in the wording."""
    cause: str | None = None
    """The same for jobs whose faults share a cause."""
    link: str | None = None
    risks: list[str] = []
    """Each names a coming risk in the wording."""


class JobSurvey(Frozen):
    jobs: list[JobHealth] = []
    broken: dict[str, str] = {}
    """Entries under `jobs` that could not be watched, each with the reason."""

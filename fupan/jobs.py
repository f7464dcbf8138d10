"""What an inspection found out about the watched jobs, free of wording."""

from datetime import datetime
from typing import Literal

from fupan.claims import Frozen

Fault = Literal["failed", "late", "stuck", "slow"]
Risk = Literal["creeping", "flaky", "paused", "unscheduled"]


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
    state: str | None = None
    """What Prefect calls the run's state, such as Crashed."""
    streak: int = 0
    """How many runs in a row failed, or were slow."""
    log: list[str] = []
    """The telling lines, without secrets."""
    remedy: str | None = None
    """Names the suggested fix in the wording."""
    cause: str | None = None
    """The same for jobs whose faults share a cause. None where the cause is unknown, or the job's own."""
    run: str | None = None
    """The faulty run's id in Prefect."""
    link: str | None = None
    risks: list[Risk] = []
    """Each names a coming risk in the wording."""
    runs: int = 0
    """How many finished runs were looked at."""
    troubled_runs: int = 0
    """Those that failed, or needed a retry."""
    creep: tuple[float, float] | None = None
    """The usual seconds of the earliest and of the latest of them, where they creep up."""


class JobSurvey(Frozen):
    jobs: list[JobHealth] = []
    broken: dict[str, str] = {}
    """Entries under `jobs` that could not be watched, each with the reason."""

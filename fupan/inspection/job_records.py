"""What Prefect knows of a job, as plain records, and which entries under `jobs` mean it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import filter as matching
from typing import Literal

from fupan.settings.jobs import Job


@dataclass(frozen=True)
class Run:
    id: str
    outcome: Literal["succeeded", "failed", "cancelled"] | None
    state: str
    due: datetime
    started: datetime | None = None
    ended: datetime | None = None
    seconds: float = 0
    """How long an attempt took."""
    attempts: int = 1
    message: str = ""
    pool: str | None = None


@dataclass(frozen=True)
class LogRecord:
    level: int
    text: str


@dataclass(frozen=True)
class KnownJob:
    """A deployment, or the runs of a flow that belong to no deployment."""

    id: str
    flow: str
    deployment: str | None = None
    tags: frozenset[str] = frozenset()
    schedule: Literal["active", "paused"] | None = None
    changed: datetime | None = None
    polled: bool = True
    """Whether a worker has lately asked for its runs."""

    @property
    def name(self) -> str:
        return f"{self.flow}/{self.deployment}" if self.deployment else self.flow


def match_entries(entries: Mapping[str, Job], known: Sequence[KnownJob]) -> dict[str, set[KnownJob]]:
    flows, deployments = defaultdict(list), defaultdict(list)
    for job in known:
        flows[_spelling(job.flow)].append(job)
        if job.deployment:
            deployments[_spelling(job.deployment)].append(job)
            deployments[_spelling(job.name)].append(job)

    def match(name: str, entry: Job) -> set[KnownJob]:
        if not (entry.flow or entry.deployment or entry.tags):
            return _named(flows, [name]) | _named(deployments, [name])
        wanted = [(flows, entry.flow), (deployments, entry.deployment)]
        named = [_named(index, patterns) for index, patterns in wanted if patterns]
        return {job for job in (set.intersection(*named) if named else known) if job.tags.issuperset(entry.tags)}

    return {name: match(name, entry) for name, entry in entries.items()}


def limits_of(narrowest_first: Iterable[Job]) -> Job:
    """Each limit comes from the narrowest entry that sets it."""
    chosen = {key: getattr(entry, key) for entry in reversed([*narrowest_first]) for key in entry.model_fields_set}
    return Job.model_construct(**chosen)


def _named(index: Mapping[str, list[KnownJob]], patterns: list[str]) -> set[KnownJob]:
    names = (
        name
        for pattern in map(_spelling, patterns)
        for name in ([pattern] if pattern in index else matching(index, pattern))
    )
    return {job for name in names for job in index[name]}


def _spelling(name: str) -> str:
    """Prefect calls the function load_orders load-orders."""
    return name.replace("_", "-")

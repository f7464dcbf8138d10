"""The steps of an inspection and of the digest. Series and jobs are handled in batches, since a task costs 15 ms."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from fupan.incidents import Incident
from fupan.inspection import digest, following, observation, recording, rounds
from fupan.inspection.observation import Observation
from fupan.inspection.rounds import Round
from fupan.llm.tracing import attach
from fupan.notify.delivery import deliver
from fupan.prose import Prose
from fupan.report.inspection import Inspection
from fupan.report.page import escape_markdown
from fupan.store.database import taking_turns
from fupan.tasks.jobs import survey_jobs
from fupan.tasks.switch import leave_artifacts, step
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace


@contextmanager
def one_at_a_time(workspace: Path, needed: bool = True) -> Iterator[Workspace]:
    """A second run of the same hour waits for the first, and then finds nothing new."""
    opened = Workspace.open(workspace)
    with taking_turns(opened, "inspection") if needed else nullcontext():
        yield opened


@step
def plan_round(workspace: Workspace, at: str | None, replay: str | None) -> Round:
    round = rounds.plan_round(workspace, at, replay)
    if round.mode == "live":
        attach(workspace, round.run)
    return round


@step
def check_tables(round: Round) -> Observation:
    with open_warehouse(round.workspace) as warehouse:
        return observation.check_tables(warehouse, round)


@step
def watch_metrics(round: Round, seen: Observation) -> Observation:
    with open_warehouse(round.workspace) as warehouse:
        return seen | observation.watch_metrics(warehouse, round, seen.tables)


@step
def watch_jobs(round: Round, seen: Observation) -> Observation:
    return seen | observation.observe_jobs(round, survey_jobs(round.workspace, round.at))


@step
def group_incidents(round: Round, seen: Observation) -> tuple[list[Incident], list[Incident]]:
    """As they were stored, and as they are now."""
    stored = recording.recall(round, seen)
    return stored, following.group_incidents(round, seen, stored)


@step
def drill_down(round: Round, seen: Observation, incidents: list[Incident]) -> list[Incident]:
    with open_warehouse(round.workspace) as warehouse:
        return following.drill_down(warehouse, seen, incidents, round.at)


@step
def triage(round: Round, incidents: list[Incident]) -> tuple[list[Incident], Prose | None]:
    return following.judge_incidents(round, incidents)


@step
def record_incidents(
    round: Round, seen: Observation, stored: list[Incident], incidents: list[Incident], summary: Prose | None
) -> Inspection:
    return recording.record(round, seen, stored, *following.gather_news(round, seen, incidents, round.at), summary)


@step
def replay_hours(round: Round, seen: Observation) -> Inspection:
    with open_warehouse(round.workspace) as warehouse:
        return _shown(
            round.workspace, recording.record(round, seen, [], *following.replay(warehouse, round, seen)), "replay"
        )


@step
def write_digest(workspace: Workspace, at: str | None) -> Inspection:
    now = rounds.parse_time(at, workspace.settings) if at else datetime.now(UTC).replace(microsecond=0)
    return digest.write_digest(workspace, survey_jobs(workspace, now).jobs, now)


@step
def send_messages(workspace: Workspace, result: Inspection, key: str) -> Inspection:
    problems = deliver(workspace).problems if result.stored else []
    return _shown(workspace, result.model_copy(update={"undelivered": problems}), key)


def _shown(workspace: Workspace, result: Inspection, key: str) -> Inspection:
    summary = "\n\n".join([result.markdown, *map(escape_markdown, result.undelivered)])
    leave_artifacts(key, summary, workspace, result.report if result.stored else None)
    return result

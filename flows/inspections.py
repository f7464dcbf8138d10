"""The hourly inspection, and the daily digest."""

from pathlib import Path

from fupan.report.inspection import Inspection
from fupan.tasks import inspection as steps
from fupan.tasks.switch import flow


@flow
def inspection(at: str | None = None, replay: str | None = None, workspace: Path | str = ".") -> Inspection:
    """Judge the hours since the last inspection, and send one message for each real problem.

    Args:
        at: Inspect as of this local time, such as 2026-03-02T14:00. By default, now.
        replay: Days such as 2026-03-02..2026-03-08. Shows what would have been sent, and sends and stores nothing.
        workspace: The folder with fupan.yaml.
    """
    with steps.one_at_a_time(Path(workspace), needed=replay is None) as opened:
        round = steps.plan_round(opened, at, replay)
        seen = steps.watch_metrics(round, steps.check_tables(round))
        if round.mode == "replay":
            return steps.replay_hours(round, seen)
        seen = steps.watch_jobs(round, seen)
        stored, incidents = steps.group_incidents(round, seen)
        incidents, summary = steps.triage(round, steps.drill_down(round, seen, incidents))
        result = steps.record_incidents(round, seen, stored, incidents, summary)
    return steps.send_messages(opened, result, "inspection")


@flow
def digest(at: str | None = None, workspace: Path | str = ".") -> Inspection:
    """Send each chain's health, the incidents that could wait, and the risks that are coming.

    Args:
        at: Write it as of this local time. By default, now.
        workspace: The folder with fupan.yaml.
    """
    with steps.one_at_a_time(Path(workspace)) as opened:
        result = steps.write_digest(opened, at)
    return steps.send_messages(opened, result, "digest")

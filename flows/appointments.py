"""The retrospectives that `fupan serve` starts by itself. Each happens once, however often its flow is run."""

from pathlib import Path

from fupan.flows.retrospectives import report_on
from fupan.investigation.calendar import Appointment
from fupan.report.draft import Draft
from fupan.tasks import appointments as steps
from fupan.tasks.switch import flow


@flow
def checkpoint(campaign: str, checkpoint: str = "end", workspace: Path | str = ".") -> Draft | None:
    """Review a campaign up to one of its checkpoints and tell its channels, if the data is in."""
    folder = Path(workspace)
    return _keep(steps.find_checkpoint(campaign, checkpoint, folder), folder)


@flow
def scheduled_report(report: str, at: str | None = None, workspace: Path | str = ".") -> Draft | None:
    """Write one of `reports:` as of the scheduled time. If its data is late, `fupan serve` comes back to it."""
    folder = Path(workspace)
    return _keep(steps.find_report(report, at, folder), folder)


def _keep(appointment: Appointment, workspace: Path) -> Draft | None:
    with steps.taking_it_on(appointment, workspace) as go_ahead:
        if not go_ahead:
            return None
        draft = steps.already_written(appointment, workspace) or _retrospective(appointment, workspace)
        steps.announce(appointment, draft, workspace)
        return draft


def _review(appointment: Appointment, workspace: Path) -> Draft:
    return report_on(steps.confirm_appointment(appointment, workspace))


# Under this name, Prefect's UI lists it with every other retrospective.
_retrospective = flow(_review, name="retrospective")

"""The steps of a review and of the follow-up. Each is safe to repeat."""

from pathlib import Path
from typing import Literal, TypeVar

from fupan.errors import InputError, Refusal
from fupan.notify.delivery import deliver
from fupan.report.page import escape_markdown
from fupan.review import following, signing
from fupan.review.changes import Changes
from fupan.review.following import FollowUp
from fupan.review.notices import describe_outcome
from fupan.review.sheet import Sheet, read_sheet, sheet_lines
from fupan.review.signing import Signed
from fupan.tasks.switch import leave_artifacts, on_prefect, step
from fupan.workspace import Workspace

Outcome = Literal["approved", "rejected"]
Result = TypeVar("Result", Signed, FollowUp)


def outcome_of(approve: bool, reject: bool, reason: str | None) -> Outcome | None:
    if approve and reject:
        raise InputError("give only one of --approve and --reject.")
    if reason and not (approve or reject):
        raise InputError("--reason goes with a signature. Add --approve or --reject.")
    return "approved" if approve else "rejected" if reject else None


@step
def save_review(workspace: Path, run: str, changes: Changes, by: str | None, version: int | None) -> Sheet:
    opened = _vouched(workspace)
    changed = changes.causes or changes.texts
    sheet = signing.save_changes(opened, run, changes, by, version) if changed else read_sheet(opened, run)
    _show("review", sheet_lines(sheet, opened.settings.language), opened, sheet.report)
    return sheet


@step
def sign_report(
    workspace: Path, run: str, outcome: Outcome, by: str | None, reason: str, version: int | None, changes: Changes
) -> Signed:
    signed = signing.sign(opened := _vouched(workspace), run, outcome, by, reason, version, changes)
    _show("review", signed.summary.splitlines(), opened, signed.report)
    return signed


@step
def measure_outcomes(workspace: Path) -> FollowUp:
    found = following.measure_outcomes(opened := Workspace.open(workspace))
    outcomes = [f"#{action.id} {describe_outcome(opened.settings, action)}" for action in found.measured]
    _show("follow-up", [*outcomes, *found.problems], opened)
    return found


@step
def remind_owners(workspace: Path, found: FollowUp) -> FollowUp:
    return found.model_copy(update={"reminded": following.remind_owners(Workspace.open(workspace))})


@step
def send_notices(workspace: Path, result: Result) -> Result:
    if isinstance(result, Signed) and not result.actions:
        return result
    return result.model_copy(update={"undelivered": deliver(Workspace.open(workspace)).problems})


def _vouched(workspace: Path) -> Workspace:
    opened = Workspace.open(workspace)
    if opened.settings.roles and on_prefect():
        raise Refusal(
            "Prefect has no users, and this workspace has data roles. Review on the web site, or with `fupan review`."
        )
    return opened


def _show(key: str, lines: list[str], workspace: Workspace, report: Path | None = None) -> None:
    if lines:
        leave_artifacts(key, "\n\n".join(escape_markdown(line.strip()) for line in lines if line), workspace, report)

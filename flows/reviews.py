"""A person's review of a stored draft, and the follow-up of the actions that it leads to."""

from pathlib import Path

from fupan.review.changes import Changes
from fupan.review.following import FollowUp
from fupan.review.sheet import Sheet
from fupan.review.signing import Signed
from fupan.tasks import review as steps
from fupan.tasks.switch import flow


@flow
def review(
    run: str,
    by: str | None = None,
    approve: bool = False,
    reject: bool = False,
    reason: str | None = None,
    confirm: list[str] | None = None,
    reject_cause: list[str] | None = None,
    correct: list[str] | None = None,
    edit: list[str] | None = None,
    drop: list[str] | None = None,
    reset: list[str] | None = None,
    version: int | None = None,
    workspace: Path | str = ".",
) -> Sheet | Signed:
    """Decide on a draft's causes, edit it, and sign it. With only the run, show its causes and texts.

    Args:
        run: The retrospective's id.
        by: Who reviews or signs.
        approve: Publish it, and make it a case with actions.
        reject: Close it without a case.
        reason: Why. A blocked report needs one to be approved.
        confirm: Causes, as METRIC:N or METRIC:N=NOTE.
        reject_cause: Causes, likewise.
        correct: Causes with the true one, as METRIC:N=TEXT.
        edit: Texts, as conclusion=TEXT, finding:METRIC=TEXT or advice:INDEX=TEXT.
        drop: Texts to leave out.
        reset: Causes and texts to put back as they were drafted.
        version: The version that was read. Needed to sign or overwrite what someone else has changed.
        workspace: The folder with fupan.yaml.
    """
    folder = Path(workspace)
    changes = Changes.of(*(given or [] for given in (confirm, reject_cause, correct, edit, drop, reset)))
    if outcome := steps.outcome_of(approve, reject, reason):
        return steps.send_notices(folder, steps.sign_report(folder, run, outcome, by, reason or "", version, changes))
    return steps.save_review(folder, run, changes, by, version)


@flow
def follow_up(workspace: Path | str = ".") -> FollowUp:
    """Measure the actions that were done once their data is in, and remind the owners of those that are overdue.

    Args:
        workspace: The folder with fupan.yaml.
    """
    folder = Path(workspace)
    return steps.send_notices(folder, steps.remind_owners(folder, steps.measure_outcomes(folder)))

"""The steps of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

from fupan.evaluation import changes, evaluating, notices
from fupan.evaluation.changes import Changes
from fupan.evaluation.drafts.gathering import gather
from fupan.evaluation.evaluating import Evaluation
from fupan.evaluation.retrospectives import Retrospect
from fupan.inspection.chains import require_channels
from fupan.notify.delivery import deliver
from fupan.report.page import escape_markdown
from fupan.tasks.switch import leave_artifacts, step
from fupan.voice import Voice
from fupan.workspace import Workspace


@step
def run_cases(
    workspace: Path, role: str | None, retrospect: Retrospect, repeat: int | None, cases: Sequence[str]
) -> Evaluation:
    opened = Workspace.open(workspace).acting(role)
    require_channels(opened, ("evaluation", "notify"), opened.settings.evaluation.notify)
    evaluation = evaluating.evaluate(opened, retrospect, repeat, cases)
    lines = notices.summarise(Voice(opened.settings, evaluation.at.year), evaluation)
    leave_artifacts("evaluation", "\n\n".join(map(escape_markdown, lines)), opened)
    return evaluation


@step
def announce_drop(evaluation: Evaluation, workspace: Path) -> Evaluation:
    opened = Workspace.open(workspace)
    if not opened.settings.evaluation.notify:
        return evaluation
    notices.announce_drop(opened, evaluation)
    return evaluation.model_copy(update={"undelivered": deliver(opened).problems})


@step
def draft_from_use(evaluation: Evaluation, workspace: Path, role: str | None) -> Evaluation:
    gathered = gather(Workspace.open(workspace).acting(role), dictionary=False)
    return evaluation.model_copy(update={"drafts": len(gathered.drafts)})


@step
def compare_dictionaries(
    workspace: Path,
    role: str | None,
    retrospect: Retrospect,
    repeat: int | None,
    cases: Sequence[str],
    against: str,
    period: str | None,
) -> Changes:
    return changes.compare(Workspace.open(workspace).acting(role), against, retrospect, repeat, cases, period)

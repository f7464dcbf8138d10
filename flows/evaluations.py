"""An evaluation, and the comparison of two dictionaries."""

from pathlib import Path

from fupan.brief import Brief
from fupan.evaluation.changes import Changes
from fupan.evaluation.evaluating import Evaluation
from fupan.findings import Findings
from fupan.flows.retrospectives import investigate
from fupan.tasks import evaluation as steps
from fupan.tasks.retrospective import fetch_cube, judge_findings, look_further
from fupan.tasks.switch import flow


@flow
def evaluation(
    repeat: int | None = None, cases: list[str] | None = None, workspace: Path | str = ".", role: str | None = None
) -> Evaluation:
    """Score the confirmed cases, tell of a drop, and draft new cases from use.

    Args:
        repeat: How often each case is run.
        cases: Only these. The scores are then not stored.
        workspace: The folder with fupan.yaml.
        role: Only this data role's cases, stored so that those who have it can read the scores.
    """
    scored = steps.run_cases(Path(workspace), role, _retrospect, repeat, cases or [])
    if scored.drops:
        scored = steps.announce_drop(scored, Path(workspace))
    return steps.draft_from_use(scored, Path(workspace), role)


@flow
def dictionary_change(
    against: str,
    period: str | None = None,
    repeat: int | None = None,
    cases: list[str] | None = None,
    workspace: Path | str = ".",
    role: str | None = None,
) -> Changes:
    """Show which metric values and answers differ from those under the dictionary of a git commit."""
    return steps.compare_dictionaries(Path(workspace), role, _retrospect, repeat, cases or [], against, period)


def _retrospect(brief: Brief) -> Findings:
    """Earlier cases are not recalled, for the one that this was drafted from would give the answer away."""
    cube = fetch_cube(brief)
    return judge_findings(look_further(investigate(brief, cube), cube))

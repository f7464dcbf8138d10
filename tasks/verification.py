"""The steps that a replay adds to those of a retrospective."""

from importlib.metadata import version
from pathlib import Path

from fupan.brief import Brief
from fupan.findings import Findings
from fupan.investigation.verification import Verification, compare_findings, with_live_references
from fupan.store.database import connect
from fupan.store.runs import load_findings
from fupan.tasks.switch import step
from fupan.workspace import Workspace


@step
def load_run(run: str, workspace: Path) -> tuple[Findings, Brief]:
    """What the run found, and its brief ready for a replay that stores nothing."""
    opened = Workspace.open(workspace)
    with connect(opened) as store:
        findings = load_findings(store, run, opened.root)
    settings = with_live_references(findings, opened.settings)
    return findings, findings.brief.model_copy(
        update={"replay": True, "version": version("fupan"), "settings": settings}
    )


@step
def compare_claims(stored: Findings, replayed: Findings) -> Verification:
    return compare_findings(stored, replayed)

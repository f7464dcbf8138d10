"""A retrospective, and its replay."""

from pathlib import Path

from fupan.brief import Brief, Request
from fupan.findings import Findings
from fupan.investigation.verification import Verification
from fupan.report.draft import Draft
from fupan.settings.fields import Language
from fupan.tasks import retrospective as steps
from fupan.tasks.switch import flow
from fupan.tasks.verification import compare_claims, load_run


@flow
def retrospective(
    metrics: list[str] | None = None,
    period: str | None = None,
    baseline: str | None = None,
    where: list[str] | None = None,
    campaign: str | None = None,
    language: Language | None = None,
    workspace: Path | str = ".",
) -> Draft:
    """Explain how metrics changed in a period, or what a campaign did, and store the report as a draft.

    Args:
        metrics: Names or synonyms from the dictionary. A campaign brings its own.
        period: Days such as 2026-03-02..2026-03-08, both included.
        baseline: weekdays (the default), previous, last-year, or a period.
        where: Filters such as city=杭州,苏州.
        campaign: A campaign in fupan.yaml.
        language: The report's language, if not the workspace's.
        workspace: The folder with fupan.yaml.
    """
    request = Request.of(
        metrics=metrics, period=period, baseline=baseline, where=where, campaign=campaign, language=language
    )
    return report_on(steps.confirm_metrics(request, Path(workspace)))


@flow
def verify(run: str, workspace: Path | str = ".") -> Verification:
    """Replay a run on today's data with the definitions that it used, and name each claim that no longer holds."""
    stored, brief = load_run(run, Path(workspace))
    return compare_claims(stored, investigate(brief))


def report_on(brief: Brief) -> Draft:
    with steps.keeping_sections(brief):
        findings = investigate(brief)
        return steps.write_report(findings, steps.judge_findings(findings))


def investigate(brief: Brief) -> Findings:
    cube = steps.fetch_cube(brief)
    checks = steps.check_data(brief, cube)
    trends = steps.find_trends(brief, cube)
    factors = steps.decompose(brief, cube)
    trends, causes = steps.drill_down(brief, cube, trends)
    causes = steps.cross_validate(brief, cube, causes)
    effects = steps.measure_effects(brief, cube, causes) if brief.campaign else None
    return Findings(brief=brief, checks=checks, trends=trends, factors=factors, attributions=causes, effects=effects)

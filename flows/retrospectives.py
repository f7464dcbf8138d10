"""A retrospective, and its replay."""

from pathlib import Path

from fupan.brief import Brief, Request, Style
from fupan.findings import Findings
from fupan.investigation.cube import Cube
from fupan.investigation.verification import Verification
from fupan.report.draft import Draft
from fupan.settings.fields import Language
from fupan.tasks import retrospective as steps
from fupan.tasks.requests import read_request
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
    recipe: str | None = None,
    style: Style | None = None,
    today: str | None = None,
    role: str | None = None,
    user: str | None = None,
    ticket: str | None = None,
) -> Draft:
    """Explain how metrics changed in a period, or what a campaign did, and store the report as a draft.

    Args:
        metrics: Names or synonyms from the dictionary, or the request in words. A campaign brings its own.
        period: Days such as 2026-03-02..2026-03-08, both included.
        baseline: weekdays (the default), previous, last-year, or a period.
        where: Filters such as city=杭州,苏州.
        campaign: A campaign in fupan.yaml.
        language: The report's language, if not the workspace's.
        workspace: The folder with fupan.yaml.
        recipe: A recipe, which brings metrics, drill order, evidence and a style.
        style: full, brief or monthly.
        today: The day from which "last week" is seen.
        role: Compute it under this data role, so that those who have it can read it.
        user: Who asked, for the audit log.
        ticket: A request that the web site has stored, in place of all the above.
    """
    asked = {"metrics": metrics, "period": period, "baseline": baseline, "where": where, "campaign": campaign}
    request = Request.of(**asked, language=language, recipe=recipe, style=style, today=today, role=role, user=user)
    return report_on(steps.confirm_metrics(read_request(request, Path(workspace), ticket), Path(workspace)))


@flow
def verify(run: str, workspace: Path | str = ".") -> Verification:
    """Replay a run on today's data with the definitions that it used, and name each claim that no longer holds."""
    stored, brief = load_run(run, Path(workspace))
    cube = steps.fetch_cube(brief)
    return compare_claims(stored, steps.look_again(investigate(brief, cube), cube, stored))


def report_on(brief: Brief) -> Draft:
    with steps.keeping_sections(brief):
        cube = steps.fetch_cube(brief)
        findings = steps.recall_cases(investigate(brief, cube))
        findings = steps.look_further(findings, cube)
        return steps.write_report(steps.judge_findings(findings))


def investigate(brief: Brief, cube: Cube) -> Findings:
    checks = steps.check_data(brief, cube)
    trends = steps.find_trends(brief, cube)
    factors = steps.decompose(brief, cube)
    trends, causes = steps.drill_down(brief, cube, trends)
    causes = steps.cross_validate(brief, cube, causes)
    effects = steps.measure_effects(brief, cube, causes) if brief.campaign else None
    return Findings(brief=brief, checks=checks, trends=trends, factors=factors, attributions=causes, effects=effects)

"""The steps of a retrospective. Each opens what it needs, and saves its section when it has finished."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from fupan.brief import Brief, Request
from fupan.checks.expectations import start_loading
from fupan.findings import Findings
from fupan.findings.causes import Attribution
from fupan.findings.checks import Checks
from fupan.findings.effects import Effects
from fupan.findings.trends import Factor, Trend
from fupan.investigation import attribution, campaign, checking, confirm, cube, evidence, further, trend
from fupan.investigation.comparison import Comparison
from fupan.investigation.cube import Cells, Cube
from fupan.investigation.factors import Decomposer
from fupan.investigation.reading import Reading
from fupan.judge import looking
from fupan.judge.verdicts import judge
from fupan.judgement import Judgement
from fupan.llm.tracing import attach
from fupan.report.draft import Draft
from fupan.report.publish import publish
from fupan.report.render import render_summary
from fupan.review.memory import recall
from fupan.store import runs
from fupan.store.database import connect
from fupan.tasks.runs import under_way
from fupan.tasks.switch import leave_artifacts, on_prefect, step
from fupan.warehouse.door import Warehouse, open_warehouse
from fupan.workspace import Workspace

T = TypeVar("T")


@step
def confirm_metrics(request: Request, workspace: Path) -> Brief:
    with open_warehouse(Workspace.open(workspace).acting(request.role, request.user)) as warehouse:
        return confirm.confirm(warehouse, request)


@step
def fetch_cube(brief: Brief) -> Cube:
    start_loading()
    with _warehouse(brief) as warehouse:
        return cube.fetch_cube(warehouse, brief)


@step
def check_data(brief: Brief, data: Cube) -> Checks:
    with _warehouse(brief) as warehouse:
        return _saved(brief, "checks", checking.check_data(warehouse, brief, data))


@step
def find_trends(brief: Brief, data: Cube) -> dict[str, Trend]:
    return _saved(
        brief, "trends", _per_metric(brief, data, lambda comparison, reading, _: trend.find_trend(comparison, reading))
    )


@step
def decompose(brief: Brief, data: Cube) -> dict[str, list[Factor]]:
    def split(comparison: Comparison, reading: Reading, cells: Cells) -> list[Factor]:
        return Decomposer(comparison, reading, cells).factors(reading.measure.name)

    return _saved(brief, "factors", _per_metric(brief, data, split))


@step
def drill_down(brief: Brief, data: Cube, trends: dict[str, Trend]) -> tuple[dict[str, Trend], dict[str, Attribution]]:
    with _warehouse(brief) as warehouse:
        found = attribution.attribute(warehouse, brief, data, trends)
    settled, causes = ({name: pair[0] for name, pair in found.items()}, {name: pair[1] for name, pair in found.items()})
    return _saved(brief, "trends", settled), _saved(brief, "attributions", causes)


@step
def cross_validate(brief: Brief, data: Cube, found: dict[str, Attribution]) -> dict[str, Attribution]:
    def validate(comparison: Comparison, reading: Reading, cells: Cells) -> Attribution:
        return evidence.cross_validate(comparison, reading, cells, found[reading.measure.name])

    return _saved(brief, "attributions", _per_metric(brief, data, validate))


@step
def measure_effects(brief: Brief, data: Cube, found: dict[str, Attribution]) -> Effects:
    with _warehouse(brief) as warehouse:
        return _saved(brief, "effects", campaign.measure_effects(warehouse, brief, data, found))


@step
def recall_cases(findings: Findings) -> Findings:
    return _with(findings, memory=recall(findings.brief.workspace, findings))


@step
def look_further(findings: Findings, data: Cube) -> Findings:
    model = findings.brief.settings.model
    if not model or findings.checks_with("blocked") or not (offered := list(further.offer(findings, data))):
        return findings
    with _warehouse(findings.brief) as warehouse:
        taken, author = looking.look_further(findings, offered, partial(further.take, warehouse, findings, data))
    return _with(findings, further=taken, judgement=Judgement(model=model.name, authors={"further": author}))


@step
def look_again(findings: Findings, data: Cube, stored: Findings) -> Findings:
    """A replay takes the looks that the model chose then, and asks it nothing."""
    looks = [
        look
        for look in stored.further or []
        if [each.incident for each in findings.causes_of(look.metric)[look.cause : look.cause + 1]]
        == [stored.causes_of(look.metric)[look.cause].incident]
    ]
    if not looks:
        return findings
    with _warehouse(findings.brief) as warehouse:
        return _with(findings, further=[further.take(warehouse, findings, data, look) for look in looks])


@step
def judge_findings(findings: Findings) -> Findings:
    judgement, advice = judge(findings)
    return _with(findings, judgement=judgement, advice=advice)


@step
def write_report(findings: Findings) -> Draft:
    findings = findings.model_copy(update={"status": "blocked" if findings.checks_with("blocked") else "draft"})
    with connect(findings.brief.workspace) as store:
        draft = publish(store, findings)
        runs.finish_run(store, draft.run, draft.status)
    if on_prefect():
        leave_artifacts("retrospective", render_summary(findings, "markdown"), findings.brief.workspace, draft.report)
    return draft


@contextmanager
def keeping_sections(brief: Brief) -> Iterator[None]:
    """If a step fails, the run is marked so, and the sections before it still become a report."""
    with under_way(brief.workspace, brief.run):
        with connect(brief.workspace) as store:
            runs.start_run(store, brief)
        attach(brief.workspace, brief.run)
        yield


def _warehouse(brief: Brief) -> AbstractContextManager[Warehouse]:
    if not brief.replay:
        return open_warehouse(brief.workspace, brief.run)
    # A stored brief says neither where the warehouses are nor where the store is, which logs a replay's queries too.
    live = Workspace.open(brief.root).settings
    settings = brief.settings.model_copy(update={"store": live.store, "connections": live.connections})
    return open_warehouse(replace(brief.workspace, settings=settings))


def _per_metric(brief: Brief, data: Cube, work: Callable[[Comparison, Reading, Cells], T]) -> dict[str, T]:
    with _warehouse(brief) as warehouse:
        return {
            name: work(Comparison(warehouse, brief.of(name), reading.measure.pools), reading, data.cells[name])
            for name, reading in data.readings.items()
        }


def _with(findings: Findings, **sections: object) -> Findings:
    return findings.model_copy(update={name: _saved(findings.brief, name, body) for name, body in sections.items()})


def _saved(brief: Brief, name: str, section: T) -> T:
    if not brief.replay:
        with connect(brief.workspace) as store:
            runs.save_section(store, brief.run, name, section)
    return section

"""Writing a run's report files."""

from pydantic_core import to_json
from sqlalchemy import Connection

from fupan.files import write_whole
from fupan.findings import Findings
from fupan.judgement import Judgement
from fupan.report.draft import Draft, Problem, Ranked, summarise_metric
from fupan.report.editing import plain_text
from fupan.report.render import describe_check, render_html, render_markdown, render_summary
from fupan.store.queries import cited_queries


def publish(store: Connection, findings: Findings) -> Draft:
    brief, windows = findings.brief, findings.brief.windows
    folder, queries = brief.root / "reports", cited_queries(store, brief.run)
    failing = [check for check in (findings.checks.results if findings.checks else []) if check.outcome != "passed"]
    judgement = findings.judgement or Judgement()
    draft = Draft(
        run=brief.run,
        report=folder / f"{brief.run}.html",
        status=findings.status,
        period=str(windows.period),
        partial=any(group.windows.partial for group in brief.groups),
        baseline_days=list(map(str, windows.baseline_calendar)),
        left_out=sorted({str(day) for occasion in windows.left_out for day in occasion.period.days}),
        metrics=[summarise_metric(findings, name) for name in brief.metrics],
        problems=[
            Problem(
                kind=check.kind, outcome=check.outcome, subject=check.subject, message=describe_check(findings, check)
            )
            for check in failing
        ],
        ranking=[
            Ranked(metric=each.metric, cause=each.cause, reason=each.reason and plain_text(findings, each.reason))
            for each in judgement.ranking
        ],
        authors=dict(judgement.authors),
        summary=render_summary(findings, "text"),
    )
    document = draft.model_dump(exclude={"report"}) | {"findings": findings.model_dump(), "queries": queries}
    contents = {
        "json": to_json(document),
        "md": render_markdown(findings).encode(),
        "html": render_html(findings, queries).encode(),
    }
    write_whole(folder, {f"{brief.run}.{suffix}": content for suffix, content in contents.items()})
    return draft

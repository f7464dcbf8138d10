"""Running a case's retrospective, and judging its findings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from statistics import fmean

from fupan.brief import Brief, Request
from fupan.errors import FupanError, ServiceError
from fupan.evaluation.attempts import Attempt, Failure, showing
from fupan.evaluation.cases import RetrospectiveCase, Subject
from fupan.evaluation.references import as_filters
from fupan.findings import Findings
from fupan.investigation.confirm import confirm
from fupan.llm.tracing import span
from fupan.rows import Row
from fupan.settings.fields import Segment
from fupan.warehouse.door import Warehouse

Retrospect = Callable[[Brief], Findings]
"""The steps of a retrospective, in the order that its flow has them."""

_STEPS = {"blocked": "check_data", "verdict": "find_trends", "cause": "drill_down", "effect": "measure_effects"}


@dataclass(frozen=True)
class Reviewer:
    case: RetrospectiveCase
    retrospect: Retrospect

    def attempt(self, warehouse: Warehouse) -> Attempt:
        case = self.case
        attempt = Attempt(section="retrospectives", asked=title_of(case), outcome="right")
        try:
            with span("confirm_metrics"):
                brief = confirm(warehouse, _request(case))
            # As a replay, it stores nothing and leaves no draft to review.
            findings = self.retrospect(brief.model_copy(update={"replay": True}))
        except FupanError as error:
            lack = "service" if isinstance(error, ServiceError) else "data"
            nothing = {"completeness": 0.0, "attribution": None if case.causes is None else 0.0}
            return attempt.model_copy(update={"outcome": "refused", "failure": lack, "said": str(error), **nothing})
        [metric] = brief.metrics
        trend, effect = (findings.trends or {}).get(metric), findings.effect_on(metric)
        verdict = "blocked" if findings.checks_with("blocked") else trend.verdict if trend else "unclear"
        causes = [cause.segment for cause in findings.causes_of(metric)]
        scores = {
            "attribution": None if case.causes is None else attribution(case.causes, causes),
            "completeness": None if case.verdict == "blocked" else completeness(findings, metric),
        }
        failure: Failure | None = None
        if verdict == "blocked":
            failure = None if case.verdict == "blocked" else "blocked"
        elif case.verdict not in (None, verdict):
            failure = "verdict"
        elif case.causes is not None and not _explains(case.causes, causes):
            failure = "cause"
        elif case.lift is not None and not (effect and float(effect.low) <= case.lift <= float(effect.high)):
            failure = "effect"
        if not failure:
            return attempt.model_copy(update=scores)
        silent = {"blocked": True, "verdict": verdict == "unclear", "cause": not causes, "effect": not effect}[failure]
        lift = f"{float(effect.low):.3f}..{float(effect.high):.3f}" if effect else None
        shown = showing(
            _facts(case.verdict, [] if case.causes is None else case.causes or [{}], case.lift),
            _facts(verdict, causes, lift),
        )
        judged = {"outcome": "refused" if silent else "wrong", "failure": failure, "step": _STEPS[failure]}
        return attempt.model_copy(update=scores | shown | judged)


def title_of(subject: Subject) -> str:
    parts = (subject.campaign, subject.metric, subject.period, subject.where and _written(subject.where))
    return " ".join(str(part) for part in parts if part)


def attribution(expected: Iterable[Segment], found: Iterable[Segment]) -> float:
    """F1 over the segments' elements, so that two cities in one cause count as two causes of one city do."""
    wanted, given = _elements(expected), _elements(found)
    return 2 * len(wanted & given) / (len(wanted) + len(given)) if wanted or given else 1.0


def completeness(findings: Findings, metric: str) -> float:
    """The share that the report has, of the parts that its findings call for."""
    trend, causes = (findings.trends or {}).get(metric), findings.causes_of(metric)
    parts = [not findings.checks_with("blocked"), bool(trend and trend.comparable and trend.verdict != "unclear")]
    if trend and trend.verdict == "moved":
        parts += [bool(causes), any(not each.action.startswith("nothing_") for each in findings.advice or [])]
    if causes and findings.brief.settings.metrics[metric].evidence:
        parts.append(any(each.reason != "no_data" for each in causes[0].evidence))
    if findings.brief.campaign:
        parts.append(findings.effect_on(metric) is not None)
    return fmean(parts)


def _explains(expected: list[Segment], found: list[Segment]) -> bool:
    """Every expected cause is found, and the strongest one found is expected. Weaker extras cost only attribution."""
    wanted, leading = _elements(expected), _elements(found[:1])
    return wanted <= _elements(found) and (bool(leading & wanted) or not (leading or wanted))


def _elements(segments: Iterable[Segment]) -> set[frozenset[tuple[str, str]]]:
    return {
        frozenset(zip(segment, map(str, values), strict=True))
        for segment in segments
        if segment
        for values in product(*segment.values())
    }


def _request(case: RetrospectiveCase) -> Request:
    period, where = str(case.period) if case.period else None, as_filters(case.where)
    return Request(metrics=[case.metric], period=period, baseline=case.baseline, where=where, campaign=case.campaign)


def _facts(verdict: str | None, causes: list[Segment], lift: float | str | None) -> list[Row]:
    facts = [("verdict", verdict), *(("cause", _written(each) or "{}") for each in causes), ("lift", lift)]
    return [{"finding": name, "value": value} for name, value in facts if value is not None]


def _written(segment: Segment) -> str:
    return " ".join(f"{name}={','.join(map(str, values))}" for name, values in segment.items())

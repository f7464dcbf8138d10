"""From an approved report to its case and its actions."""

from collections.abc import Iterator
from datetime import date

from sqlalchemy import Connection

from fupan.cases import Action, Case, KnownCause, Signature, Trouble
from fupan.findings import Findings
from fupan.findings.causes import Cause
from fupan.judgement import Advice
from fupan.periods import DAY
from fupan.review.notices import tell_owners
from fupan.review.people import owner_of
from fupan.review.sheet import Sheet, sheet_of
from fupan.review.terms import case_terms
from fupan.settings import Settings
from fupan.settings.fields import Segment
from fupan.store.actions import add_action
from fupan.store.cases import save_case
from fupan.voice import Voice
from fupan.workspace import Workspace

DAYS_TO_ACT = {"short": 7, "long": 30}
MOST_UNDECIDED = 3
PREPARATIONS = ("prepare", "plan", "watch", "add_evidence")
"""These are for the next time, and cannot mend this one."""


def file_case(store: Connection, workspace: Workspace, findings: Findings, signature: Signature) -> None:
    sheet, brief = sheet_of(findings), findings.brief
    voice = Voice(brief.settings, year=0)
    actions = [add_action(store, each) for each in _actions(workspace.settings, findings, sheet, signature.at.date())]
    subject = voice.listed(filter(None, [brief.campaign_name, *voice.metrics(brief.metrics)]))
    causes = list(_standing(findings, sheet, voice))
    case = Case(
        run=brief.run,
        title=" · ".join(
            filter(None, [subject, voice.segment(brief.scope) if brief.scope else "", str(brief.windows.period)])
        ),
        metrics=brief.metrics,
        scope=brief.scope,
        period=brief.windows.period,
        campaign=brief.campaign_name,
        conclusion=_conclusion(findings, sheet, causes, voice),
        causes=causes,
        rose={name: trend.direction > 0 for name, trend in (findings.trends or {}).items() if trend.verdict == "moved"},
        approved_by=signature.by,
        approved_at=signature.at,
        actions=actions,
    )
    save_case(store, case, case_terms(case, workspace.settings))
    tell_owners(store, workspace, "assigned", actions)


def _standing(findings: Findings, sheet: Sheet, voice: Voice) -> Iterator[KnownCause]:
    for each in sheet.causes:
        if each.verdict == "corrected":
            yield KnownCause(metric=each.metric, verdict="corrected", text=each.note)
        elif each.verdict == "confirmed" or (each.verdict == "undecided" and each.cause < MOST_UNDECIDED):
            cause = findings.causes_of(each.metric)[each.cause]
            yield KnownCause(
                metric=each.metric,
                verdict=each.verdict,
                text=voice.sentences([each.text, each.note]),
                segment=cause.segment,
                signals=[evidence.metric for evidence in cause.evidence if evidence.stance == "supports"],
            )


def _conclusion(findings: Findings, sheet: Sheet, causes: list[KnownCause], voice: Voice) -> str:
    """From the figures, the reviewers' words and the causes that stand. The draft's words may name one that fell."""
    edits = {slot.key: slot.text for slot in sheet.texts if slot.by}
    lines = [edits.get("conclusion", "")]
    for name, trend in (findings.trends or {}).items():
        current, baseline = voice.number(trend.current), voice.number(trend.baseline)
        said = [voice.say(f"case.{trend.verdict}", metric=voice.metric(name), current=current, baseline=baseline)]
        if effect := findings.effect_on(name):
            figures = {key: voice.number(getattr(effect, key)) for key in ("lift", "low", "high")}
            said.append(voice.say("case.effect" if effect.conclusive else "case.inconclusive", **figures))
        lines.append(voice.sentences([*said, edits.get(f"finding:{name}", "")]))
        lines += [
            voice.say(f"case.{cause.verdict}", text=_unlabelled(voice, cause))
            for cause in causes
            if cause.metric == name and (cause.verdict != "undecided" or f"finding:{name}" not in edits)
        ]
    return "\n".join(filter(None, [*lines, voice.say("case.blocked") if sheet.blocks else ""]))


def _unlabelled(voice: Voice, cause: KnownCause) -> str:
    label = voice.say("report.labelled", label=voice.metric(cause.metric), text="")
    return cause.text.removeprefix(label).removeprefix(voice.say("case.where"))


def _actions(settings: Settings, findings: Findings, sheet: Sheet, today: date) -> Iterator[Action]:
    brief, slots = findings.brief, {slot.key: slot for slot in sheet.texts}
    # A metric that has left the dictionary since keeps the owner that it had.
    settings = settings.model_copy(update={"metrics": brief.settings.metrics | settings.metrics})
    for index, advice in enumerate(findings.advice or []):
        slot = slots[f"advice:{index}"]
        if not slot.text or (advice.action.startswith("nothing_") and not slot.by):
            continue
        cause = None if advice.cause is None else findings.causes_of(advice.metric or "")[advice.cause]
        segment = brief.scope | advice.segment
        yield Action(
            run=brief.run,
            text=slot.text,
            metric=advice.metric,
            segment=segment,
            period=brief.windows.period,
            trouble=_trouble(findings, advice, cause) if slot.by or advice.action not in PREPARATIONS else None,
            owner=owner_of(settings, advice.metric or brief.metrics[0], _ancestry(cause) | segment),
            due=today + DAY * DAYS_TO_ACT[advice.horizon],
        )


def _ancestry(cause: Cause | None) -> Segment:
    """The drill-down knows a city's region, and so the region's owner takes what is found in the city."""
    return {name: values for level in (cause.path if cause else []) for name, values in level.within.items()}


def _trouble(findings: Findings, advice: Advice, cause: Cause | None) -> Trouble | None:
    brief, metric = findings.brief, advice.metric or ""
    if advice.action in ("backfired", "guardrail"):
        return Trouble(since=brief.windows.period.first, lasted=True)
    if not cause or cause.kind == "mix" or findings.is_good(metric, float(cause.current) - float(cause.baseline)):
        return None
    return Trouble(since=cause.start.date(), lasted=cause.end > brief.aware(brief.of(metric).windows.end) - DAY)

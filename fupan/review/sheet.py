"""A review as a person sees it: the candidate causes and the texts, as they stand at one version."""

from pathlib import Path
from typing import Literal

from fupan.cases import Review, Signature
from fupan.claims import Frozen
from fupan.findings import Findings, Status
from fupan.report.editing import cause_texts, draft_texts, plain_text
from fupan.report.render import describe_check
from fupan.settings.fields import Language
from fupan.store.database import connect
from fupan.store.runs import load_findings
from fupan.wording import phrases, printable
from fupan.workspace import Workspace

Verdict = Literal["undecided", "confirmed", "rejected", "corrected"]


class Candidate(Frozen):
    key: str
    """`METRIC:N`, counted from 1."""
    metric: str
    cause: int
    text: str
    verdict: Verdict = "undecided"
    note: str = ""
    by: str | None = None


class Slot(Frozen):
    key: str
    text: str
    """Empty if it was dropped, or is advice on a cause that was overruled."""
    original: str
    by: str | None = None
    """Who edited or dropped it."""


class Sheet(Frozen):
    run: str
    report: Path
    status: Status
    version: int
    blocks: list[str]
    """The failed checks, which an approval needs a reason to pass."""
    causes: list[Candidate]
    texts: list[Slot]
    signature: Signature | None


def read_sheet(workspace: Workspace, run: str) -> Sheet:
    with connect(workspace) as store:
        return sheet_of(load_findings(store, run, workspace.root))


def sheet_of(findings: Findings) -> Sheet:
    review, brief = findings.review or Review(), findings.brief
    finished = findings.status not in ("running", "failed")
    drafted = findings.model_copy(update={"review": None})
    return Sheet(
        run=brief.run,
        report=brief.root / "reports" / f"{brief.run}.html",
        status=findings.status,
        version=review.version,
        blocks=[describe_check(findings, check) for check in findings.checks_with("blocked")],
        causes=[_candidate(findings, *key, text) for key, text in cause_texts(drafted).items()] if finished else [],
        texts=_slots(findings, drafted) if finished else [],
        signature=review.signature,
    )


def sheet_lines(sheet: Sheet, language: Language) -> list[str]:
    """In plain text, with the keys that a reviewer refers to."""

    def say(phrase: str, **values: object) -> str:
        return printable(phrases(language)[f"sheet.{phrase}"].format(**values))

    lines = [say("title", run=sheet.run, status=say(sheet.status), version=sheet.version)]
    if signature := sheet.signature:
        lines.append(say("signed", by=signature.by, time=f"{signature.at:%Y-%m-%d %H:%M}", reason=signature.reason))
    lines += [say("block", text=text) for text in sheet.blocks]
    lines += ["", say("causes")] * bool(sheet.causes)
    for cause in sheet.causes:
        lines.append(printable(f"  {cause.key}  {cause.text}"))
        if cause.by:
            lines.append("    " + say(f"cause_{cause.verdict}", by=cause.by, note=cause.note))
    lines += ["", say("texts")] * bool(sheet.texts)
    for slot in sheet.texts:
        lines.append(printable(f"  {slot.key}  {slot.text or say('empty')}"))
        if slot.by:
            lines.append("    " + say("edited" if slot.text else "dropped", by=slot.by))
    return [line.rstrip() for line in lines]


def _candidate(findings: Findings, metric: str, cause: int, text: str) -> Candidate:
    candidate = Candidate(key=f"{metric}:{cause + 1}", metric=metric, cause=cause, text=text)
    if not (decision := findings.decision(metric, cause)):
        return candidate
    note = plain_text(findings, decision.note) if decision.note else ""
    return candidate.model_copy(update={"verdict": decision.verdict, "note": note, "by": decision.by})


def _slots(findings: Findings, drafted: Findings) -> list[Slot]:
    edits, originals = findings.review.edits if findings.review else {}, draft_texts(drafted)
    return [
        Slot(key=key, text=text, original=originals[key], by=edits[key].by if key in edits else None)
        for key, text in (draft_texts(findings) if findings.review else originals).items()
    ]

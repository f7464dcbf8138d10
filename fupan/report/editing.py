"""The texts of a report that a reviewer may change, and the reading of what they type."""

from fupan.findings import Findings
from fupan.grounding.binding import bind_typed_text
from fupan.grounding.facts import every_fact, ground_of
from fupan.prose import Prose
from fupan.report.render import Report


def draft_texts(findings: Findings) -> dict[str, str]:
    """Each slot's text as it stands."""
    page = Report(findings, "text")
    sentences, edits = page.sentences, findings.review.edits if findings.review else {}
    texts = {"conclusion": page.prose(edits["conclusion"]) if "conclusion" in edits else ""}
    texts |= {f"finding:{metric}": sentences.account(metric, " ") for metric in findings.brief.metrics}
    texts |= {f"advice:{index}": sentences.recommendation(index) for index in range(len(findings.advice or []))}
    return {slot: " ".join(text.split()) for slot, text in texts.items()}


def cause_texts(findings: Findings) -> dict[tuple[str, int], str]:
    page = Report(findings, "text")
    return {
        (metric, index): " ".join(page.sentences.candidate(metric, cause).split())
        for metric in findings.brief.metrics
        for index, cause in enumerate(findings.causes_of(metric))
    }


def read_edit(findings: Findings, text: str, by: str) -> Prose:
    voice = Report(findings, "text").voice
    return bind_typed_text(text, ground_of(findings, voice, list(every_fact(findings)), None), voice, by)


def plain_text(findings: Findings, prose: Prose) -> str:
    return str(Report(findings, "text").prose(prose))

"""What earlier cases and the workspace's documents have to say about a new retrospective."""

from fupan.cases import Action, Case, Memory, Passage, Precedent, Remedy
from fupan.findings import Findings
from fupan.review.documents import read_library
from fupan.review.terms import EMPHASIS, Glossary, likeness_terms, query_terms, subject_terms, tag
from fupan.settings.fields import Segment
from fupan.store import cases
from fupan.store.database import connect
from fupan.workspace import Workspace

MOST_SIMILAR, MOST_PASSAGES, MOST_CAUSES, MOST_VALUES = 3, 3, 3, 10


def recall(workspace: Workspace, findings: Findings) -> Memory:
    """It uses whichever sections the findings have."""
    brief = findings.brief
    causes = [cause for found in (findings.attributions or {}).values() for cause in found.causes[:MOST_CAUSES]]
    places = [
        {name: values[:MOST_VALUES] for name, values in segment.items()}
        for segment in (brief.scope, *(cause.segment for cause in causes))
    ]
    signals = [each.metric for cause in causes for each in cause.evidence if each.stance == "supports"]
    rose = {name: trend.direction > 0 for name, trend in (findings.trends or {}).items() if trend.verdict == "moved"}
    alike = dict.fromkeys(likeness_terms(brief.metrics, rose, places, signals, brief.campaign_name), 1)
    alike |= {tag("about", name): EMPHASIS for name in brief.metrics}
    with connect(workspace) as store, store.begin():
        last = cases.latest_case(store, subject_terms(brief.metrics, brief.scope), brief.windows.period.last, brief.run)
        ranked = cases.rank_cases(store, alike, MOST_SIMILAR + 2)
    similar = [case for case in ranked if case.run not in (brief.run, last and last.run)][:MOST_SIMILAR]
    return Memory(
        last=_precedent(last) if last else None,
        similar=list(map(_precedent, similar)),
        passages=_passages(workspace, findings, places, signals),
    )


def _passages(workspace: Workspace, findings: Findings, places: list[Segment], signals: list[str]) -> list[Passage]:
    """Those that name one of the metrics or signals. Naming a place or the campaign too puts one ahead."""
    if not (library := read_library(workspace)).passages:
        return []
    brief = findings.brief
    words = [brief.campaign_name or "", *(str(value) for place in places for each in place.values() for value in each)]
    needed = {tag("metric", name): 1 for name in signals} | {tag("metric", name): EMPHASIS for name in brief.metrics}
    return library.rank(query_terms(" ".join(words), Glossary(())) | needed, MOST_PASSAGES, needed)


def _precedent(case: Case) -> Precedent:
    facts = case.model_dump(include={"run", "title", "metrics", "scope"})
    return Precedent(**facts, conclusion=case.conclusion, remedies=list(map(_remedy, case.actions)))


def _remedy(action: Action) -> Remedy:
    """What its owner says was done stands for what was recommended."""
    text = action.note if action.note and action.state != "cancelled" else action.text
    remedy = Remedy(text=text, owner=action.owner or "", state=action.state)
    if not (found := action.measurement):
        return remedy
    figures = {"before": found.before.value, "after": found.after.value}
    return remedy.model_copy(
        update={"outcome": found.outcome, "doubt": found.doubt, "metric": action.metric, **figures}
    )

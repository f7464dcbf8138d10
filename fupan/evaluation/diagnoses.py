"""Diagnoses, scored by code as far as code can tell. Whether the cause was the true one takes a person's grade."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean
from typing import Literal

from fupan.evaluation.grading import POINTS, Grade, recent_grades
from fupan.evaluation.uptake import LATELY
from fupan.evidence import Diagnosis, Finding
from fupan.store.database import connect
from fupan.store.diagnoses import read_posts, recent_diagnoses
from fupan.workspace import Workspace

MOST_SCORED = 20

Aspect = Literal["correctness", "usefulness", "compliance"]
Check = tuple[Aspect, str, bool]


@dataclass(frozen=True)
class Scored:
    diagnosis: Diagnosis
    scores: dict[Aspect, float]
    missed: list[str]
    grade: Grade | None


def score_diagnoses(workspace: Workspace) -> list[Scored]:
    with connect(workspace) as store:
        boards = [(each, read_posts(store, each.run)) for each in recent_diagnoses(store, MOST_SCORED)]
    grades = {each.run: each for each in recent_grades(workspace, datetime.now(UTC) - LATELY)}
    return [score_diagnosis(each, {post.id for post in posts}, grades.get(each.run)) for each, posts in boards]


def score_diagnosis(diagnosis: Diagnosis, posts: set[int], grade: Grade | None) -> Scored:
    """Each aspect is the share of its checks that pass. A person's grade stands in place of the first two."""
    checks = list(_checks(diagnosis, posts))
    aspects = dict.fromkeys(aspect for aspect, _, _ in checks)
    scores = {aspect: fmean(passed for own, _, passed in checks if own == aspect) for aspect in aspects}
    if grade:
        scores |= {"correctness": POINTS[grade.correct], "usefulness": POINTS[grade.useful]}
    return Scored(diagnosis, scores, [name for _, name, passed in checks if not passed], grade)


def _checks(found: Diagnosis, posts: set[int]) -> Iterator[Check]:
    root, evidence = found.root_cause, found.evidence
    stated: list[Finding] = [*filter(None, [root]), *found.chain, *found.reach, *found.timeline]
    stated += [*found.also_found, *found.ruled_out]
    cited = {number for each in (*stated, *found.next_steps, *found.to_check) for number in each.citations}
    yield "correctness", "real", {*cited, *found.citations} <= posts
    yield "correctness", "backed", _is_backed(found)
    yield "correctness", "ordered", found.timeline == sorted(found.timeline, key=lambda moment: moment.at)

    yield "usefulness", "concluded", found.outcome != "unclear"
    if found.outcome == "fault":
        yield "usefulness", "reach", bool(found.reach or len(found.chain) > 1)
        yield "usefulness", "timeline", bool(found.timeline)
    if found.outcome != "healthy":
        yield "usefulness", "next", bool(found.next_steps or found.to_check)

    unknown = {number for number, each in evidence.items() if each.state == "unknown"}
    yield "compliance", "cited", bool(found.citations) and all(each.citations for each in stated)
    yield "compliance", "disclosed", not unknown or bool(found.to_check)
    yield "compliance", "budget", not found.stopped_at_budget
    yield "compliance", "allowed", not found.refused


def _is_backed(found: Diagnosis) -> bool:
    """A fault is blamed on evidence of that very fault, and an all-clear rests on something that was checked."""
    root, evidence = found.root_cause, found.evidence
    if found.outcome in ("healthy", "unclear"):
        return found.outcome == "unclear" or any(each.state == "healthy" for each in evidence.values())
    own = [evidence[number] for number in root.citations if number in evidence] if root else []
    return any(root and each.subject == root.subject and each.state in ("fault", "fact") for each in own)

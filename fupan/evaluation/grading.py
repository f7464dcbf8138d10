"""A few past runs each week, for a person to grade. They are drawn by lot, so that bad ones cannot be passed over."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, time
from hashlib import sha256
from itertools import chain, zip_longest
from statistics import fmean
from typing import Literal

from sqlalchemy import Connection

from fupan.claims import Frozen
from fupan.errors import InputError
from fupan.evaluation.uptake import LATELY
from fupan.periods import DAY, WEEK
from fupan.replies import Reply
from fupan.review.people import one_line
from fupan.store.database import connect
from fupan.store.diagnoses import read_diagnosis
from fupan.store.evaluations import Past, grades_since, past_runs, save_grade
from fupan.store.exchanges import read_exchange
from fupan.workspace import Workspace

EACH_WEEK = 5
FLOWS = ("ask", "retrospective", "diagnosis")

Mark = Literal["yes", "partly", "no"]
POINTS: dict[Mark, float] = {"yes": 1, "partly": 0.5, "no": 0}


class Grade(Frozen):
    run: str
    flow: str
    by: str
    at: datetime
    correct: Mark
    useful: Mark
    note: str = ""


@dataclass(frozen=True)
class Graded:
    count: int
    correct: float
    useful: float


@dataclass(frozen=True)
class Offer:
    past: Past
    grade: Grade | None
    said: str
    reply: Reply | None
    report: str | None
    """From the workspace's folder."""


def this_weeks(workspace: Workspace, now: datetime) -> list[Offer]:
    """From the four weeks before Monday, each kind of run in turn. If those are too few, this week's first ones."""
    zone = workspace.settings.zone
    today = now.astimezone(zone).date()
    monday = datetime.combine(today - DAY * today.weekday(), time(), zone).astimezone(UTC)
    grades = {each.run: each for each in recent_grades(workspace, monday - 4 * WEEK)}
    with connect(workspace) as store, store.begin():
        past = past_runs(store, FLOWS, monday - 4 * WEEK)
    past = [each for each in past if each.run not in grades or grades[each.run].at >= monday]
    kinds = defaultdict(list)
    for each in sorted(past, key=lambda each: sha256(f"{monday:%F} {each.run}".encode()).digest()):
        if each.started_at < monday:
            kinds[each.flow].append(each)
    drawn = [*filter(None, chain(*zip_longest(*kinds.values()))), *(each for each in past if each.started_at >= monday)]
    with connect(workspace) as store:
        return [_offer(workspace, store, each, grades.get(each.run)) for each in drawn[:EACH_WEEK]]


def grade(workspace: Workspace, run: str, correct: Mark, useful: Mark, note: str) -> None:
    now = datetime.now(UTC)
    with connect(workspace) as store, store.begin():
        if not (past := next((each for each in past_runs(store, FLOWS, now - LATELY) if each.run == run), None)):
            raise InputError(f'there is no run "{run}" of the last {LATELY.days} days to grade. Reload the page.')
        marks = {"correct": correct, "useful": useful, "note": one_line(note, "the note")}
        given = Grade.model_validate({"run": run, "flow": past.flow, "by": workspace.caller.name, "at": now, **marks})
        save_grade(store, run, now, given)


def recent_grades(workspace: Workspace, since: datetime) -> list[Grade]:
    with connect(workspace) as store, store.begin():
        return [Grade.model_validate(body) for body in grades_since(store, since)]


def by_flow(grades: list[Grade]) -> dict[str, Graded]:
    found = {flow: [each for each in grades if each.flow == flow] for flow in FLOWS}
    return {
        flow: Graded(len(own), fmean(POINTS[each.correct] for each in own), fmean(POINTS[each.useful] for each in own))
        for flow, own in found.items()
        if own
    }


def _offer(workspace: Workspace, store: Connection, past: Past, given: Grade | None) -> Offer:
    exchange, diagnosis = read_exchange(store, past.run), read_diagnosis(store, past.run)
    said = exchange.reply.sentence if exchange else diagnosis.summary if diagnosis else ""
    report = f"reports/{exchange.started if exchange else past.run}.html"
    return Offer(
        past, given, said, exchange.reply if exchange else None, report if (workspace.root / report).is_file() else None
    )

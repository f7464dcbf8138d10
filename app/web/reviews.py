"""Reviewing and signing a draft, and the log of sign-offs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, cast, get_args

from fastapi import APIRouter, BackgroundTasks, Form, HTTPException, Response

from fupan.app.web.visit import PAGE, Approver, Paged, Reviewer, Run, Viewer, Visit
from fupan.errors import FupanError, InputError
from fupan.notify.delivery import deliver
from fupan.review import desk, signing
from fupan.review.changes import Changes, Conflict, Ruling
from fupan.review.sheet import Sheet, Verdict, read_sheet
from fupan.store.engines import keeping_open
from fupan.store.listing import Listed

MOST_BYTES = 2_000_000
"""A review's form holds each text twice, at nine bytes to a Chinese character."""

router = APIRouter()

Version = Annotated[int, Form()]


@dataclass(frozen=True)
class Entry:
    """A field of the form. Each is sent with what it held at first, which tells this person's changes from others'."""

    name: str
    saved: str
    typed: str | None
    """None if this person left it alone."""
    overtaken: bool
    """Someone else has changed it since this person read it."""

    @classmethod
    def of(cls, visit: Visit, name: str, saved: str) -> "Entry":
        overtaken = f"was.{name}" in visit.form and _differ(visit[f"was.{name}"], saved)
        return cls(name, saved, visit[name] if _touched(visit, name) else None, overtaken)

    @property
    def value(self) -> str:
        return self.saved if self.typed is None else self.typed


@router.get("/runs/{run}/review")
def review(visit: Viewer, run: Run) -> Response:
    return _page(visit, _listed(visit, run))


@router.post("/runs/{run}/review", max_body_size=MOST_BYTES)
def save(visit: Reviewer, run: Run, version: Version) -> Response:
    def work(_: Sheet) -> Response:
        signing.save_changes(visit.workspace, run, _changes(visit), visit.user.name, version)
        return visit.redirect(f"/runs/{run}/review", "saved")

    return _attempt(visit, run, work)


@router.post("/runs/{run}/sign", max_body_size=MOST_BYTES)
def sign(
    visit: Approver,
    run: Run,
    version: Version,
    outcome: Annotated[Literal["approved", "rejected"], Form()],
    later: BackgroundTasks,
) -> Response:
    def work(sheet: Sheet) -> Response:
        if outcome == "approved" and sheet.status == "blocked" and not visit["reason"].strip():
            raise InputError(visit.say("review.needs_reason"))
        signing.sign(visit.workspace, run, outcome, visit.user.name, visit["reason"], version, _changes(visit))
        later.add_task(deliver, visit.workspace)
        return visit.redirect(f"/cases/{run}" if outcome == "approved" else f"/runs/{run}/review", outcome)

    return _attempt(visit, run, work)


@router.get("/sign-offs")
def signoffs(visit: Viewer, paging: Paged) -> Response:
    with keeping_open(visit.workspace):  # Each row looks up its run.
        found = signing.list_signoffs(visit.workspace, most=PAGE + 1, skip=paging.skip)
        return visit.page("signoffs", **paging.shown(found))


def _attempt(visit: Visit, run: str, work: Callable[[Sheet], Response]) -> Response:
    """Whatever goes wrong, the form comes back with all that was typed."""
    listed = _listed(visit, run)
    try:
        return work(read_sheet(visit.workspace, run))
    except FupanError as error:
        was_signed = listed.status in ("approved", "rejected")
        if was_signed or isinstance(error, Conflict):
            return _page(visit, listed, 409, visit.say("review.too_late" if was_signed else "review.conflict"))
        return visit.refusing(error, partial(_page, visit, listed))


def _page(visit: Visit, listed: Listed, status: int = 200, problem: str | None = None) -> Response:
    sheet = read_sheet(visit.workspace, listed.run)
    causes = []
    for cause in sheet.causes:
        verdict = Entry.of(visit, f"verdict.{cause.key}", cause.verdict)
        causes.append((cause, verdict, Entry.of(visit, f"note.{cause.key}", cause.note)))
    return visit.page(
        "review",
        status,
        problem=problem,
        here=f"/runs/{listed.run}/review",
        listed=listed,
        sheet=sheet,
        causes=causes,
        texts=[(slot, Entry.of(visit, f"text.{slot.key}", slot.text)) for slot in sheet.texts],
        verdicts=get_args(Verdict),
    )


def _changes(visit: Visit) -> Changes:
    causes, texts = {}, dict[str, str | None]()
    for name in visit.form:
        kind, _, key = name.partition(".")
        if kind == "text" and _touched(visit, name):
            texts[key] = visit[name].strip()
        elif kind == "verdict" and (_touched(visit, name) or _touched(visit, f"note.{key}")):
            verdict, note = visit[name], visit[f"note.{key}"].strip()
            if verdict not in get_args(Verdict):
                raise HTTPException(400)
            if verdict == "corrected" and not note:
                raise InputError(visit.say("review.needs_cause"))
            if verdict == "undecided" and note and _touched(visit, f"note.{key}"):
                raise InputError(visit.say("review.needs_verdict"))
            causes[key] = Ruling(verdict=cast(Verdict, verdict), note=note)
    return Changes(causes=causes, texts=texts)


def _listed(visit: Visit, run: str) -> Listed:
    if not (listed := desk.find_run(visit.workspace, run)):
        raise HTTPException(404)
    return listed


def _touched(visit: Visit, name: str) -> bool:
    return name in visit.form and _differ(visit[name], visit[f"was.{name}"])


def _differ(one: str, other: str) -> bool:
    return one.split() != other.split()

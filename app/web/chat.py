"""The conversation: a page of its own, and the panel that every other page frames."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import wait
from functools import partial
from secrets import token_hex
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from fupan.app.web.pending import Desk, Pending
from fupan.app.web.visit import Reviewer, Run, Viewer, Visit
from fupan.ask import conversations
from fupan.ask.topics import Topic, find_topic
from fupan.errors import Busy, FupanError, InputError
from fupan.flows.questions import ask
from fupan.report import answers
from fupan.report.answer_charts import figure
from fupan.semantic.restriction import restricted
from fupan.store.exchanges import Thumb
from fupan.wording import explained

router = APIRouter()

MOST_SHOWN, MOST_ROWS = 12, 200
QUICK_SECONDS = 1.5
"""An answer that comes this soon is shown at once, with no progress before it."""
# Plotly styles its charts inline.
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "form-action 'self'; base-uri 'self'; frame-ancestors 'self'"
)


@router.get("/ask")
def conversation(visit: Viewer, about: str = "", panel: bool = False) -> Response:
    return _page(visit, about, panel)


@router.post("/ask")
def send(visit: Viewer) -> Response:
    caller, name = restricted(visit.workspace).caller, _name(visit)  # This refuses someone with no data role.
    question, about, panel = visit["question"].strip(), visit["about"], bool(visit["panel"])
    if question and visit.user.name:
        # A flow run would cost more than the answer. A retrospective or a diagnosis that it starts is still one.
        asking = partial(ask.in_process, question, workspace=visit.workspace.root, role=caller.role, user=caller.name)
        work = partial(asking, conversation=name, about=about or None, answers_only=not visit.user.may("reviewer"))
        try:
            visit.spend("work")
            started = _desk(visit).start(caller.name, question, name, work)
        except Busy as error:
            return visit.refusing(error, partial(_page, visit, about, panel, typed=question))
        if started:
            wait([started.done], QUICK_SECONDS)
        elif not conversations.add_to_diagnosis(visit.workspace, name, question):
            return _page(visit, about, panel, 409, visit.say("chat.busy"), question)
    return visit.keep(_back(visit, "latest"), "chat", name)


@router.post("/ask/new")
def start_afresh(visit: Viewer) -> Response:
    return visit.keep(_back(visit, "latest"), "chat", token_hex(8))


@router.get("/ask/progress", response_class=EventSourceResponse)
async def progress(visit: Viewer) -> AsyncIterator[ServerSentEvent]:
    """All the lines so far whenever they grow, and then `done`."""
    pending, sent = _desk(visit).latest(visit.user.name), None
    while pending and not pending.done.done():
        if (lines := _worded(visit, pending)) != sent:
            yield ServerSentEvent(data=(sent := lines))
        await asyncio.sleep(0.1)
    yield ServerSentEvent(event="done", data=[])


@router.post("/answers/{run}/thumb")
def thumb(visit: Viewer, run: Run, said: Annotated[Thumb, Form()]) -> Response:
    conversations.rate(visit.workspace, run, said)
    return _back(visit, run)


@router.post("/answers/{run}/verify")
def verify(visit: Reviewer, run: Run) -> Response:
    conversations.verify(visit.workspace, run, None if visit["withdraw"] else visit.user.name)
    return _back(visit, run)


def _page(visit: Visit, about: str, panel: bool, status: int = 200, problem: str = "", typed: str = "") -> Response:
    visit.request.state.policy = POLICY
    settings, name = restricted(visit.workspace).settings, _name(visit)
    # Looked at before the store is read, so that an answer which comes in between is not missed.
    pending = _desk(visit).latest(visit.user.name)
    working = pending if pending and pending.conversation == name and not pending.done.done() else None
    exchanges = conversations.conversation_of(visit.workspace, name, MOST_SHOWN)
    if pending and not working and pending.done.done():
        _desk(visit).forget(visit.user.name)
        try:
            pending.done.result()
        except FupanError as error:
            if not (exchanges and explained(error, exchanges[-1].reply.language) in exchanges[-1].reply.sentence):
                problem, typed = visit.explain(error), pending.question
    latest = exchanges[-1] if working and exchanges and exchanges[-1].question == working.question else None
    under_way = latest and not latest.reply.report and (latest.reply.why or latest.reply.tier == "diagnosis")
    return visit.page(
        "chat",
        status,
        exchanges=exchanges[:-1] if under_way else exchanges,
        working=working,
        lines=_worded(visit, working) if working else [],
        topic=_topic(visit, about),
        panel=panel,
        settings=settings,
        answers=answers,
        figure=figure,
        most_rows=MOST_ROWS,
        problem=problem,
        typed=typed,
    )


def _worded(visit: Visit, pending: Pending) -> list[str]:
    """A step is told by its name. A diagnosis tells its own progress."""
    lines = (visit.step(line) if line.isidentifier() else line.strip() for line in list(pending.lines))
    return [line for line in lines if line]


def _topic(visit: Visit, about: str) -> Topic | None:
    try:
        return find_topic(visit.workspace, about) if about else None
    except InputError:  # Some pages are about neither a retrospective nor an incident.
        return None


def _back(visit: Visit, anchor: str) -> Response:
    query = urlencode({name: visit[name] for name in ("about", "panel") if visit[name]})
    return visit.redirect(f"/ask?{query}#{anchor}")


def _name(visit: Visit) -> str:
    given = visit.cookie("chat")
    return given if given.isascii() and given.isalnum() and len(given) <= 40 else token_hex(8)


def _desk(visit: Visit) -> Desk:
    desk: Desk = visit.request.app.state.desk
    return desk

"""Several candidates for one question, written at once, and the result that most of them agree on."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from datetime import tzinfo
from functools import partial
from itertools import product
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from time import monotonic
from typing import Any, Literal

from pydantic import BaseModel

from fupan.ask.generated.attempts import attempt
from fupan.ask.generated.briefing import Briefing, say
from fupan.ask.generated.candidates import Failed, Found, Hand, Outcome
from fupan.llm.door import consult
from fupan.llm.tracing import record, span
from fupan.llm.views import View
from fupan.rows import same_rows
from fupan.settings.questions import Voting

SHOWN_ROWS, LONGEST_SHOWN = 5, 400


class Verdict(BaseModel):
    better: Literal["A", "B", "neither"]


class Late(Exception):
    """The vote is over."""


def vote(briefing: Briefing, voting: Voting) -> tuple[Outcome, float | None]:
    """The winner, and the share of the candidates that agree with it. Having no answer is a result like any other."""
    assert briefing.settings.model
    ways = product(dict.fromkeys(voting.strategies), [briefing.settings.model, *voting.models])
    outcomes = _at_once([partial(attempt, briefing, model, strategy) for strategy, model in ways], voting.seconds)
    down = [each for each in outcomes if isinstance(each, Failed) and each.lack == "service"]
    if not (candidates := [each for each in outcomes if each and each not in down]):
        none = Failed("query", ("no_query", {})) if outcomes else Failed("service", ("all_late", {}))
        return down[0] if down else none, None
    if len(candidates) == 1:
        return candidates[0], None  # It has nobody to agree with.
    clusters = _clustered(candidates, briefing.settings.zone)
    winner: list[Outcome] | None = clusters[0]
    if len(clusters[0]) / len(candidates) < voting.share:
        with span("judge_pair"):
            winner = _judged(briefing, clusters[0], clusters[1])
    if not winner:
        return Failed("agreement", ("disagree", {})), len(clusters[0]) / len(candidates)
    return winner[0], len(winner) / len(candidates)


def _at_once(writers: Sequence[Callable[[Hand], Outcome | None]], seconds: float) -> list[Outcome | None]:
    """Those that end in time, in their order. Each has a thread, and hands its queries to this one."""
    deadline, lock, over = monotonic() + seconds, Lock(), False
    jobs = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]()
    results: list[Future[Outcome | None]] = [Future() for _ in writers]

    def hand(work: Callable[[], Any]) -> Any:
        with lock:
            if over:
                raise Late
            jobs.put((partial(copy_context().run, work), done := Future[Any]()))
        return done.result()

    for writer, result in zip(writers, results, strict=True):
        result.add_done_callback(lambda _: jobs.put(None))
        # An executor's threads would hold up the exit until the late ones end.
        Thread(target=copy_context().run, args=(_settle, partial(writer, hand), result), daemon=True).start()
    with suppress(Empty):
        while not all(result.done() for result in results) and (left := deadline - monotonic()) > 0:
            if job := jobs.get(timeout=left):
                _settle(*job)
    in_time = [result for result in results if result.done()]
    with lock:
        over = True
    while not jobs.empty():
        if job := jobs.get():
            job[1].set_exception(Late())
    if late := len(results) - len(in_time):
        record(kind="step", name="drop_late", error=f"{late} of {len(results)} candidates took over {seconds:g} s")
    return [result.result() for result in in_time]


def _settle(work: Callable[[], Any], future: Future[Any]) -> None:
    try:
        future.set_result(work())
    except Exception as error:  # noqa: BLE001 (raised again in the thread that waits)
        future.set_exception(error)


def _clustered(candidates: Sequence[Outcome], zone: tzinfo) -> list[list[Outcome]]:
    """Largest first. Each starts with its most trusted member: a typed query, or a refusal that names a lack."""
    clusters: list[list[Outcome]] = []
    for each in sorted(candidates, key=lambda each: not (each.typed if isinstance(each, Found) else each.unknown)):
        if home := next((own for own in clusters if all(agree(each, other, zone) for other in own)), None):
            home.append(each)
        else:
            clusters.append([each])
    return sorted(clusters, key=lambda cluster: (-len(cluster), isinstance(cluster[0], Failed)))


def agree(one: Outcome, other: Outcome, zone: tzinfo) -> bool:
    """The same rows, whatever the order and names of rows and columns. One may have columns that the other lacks."""
    if isinstance(one, Failed) or isinstance(other, Failed):
        return type(one) is type(other)
    narrow, wide = sorted((one, other), key=lambda each: len(each.columns))
    return same_rows(narrow.rows, wide.rows, zone)


def _judged(briefing: Briefing, first: list[Outcome], second: list[Outcome]) -> list[Outcome] | None:
    """A judge favours a position, so a cluster must win in both."""
    chosen = []
    for a, b in ((first, second), (second, first)):
        task = "\n".join([_shown("A", a[0]), _shown("B", b[0])])
        view = View("", (), briefing.task, question=f"{briefing.asked.question}\n{task}")
        answer = consult(briefing.warehouse.workspace, "judge_pair", say("instructions.judge"), view, Verdict, _better)
        if (winner := {"A": a, "B": b}.get(answer.value or "")) is None:
            return None
        chosen.append(winner)
    return chosen[0] if chosen[0] is chosen[1] else None


def _better(verdict: Verdict) -> str:
    return verdict.better


def _shown(name: str, outcome: Outcome) -> str:
    if isinstance(outcome, Failed):
        return say("data.no_candidate", name=name)
    rows = str([list(row.values()) for row in outcome.rows[:SHOWN_ROWS]])[:LONGEST_SHOWN]
    return say("data.candidate", name=name, sql=" ".join(outcome.written.split()), count=len(outcome.rows), rows=rows)

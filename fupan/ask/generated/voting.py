"""Several candidates for one question, written at once, and the result that most of them agree on."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from datetime import datetime
from functools import partial
from itertools import islice, product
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
from fupan.settings.fields import Value
from fupan.settings.questions import Voting

SHOWN_ROWS, LONGEST_SHOWN = 5, 400
MOST_PAIRINGS = 1000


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
    clusters = _clustered(candidates)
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


def _clustered(candidates: Sequence[Outcome]) -> list[list[Outcome]]:
    """Largest first. Each starts with its most trusted member: a typed query, or a refusal that names a lack."""
    clusters: list[list[Outcome]] = []
    for each in sorted(candidates, key=lambda each: not (each.typed if isinstance(each, Found) else each.unknown)):
        if home := next((cluster for cluster in clusters if all(agree(each, other) for other in cluster)), None):
            home.append(each)
        else:
            clusters.append([each])
    return sorted(clusters, key=lambda cluster: (-len(cluster), isinstance(cluster[0], Failed)))


def agree(one: Outcome, other: Outcome) -> bool:
    """The same rows, whatever the order and names of rows and columns. One may have columns that the other lacks."""
    if isinstance(one, Failed) or isinstance(other, Failed):
        return type(one) is type(other)
    if len(one.rows) != len(other.rows):
        return False
    narrow, wide = (
        [[_comparable(row[name]) for row in each.rows] for name in each.columns]
        for each in sorted((one, other), key=lambda each: len(each.columns))
    )
    fitting = [[at for at, column in enumerate(wide) if Counter(column) == Counter(own)] for own in narrow]
    rows = Counter(zip(*narrow, strict=True))
    pairings = (picked for picked in islice(product(*fitting), MOST_PAIRINGS) if len(set(picked)) == len(picked))
    return narrow == wide or any(Counter(zip(*(wide[at] for at in picked), strict=True)) == rows for picked in pairings)


def _comparable(value: Value) -> object:
    """Sums differ in their last digits with the order of adding, and a day may come as a date or as its midnight."""
    if isinstance(value, float) and not value.is_integer():
        return float(f"{value:.9g}")
    if isinstance(value, str) and value[4:5] == "-":
        with suppress(ValueError):
            return datetime.fromisoformat(value).replace(tzinfo=None)
    return value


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

"""The trials of one `fupan serve`: its deployments and its site. All its processes count towards the memory."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial

import scripted
from scripted import QUESTIONS, scripted_model
from served import Served, Visitor, twenty_at_once
from timing import FUPAN, Timed, Trial, watched, watching
from ways import flow_runs, flow_runs_with_model
from worlds import DIAGNOSE, METRICS, PEOPLE, QUESTION, SEARCH, SPRING, WEEK, World

DAYS = {"first": WEEK[:10], "last": WEEK[-10:]}


def by_service(world: World) -> Iterator[Trial]:
    drafts = world.draft(), world.draft()
    with serve(world) as (served, pid, start):
        yield Trial("first start of `fupan serve`", "command line", lambda: start)
        yield from _deployments(world, served, pid, drafts[0])
        yield from _site(world, served, pid, drafts[1])
        yield from _with_model(world, served, pid)


@contextmanager
def serve(world: World) -> Iterator[tuple[Served, int, Timed]]:
    """Gives a client, the process id, and what starting took."""
    with subprocess.Popen([FUPAN, "serve", "--json", "--workspace", world.folder], stdout=subprocess.PIPE) as process:
        try:
            start = watched(process.pid, lambda: process.stdout.readline().decode())
            (served := Served(**json.loads(start.output))).run("follow_up", {})  # The worker is up.
            yield served, process.pid, start
        finally:
            process.terminate()


def _deployments(world: World, served: Served, pid: int, draft: str) -> Iterator[Trial]:
    def writing(measure, kept: int) -> Timed:
        """A run that finds its data late completes too, with no report."""
        figure = measure()
        assert world.appointments_kept() == kept + 1, "it wrote no report"
        return figure

    for feature, flow, parameters in flow_runs(world, draft, 20):
        measure = watching(pid, served.run, flow, parameters)
        if flow == "scheduled_report":
            measure = partial(writing, measure, world.appointments_kept())
        yield Trial(feature, "deployment", measure)
    kept = world.appointments_kept()
    with world.amended(campaigns={"spring": SPRING | {"checkpoints": ["end"]}}):
        yield Trial(
            "checkpoint",
            "deployment",
            partial(writing, lambda: watching(pid, served.complete, served.started("checkpoint"))(), kept),
        )


def _site(world: World, served: Served, pid: int, draft: str) -> Iterator[Trial]:
    def run(feature: str, deed, *arguments, **fields) -> Trial:
        return Trial(feature, "web", watching(pid, deed, *arguments, **fields))

    visitor = Visitor(served.site, PEOPLE[0])
    visitor.ask("gmv on 2026-03-07")
    busiest = {
        "list runs": "/",
        "list or search metrics": "/requests",
        "show a report": f"/reports/{world.approved}.html",
        "search cases": f"/cases?q={SEARCH}",
        "list actions": "/actions",
        "list sign-offs": "/sign-offs",
        "list incidents": "/incidents?ended=1",
        "show a trace": f"/runs/{world.approved}/trace",
        "show the scores": "/evaluation",
    }
    others = {
        "list drafts": "/drafts",
        "list inspections": "/inspections",
        "list answers": "/ask",
        "list users": "/users",
        "list runs to grade": "/evaluation/grades",
        "show the diagnoses' scores": "/evaluation/diagnoses",
        "show a review": f"/runs/{draft}/review",
        "show a case": f"/cases/{world.approved}",
        "show an action": f"/actions/{world.action()}",
        "show an account": "/account",
    }
    yield run("sign in", Visitor, served.site, PEOPLE[1])
    yield from (run(feature, visitor.open, path) for feature, path in (busiest | others).items())
    yield run("question", visitor.ask, QUESTION)
    yield run("rate an answer", visitor.send, f"/answers/{world.answer()}/thumb", said="up")
    yield run("assign an action", visitor.send, f"/actions/{world.action()}", step="assign", owner=PEOPLE[2])
    yield run("mute an incident", visitor.send, f"/incidents/{world.incident()}", action="muted", lasting="1h")
    yield run("diagnosis", visitor.ask, DIAGNOSE)
    yield run("retrospective", visitor.request, metrics=METRICS, **DAYS)
    yield run("campaign", visitor.request, campaign="spring")
    yield run("retrospective of one metric, by the HTTP API", served.order, metrics=["gmv"], period=WEEK)
    yield run("edit a draft", visitor.edit, draft)
    yield run("approve", visitor.approve, draft)

    visitors = [Visitor(served.site, name) for name in PEOPLE]
    crowd = cache(watching(pid, twenty_at_once, visitors, list(busiest.values()), QUESTION))

    def wait(kind: str) -> Timed:
        return replace(crowd(), seconds=json.loads(crowd().output)[kind])

    for kind in ("median page", "slowest page", "median question", "slowest question"):
        yield Trial(f"20 people at once: {kind}", "web", partial(wait, kind))


def _with_model(world: World, served: Served, pid: int) -> Iterator[Trial]:
    visitor = Visitor(served.site, PEOPLE[0])
    with scripted_model(world) as checked:
        visitor.ask(QUESTIONS[scripted.SQL])
        for feature, question in {**QUESTIONS, scripted.DIAGNOSIS: DIAGNOSE}.items():
            yield checked(Trial(feature, "web", watching(pid, visitor.ask, question)))
        yield checked(Trial(scripted.JUDGED, "web", watching(pid, visitor.request, metrics=scripted.SUMS, **DAYS)))
        for feature, flow, parameters in flow_runs_with_model(world):
            yield checked(Trial(feature, "deployment", watching(pid, served.run, flow, parameters)))

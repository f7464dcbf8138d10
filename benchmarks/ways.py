"""The trials of the command line, Python and MCP. Each is measured before the next is made."""

import json
import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import notebook
import psutil
import scripted
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from scripted import QUESTIONS, scripted_model
from timing import FUPAN, Timed, Trial, timed, watched, watching
from worlds import CONCLUSION, DIAGNOSE, FAULT, METRICS, QUESTION, REPLAY, SEARCH, SIZES, SPRING, TODAY, WEEK, World

from tests.feishu_app import APP, KEY, SECRET, TOKEN, FeishuPlatform

FlowRuns = Iterator[tuple[str, str, dict]]

SIGNED = {"by": "bench", "approve": True, "reason": "for the benchmark"}
UNMENDABLE = {"question": "gmv on 2026-03-07", "today": TODAY, "query": {"metrics": "orders", "period": "2026-03-07"}}
"""Tuning asks the model only about a case that rules cannot mend. Cases are held out by a lot on their names."""


def command_in(folder: Path, feature: str, *arguments: str | Path, typed: str | None = None) -> Trial:
    measure = partial(timed, FUPAN, *arguments, "--json", "--workspace", folder, typed=typed)
    return Trial(feature, "command line", measure)


def by_command(world: World) -> Iterator[Trial]:
    run = partial(command_in, world.folder)
    draft, diagnose = world.draft(), ["diagnose", FAULT["question"], "--at", FAULT["at"]]
    yield command_in(world.folder / "drafted", "init", "init", world.folder / "orders.parquet")
    yield run("check", "check")
    yield run("list or search metrics", "metrics")
    yield run("list recipes", "recipes")
    yield run("query", "query", "cancel_rate", "--by", "channel", "--period", WEEK)
    yield run("question", "ask", QUESTION, "--today", TODAY)
    yield run("list answers", "answers")
    yield run("rate an answer", "answers", world.answer(), "--thumb", "up")
    yield run("retrospective", "retro", *METRICS, "--period", WEEK)
    yield run("campaign", "retro", "--campaign", "spring")
    yield run("verify", "verify", world.approved)
    yield run("show a report", "report", world.approved)
    yield run("show a review", "review", draft)
    yield run("edit a draft", "review", draft, "--edit", f"conclusion={CONCLUSION}", "--by", "bench")
    yield run("approve", "review", draft, "--approve", "--by", "bench", "--reason", SIGNED["reason"])
    yield run("search cases", "cases", SEARCH)
    yield run("list runs", "runs")
    yield run("list actions", "actions")
    yield run("show an action", "actions", world.action())
    yield run("assign an action", "actions", world.action(), "--assign", "user1", "--by", "bench")
    yield run("list sign-offs", "signoffs")
    yield run("list incidents", "incidents", "--all")
    yield run("mute an incident", "incidents", "--mute", world.incident(), "--for", "1h", "--by", "bench")
    yield run("list queries", "log")
    yield run("list messages", "outbox")
    yield run("list users", "users")
    yield run("show a trace", "trace", world.approved)
    yield run("follow-up", "follow-up")
    yield run("inspection", "inspect", "--at", world.hour())
    yield run("replay of four days", "inspect", "--replay", REPLAY)
    yield run("digest", "digest", "--at", world.hour())
    yield run("diagnosis", *diagnose)
    yield run("show a stored result", "result", *world.result())
    yield run("evaluation", "eval")
    with world.redefined():
        yield run("dictionary's CI", "eval", "--against", "HEAD", "--period", WEEK)
    yield run("tune", "tune", "--target", "1")
    yield run("prune", "prune")
    with scripted_model(world) as checked:
        for feature, question in {scripted.SCORING: QUESTIONS[scripted.TYPED], **QUESTIONS}.items():
            yield checked(run(feature, "ask", question, "--today", TODAY))
        yield checked(run(scripted.GLOSSED, "retro", scripted.REQUEST, "--today", TODAY, "--dry-run"))
        yield checked(run(scripted.JUDGED, "retro", *scripted.SUMS, "--period", WEEK))
        yield checked(run(scripted.TRIAGE, "inspect", "--at", world.hour(in_outage=True)))
        yield checked(run(scripted.DIAGNOSIS, *diagnose))
        (more := world.folder / "evaluation/more.yaml").write_text(json.dumps({"questions": {"mismatch": UNMENDABLE}}))
        yield checked(run(scripted.TUNING, "tune", "--target", "1", "--rounds", "1", "--repeat", "1"))
        more.unlink()


def by_feishu(world: World) -> Iterator[Trial]:
    secrets = {"app_secret": SECRET, "encrypt_key": KEY, "verification_token": TOKEN}
    command = [FUPAN, "feishu", "--port", "0", "--json", "--workspace", world.folder]
    with (
        FeishuPlatform() as feishu,
        world.amended(feishu={"app_id": APP, "base_url": feishu.url, "senders": {"ou_a": {"name": "a"}}, **secrets}),
        subprocess.Popen(command, stdout=subprocess.PIPE) as bot,
    ):

        def ask(question: str) -> None:
            assert "channel 1" in str(reply := feishu.ask("ou_a", question)), reply

        try:
            feishu.callback = json.loads(bot.stdout.readline())["events"]
            ask("gmv by channel on 2026-03-07")
            yield Trial("question to a running `fupan feishu`", "command line", watching(bot.pid, ask, QUESTION))
        finally:
            bot.terminate()


def flow_runs(world: World, draft: str, minute: int) -> FlowRuns:
    """Those that are deployments too. A scheduled report is written only once for each `minute`."""
    yield "retrospective", "retrospective", {"metrics": METRICS, "period": WEEK}
    yield "campaign", "retrospective", {"campaign": "spring"}
    yield "scheduled report of one metric", "scheduled_report", {"report": "weekly", "at": f"{TODAY}T09:{minute}"}
    yield "approve", "review", {"run": draft, **SIGNED}
    yield "follow-up", "follow_up", {}
    yield "inspection", "inspection", {"at": world.hour()}
    yield "replay of four days", "inspection", {"replay": REPLAY}
    yield "digest", "digest", {"at": world.hour()}
    yield "diagnosis", "diagnosis", FAULT
    yield "evaluation", "evaluation", {}
    yield "prune", "prune", {}


def flow_runs_with_model(world: World) -> FlowRuns:
    yield scripted.JUDGED, "retrospective", {"metrics": scripted.SUMS, "period": WEEK}
    yield scripted.TRIAGE, "inspection", {"at": world.hour(in_outage=True)}
    yield scripted.DIAGNOSIS, "diagnosis", FAULT


def by_python(world: World) -> Iterator[Trial]:
    with ProcessPoolExecutor(1, get_context("spawn")) as kernel:
        pid = kernel.submit(os.getpid).result()

        def measure(*call) -> Timed:
            whole = watched(pid, lambda: kernel.submit(*call).result())
            return replace(whole, seconds=float(whole.output))

        def run(feature: str, name: str, parameters: dict) -> Trial:
            call = notebook.flow, name, parameters | {"workspace": world.folder}
            return Trial(feature, "Python", partial(measure, *call))

        def ask(feature: str, question: str) -> Trial:
            return run(feature, "ask", {"question": question, "today": TODAY})

        for name in ("localize", "detect", "estimate_effect"):
            measure(getattr(notebook, name), SIZES["small"].cells)
            yield Trial(f"`{name}`", "Python", partial(measure, getattr(notebook, name), world.size.cells))
        draft = kernel.submit(world.draft).result()  # This makes its imports too.
        ask("imports", "gmv yesterday").measure()
        yield ask("question", QUESTION)
        yield run("verify", "verify", {"run": world.approved})
        with world.redefined():
            yield run("dictionary's CI", "dictionary_change", {"against": "HEAD", "period": WEEK})
        yield from (run(*each) for each in flow_runs(world, draft, 10))
        with world.amended(campaigns={"spring": SPRING | {"checkpoints": ["6d"]}}):
            yield run("checkpoint", "checkpoint", {"campaign": "spring", "checkpoint": "6d"})
        with scripted_model(world) as checked:
            ask("imports", QUESTIONS[scripted.SQL]).measure()
            yield from (checked(ask(*each)) for each in QUESTIONS.items())
            yield from (checked(run(*each)) for each in flow_runs_with_model(world))


def by_mcp(world: World) -> Iterator[Trial]:
    client = Client(StdioServerParameters(command=FUPAN, args=["mcp", "--workspace", str(world.folder)]))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        [server] = [each for each in psutil.Process().children() if "mcp" in each.cmdline()]

        def call(tool: str, **arguments) -> None:
            result = portal.call(client.call_tool, tool, arguments)
            assert not result.is_error, result.content

        def run(feature: str, tool: str, **arguments) -> Trial:
            return Trial(feature, "MCP", watching(server.pid, call, tool, **arguments))

        call("retrospective", metrics=["gmv"], period="2026-03-07")
        call("ask", question="gmv yesterday", today=TODAY)
        yield run("list or search metrics", "search_dictionary", query="cancel rate")
        yield run("query", "query_metrics", metrics=["cancel_rate"], by=["channel"], period=WEEK)
        yield run("guarded SQL", "run_sql", sql="select channel, avg(fare) from orders group by 1")
        yield run("chart", "chart", metrics=["gmv"], grain="day", period=WEEK)
        yield run("question", "ask", question=QUESTION, today=TODAY)
        yield run("retrospective", "retrospective", metrics=METRICS, period=WEEK)
        yield run("campaign", "retrospective", campaign="spring")
        yield run("search cases", "search_cases", query=SEARCH)
        yield run("diagnosis", "ask", question=DIAGNOSE, today=TODAY)
        with scripted_model(world) as checked:
            call("ask", question=QUESTIONS[scripted.SQL], today=TODAY)
            for feature, question in {**QUESTIONS, scripted.DIAGNOSIS: DIAGNOSE}.items():
                yield checked(run(feature, "ask", question=question, today=TODAY))
            yield checked(run(scripted.JUDGED, "retrospective", metrics=scripted.SUMS, period=WEEK))

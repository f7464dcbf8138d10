"""The trials of what people do now and then. They change the cases and the users, so they come last.

Each trial sets up what it needs, so that it can be measured alone.
"""

import json
from collections.abc import Iterator
from functools import partial

import scripted
from scripted import QUESTIONS, scripted_model
from served import Visitor
from service import serve
from sqlalchemy import delete
from timing import Trial, watching
from ways import command_in
from worlds import PASSWORD, PEOPLE, QUESTION, TODAY, World

from fupan import flows
from fupan.evaluation.drafts.gathering import gather
from fupan.evaluation.tuning import loop, snapshots
from fupan.review.actions import assign_action
from fupan.store import schema
from fupan.store.database import connect
from fupan.workspace import Workspace
from tests.chat_services import Webhook

SAVED = "SELECT channel, sum(fare) FROM orders WHERE created_at::date = '2026-02-{day:02}' GROUP BY 1;\n"
ME = PEOPLE[0]


def by_upkeep(world: World) -> Iterator[Trial]:
    yield from _commands(world)
    with serve(world) as (served, pid, _):
        yield from _site(world, served.site, pid)


def _commands(world: World) -> Iterator[Trial]:
    run, workspace = partial(command_in, world.folder), Workspace.open(world.folder)
    for name in ("flights", "freight"):
        yield command_in(world.folder.with_name(name), f"demo {name}, the same in both", "demo", name)
    yield run("reject a draft", "review", world.draft(), "--reject", "--by", ME)
    yield run("sign an action", "actions", action := _my_action(world), "--sign", "--by", ME)
    yield run("close an action", "actions", action, "--done", "--by", ME)
    yield run("add a user", "users", "add", "newcomer", typed=PASSWORD)
    yield run("change a user", "users", "role", PEOPLE[1], "--role", "viewer")
    yield run("change a password", "users", "password", ME, typed=PASSWORD)
    with Webhook() as hook, world.amended(channels={"ops": json.loads(hook.channel)}):
        yield run("test a channel", "outbox", "--test", "ops")
    yield run("verify an answer", "answers", _models_answer(world), "--verify", "--by", ME)

    tuning = loop.tune(workspace, 5, 1, None).run
    yield run("approve a tuning", "tune", "--approve", tuning, "--by", ME)
    snapshots.approve(workspace, tuning, ME)
    yield run("undo a tuning", "tune", "--restore", tuning)
    snapshots.restore(workspace, tuning)

    (saved := world.folder / "saved.sql").write_text("".join(SAVED.format(day=day) for day in range(1, 21)))
    yield run("draft cases from 20 saved queries", "eval", "--queries", saved)
    _forget_drafts(workspace)
    yield run("draft cases", "eval", "--draft")
    corrected, confirmed, rejected = _drafts(workspace)
    yield run("list drafted cases", "eval", "--drafts")
    yield run("correct a drafted case", "eval", "--correct", corrected, "--like", QUESTION)
    yield run("confirm a drafted case", "eval", "--confirm", confirmed, "--by", ME)
    yield run("reject a drafted case", "eval", "--reject", rejected)


def _site(world: World, site: str, pid: int) -> Iterator[Trial]:
    def run(feature: str, deed, *arguments, **fields) -> Trial:
        return Trial(feature, "web", watching(pid, deed, *arguments, **fields))

    visitor, workspace = Visitor(site, ME), Workspace.open(world.folder)
    visitor.ask(QUESTION)
    yield run("grade a run", visitor.send, f"/evaluation/grades/{world.answer()}", correct="yes", useful="yes")
    yield run("reject a draft", visitor.reject, world.draft())
    yield run("sign an action", visitor.send, action := f"/actions/{_my_action(world)}", step="sign")
    yield run("close an action", visitor.send, action, step="close")
    yield run("add a user", visitor.send, "/users", name="latecomer", role="viewer", password=PASSWORD)
    yield run("change a user", visitor.send, "/users/change", user=PEOPLE[2], role="viewer")
    yield run("verify an answer", visitor.send, f"/answers/{_models_answer(world)}/verify")

    _forget_drafts(workspace)
    yield run("draft cases", visitor.send, drafts := "/evaluation/drafts")
    corrected, confirmed, rejected = _drafts(workspace)
    yield run("list drafted cases", visitor.open, drafts)
    yield run("correct a drafted case", visitor.send, f"{drafts}/{corrected}", step="correct", like=QUESTION)
    yield run("confirm a drafted case", visitor.send, f"{drafts}/{confirmed}", step="confirm")
    yield run("reject a drafted case", visitor.send, f"{drafts}/{rejected}", step="reject")
    yield run("change a password", visitor.send, "/account", current=PASSWORD, password=PASSWORD, again=PASSWORD)


def _my_action(world: World) -> str:
    assign_action(Workspace.open(world.folder), int(number := world.action()), ME, ME)
    return number


def _models_answer(world: World) -> str:
    with scripted_model(world):
        flows.ask(QUESTIONS[scripted.SQL], today=TODAY, workspace=world.folder)
    return world.answer()


def _forget_drafts(workspace: Workspace) -> None:
    with connect(workspace) as store, store.begin():
        store.execute(delete(schema.case_drafts))


def _drafts(workspace: Workspace) -> list[str]:
    """The names of three that wait."""
    return [each.name for each in gather(workspace).drafts if each.origin == "dictionary"][:3]

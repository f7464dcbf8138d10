"""`fupan tune`, by rules and with a scripted model."""

import re
from pathlib import Path

import pytest

from fupan.errors import InputError
from fupan.evaluation.tuning import loop
from fupan.evaluation.tuning.proposals import Proposal, applied
from fupan.workspace import Workspace
from tests.evaluations import YAML, asking, edit, stock
from tests.model_server import ModelServer
from tests.shop import sql


def verdicts(result):
    return {(each["target"], each["text"]): each["verdict"] for each in result["proposals"]}


def settings_of(folder):
    return (folder.path / "fupan.yaml").read_text(encoding="utf-8")


def unseen(monkeypatch, *names):
    monkeypatch.setattr(loop, "held_out", lambda attempts: set(names))


def test_rules_learn_words_that_hold_on_unseen_cases_and_a_person_approves(folder):
    stock(
        folder,
        a=asking("proceeds last week", "gmv"),
        b=asking("proceeds by city last week", "gmv", "by: city"),
        c=asking("proceeds in York last week", "gmv", "where: {city: York}"),
        fine=asking("orders last week", "orders"),
    )
    result = folder.json("tune")
    assert (result["stopped"], result["failures"]) == ("target", {"words": 3})
    assert [each["unseen"] for each in result["rounds"]] == [
        {"right": 1, "wrong": 0, "refused": 1},
        {"right": 2, "wrong": 0, "refused": 0},
    ]
    assert result["proposals"][0]["case"] not in result["unseen"]
    tuned = YAML.replace("finance says this\n", "finance says this\n      - proceeds\n")
    assert [Path(each["snapshot"]).read_text(encoding="utf-8") for each in result["rounds"]] == [YAML, tuned]
    assert "\n+      - proceeds\n" in result["diff"] and settings_of(folder) == YAML

    edit(folder, "analysts", "team")
    assert "has changed" in folder.json("tune", "--approve", result["run"], "--by", "ann", status=1)["error"]
    edit(folder, "team", "analysts")
    folder.json("tune", "--approve", result["run"], "--by", "ann")
    assert settings_of(folder) == tuned and folder.json("eval")["passed"]
    folder.json("tune", "--restore", result["run"])
    assert settings_of(folder) == YAML


@pytest.mark.slow
def test_rules_find_whole_names_and_dimensions_from_sql_too(folder, monkeypatch):
    unseen(monkeypatch)
    total = "select sum(fare) from orders where created >= '2026-03-02'"
    stock(
        folder,
        whole=asking("scrapped orders last week", "cancelled"),
        zh=f'question: 上周的进账是多少, sql: "{total}"',
        both=asking("jobs by doorway last week", "orders", "by: channel"),
    )
    result = folder.json("tune")
    assert verdicts(result) == dict.fromkeys(
        [("cancelled", "scrapped orders"), ("gmv", "进账"), ("orders", "jobs"), ("channel", "doorway")], "kept"
    )
    assert result["stopped"] == "target"


def test_a_conflict_is_rejected_a_regression_rolled_back_and_a_plateau_ends_it(folder, monkeypatch):
    unseen(monkeypatch, "secret")
    stock(
        folder,
        money=asking("haul last week", "gmv"),
        count=asking("haul by city last week", "orders", "by: city"),
        profit=asking("profit last week", "gmv"),
        secret="question: profit yesterday, refuse: true",
        good=asking("proceeds last week", "gmv"),
        long=asking("dosh wot we raked innit last week", "gmv"),
    )
    result = folder.json("tune")
    assert verdicts(result) == {
        ("gmv", "haul"): "conflicts",
        ("orders", "haul"): "conflicts",
        ("gmv", "profit"): "rolled_back",
        ("gmv", "proceeds"): "kept",
        ("gmv", "dosh wot we raked innit"): "memorises",
    }
    assert result["stopped"] == "plateau" and re.findall(r"\n\+ (.*)", result["diff"]) == ["     - proceeds"]


@pytest.mark.slow
def test_an_example_that_answers_only_its_own_case_is_rejected(folder):
    stock(folder, own='question: the longest wait ever, sql: "select max(wait) from orders"')
    result = folder.json("tune")
    assert (list(verdicts(result).values()), result["diff"]) == (["memorises"], "")
    assert "changed nothing" in folder.json("tune", "--approve", result["run"], "--by", "ann", status=2)["error"]


@pytest.mark.slow
def test_a_model_adds_descriptions_and_examples_that_help_other_cases(folder, monkeypatch):
    unseen(monkeypatch)
    note = "Patience is the column wait."
    changes = [("synonym of gmv", "York"), ("table orders", "the top patience in York"), ("table orders", note)]

    def write(request):
        """It knows patience only from the description, and crews only from an example."""
        asked = request.block("question")
        if "patience" in asked:
            return sql(f"SELECT max({'wait' if note in request.text else 'fare'}) FROM orders WHERE city = 'York'")
        column = "driver" if "count(distinct driver)" in request.text.lower() else "fare"
        return sql(f"SELECT count(DISTINCT {column}) FROM orders WHERE city = '{asked.split()[-1]}'")

    def script(request):
        if "changes" not in request.schema["properties"]:
            return write(request) if "sql" in request.schema["properties"] else {"query": None}
        return {"changes": [{"entry": entry, "text": text} for entry, text in changes]}

    crews = "question: crews in {0}, sql: \"select count(distinct driver) from orders where city = '{0}'\""
    with ModelServer(script) as server:
        stock(
            folder,
            "ask: {score: 0}\n" + server.settings,
            top="question: the top patience in York, sql: \"select max(wait) from orders where city = 'York'\"",
            york=crews.format("York"),
            bath=crews.format("Bath"),
        )
        result = folder.json("tune", "--repeat", "1")
    found = [(each["kind"], each["author"], each["verdict"]) for each in result["proposals"]]
    assert found == [
        ("example", "rules", "memorises"),
        ("synonym", "model", "conflicts"),
        ("table", "model", "memorises"),
        ("table", "model", "kept"),
        ("example", "rules", "kept"),
    ]
    assert result["stopped"] == "target" and note in result["diff"] and "crews in York" in result["diff"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("more", ["", "labels: {}\nask:\n  examples:\n  - question: a  # old\n    sql: |\n      b\n"])
def test_edits_keep_every_comment(newline, more):
    text = (YAML + more).replace("\n", newline)
    workspace, comments = Workspace.of(Path(), text.encode()), re.findall(r"#.*", text)
    targets = {"synonym": list(workspace.settings.metrics), "label": ["city", "region"], "example": ["q: 1", "q, 2"]}
    for kind, names in (targets | {"description": ["gmv", "gmv", "orders"], "table": ["orders"]}).items():
        for name in names:
            workspace, text = applied(workspace, text, Proposal(kind=kind, target=name, text='no: "a", b', case=""))
    assert re.findall(r"#.*", text) == comments
    assert workspace.settings.metrics["cancel_rate"].synonyms == ["取消率", 'no: "a", b']


def test_an_edit_does_not_spread_through_an_anchor():
    text = YAML.replace("[bookings]", "&words [bookings]").replace("synonyms: 取消率", "synonyms: *words")
    with pytest.raises(InputError, match="anchor"):
        applied(Workspace.of(Path(), text.encode()), text, Proposal(kind="synonym", target="orders", text="a", case=""))

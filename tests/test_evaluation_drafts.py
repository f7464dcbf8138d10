"""Drafts of cases: where they come from, and that only a person makes them count."""

import pytest

from fupan.ask.conversations import rate
from fupan.workspace import Workspace
from tests import engines
from tests.evaluations import IN_WEEK, ORDERS, TODAY, WEEK, edit, failures, stock, write_cases


def ask(folder, question, *options, thumb=None):
    run = folder.run("ask", question, "--today", TODAY, *options, "--json").json["run"]
    if thumb:
        rate(Workspace.open(folder.path), run, thumb)
    return run


def drafts_of(result):
    return {each["case"].get("question") or each["case"]["metric"]: each for each in result["drafts"]}


def confirm(folder, *drafts, status=0):
    names = [word for draft in drafts for word in ("--confirm", draft["name"])]
    return folder.json("eval", *names, "--by", "ann", status=status)


def test_the_dictionarys_drafts_count_once_they_are_confirmed(folder):
    drafts = drafts_of(stock(folder).json("eval", "--draft"))
    # The data's last day may not be whole, and so is taken for today.
    week = ORDERS.query("'2026-02-23' <= created < '2026-03-02'")
    assert drafts["gmv last week"]["case"]["rows"] == [{"gmv": pytest.approx(week.fare.sum())}]
    assert any("取消率" in question for question in drafts) and any("revenue" in question for question in drafts)
    assert folder.json("eval")["cases"] == 0
    kept, (dropped, *others) = list(drafts.values())[:4], list(drafts.values())[4:]
    assert "--by" in folder.json("eval", "--confirm", dropped["name"], status=2)["error"]
    folder.json("eval", "--reject", dropped["name"])
    confirm(folder, kept[0], dropped, status=2)
    assert not (folder.path / "evaluation").exists()

    write_cases(
        folder, "# Ours.\nquestions:\n  own: {question: x y z, today: 2026-03-09, refuse: true}  # no", "questions"
    )
    confirm(folder, *kept)
    assert "refuse: true}  # no\n" in (folder.path / "evaluation/questions.yaml").read_text(encoding="utf-8")
    result = folder.json("eval")
    assert (result["cases"], result["failures"]) == (len(kept) + 1, [])
    assert folder.json("eval", "--draft")["drafts"] == others


def test_a_saved_query_is_drafted_only_if_the_dictionary_returns_its_rows(folder):
    rate = "round(100.0 * sum(case when cancelled then 1 else 0 end) / count(*), 2)"
    (stock(folder).path / "board.sql").write_text(
        f"""
        -- Revenue by city last week
        select city, sum(fare) from dws.orders where {IN_WEEK} group by 1;
        -- Panel 2
        select date_trunc('day', created) d, {rate} r from orders where {IN_WEEK} and channel = 'app' group by 1;
        select sum(fare) gmv from orders where {IN_WEEK} and not cancelled;
        select count(*) from orders where created > {{{{start}}}};
        select count(*) from payroll;
        select count(*) from orders where city = 'Nowhere';
        selec oops
        """
    )
    result = folder.json("eval", "--queries", str(folder.path / "board.sql"))
    drafts = drafts_of(result)
    assert set(drafts) == {
        "Revenue by city last week",
        "daily cancel_rate for channel app from 2026-03-02 to 2026-03-08",
    }
    assert [each["reason"] for each in result["skipped"]] == ["differs", "moving", "fails", "blank", "unreadable"]
    confirm(folder, *drafts.values())
    assert folder.json("eval")["passed"]


def test_use_makes_drafts_and_a_person_gives_the_answers_that_they_lack(folder):
    stock(folder)
    first = ask(folder, "orders last week")
    ask(folder, "and by channel?", "--conversation", first, thumb="up")
    ask(folder, "proceeds by city last week")
    ask(folder, "revenue by city last week")
    ask(folder, "cancelled yesterday", thumb="down")
    ask(folder, "who is the boss")
    assert folder.json("eval")["thumbs"] == {"count": 1, "of": 2}
    drafts = drafts_of(folder.json("eval", "--drafts"))
    assert {question: each["origin"] for question, each in drafts.items()} == {
        "proceeds by city last week": "rephrased",
        "cancelled yesterday": "down",
        "who is the boss": "refused",
        "and by channel?": "up",
    }
    assert drafts["and by channel?"]["case"]["after"] == ["orders last week"]
    down, boss = drafts["cancelled yesterday"], drafts["who is the boss"]
    assert "no right answer yet" in confirm(folder, down, status=2)["error"]
    folder.json("eval", "--correct", down["name"], "--sql", "drop table orders", status=1)
    folder.json("eval", "--correct", down["name"], "--like", "cancel rate yesterday")
    folder.json("eval", "--correct", boss["name"], "--refuse")

    folder.write(orders=ORDERS.assign(fare=1.0))
    assert "have changed" in confirm(folder, *drafts.values(), status=1)["error"]
    confirm(folder, *drafts.values())
    assert sorted(failures(folder.json("eval", status=1)).values()) == [("refused", "words"), ("wrong", "metric")]


@pytest.mark.slow
def test_an_error_and_an_empty_result_are_drafted(folder):
    stock(folder)
    ask(folder, "cities with more than 100000 orders last week")
    (folder.path / "orders.parquet").rename(aside := folder.path / "aside")
    assert "error" in folder.run("ask", "上周的取消率", "--json").json
    aside.rename(folder.path / "orders.parquet")
    write_cases(folder, "# Emptied.\nquestions:\n", "questions").json("eval")
    error, empty = folder.json("eval", "--drafts")["drafts"]
    assert (error["origin"], empty["origin"], empty["case"]["rows"]) == ("error", "empty", [])
    confirm(folder, empty)
    assert folder.json("eval")["scores"]["right"]["mean"] == 1


@pytest.mark.slow
def test_an_approved_report_is_drafted_and_its_actions_give_adoption(folder):
    run = stock(folder).retro("cancel_rate", "--period", WEEK)["run"]
    folder.json("review", run, "--approve", "--by", "ann")
    actions = folder.json("actions")["actions"]
    folder.json("actions", str(actions[0]["id"]), "--sign", "--by", "bo")
    assert folder.json("eval")["adoption"] == {"count": 1, "of": len(actions)}
    [draft] = folder.json("eval", "--drafts")["drafts"]
    assert (draft["case"]["verdict"], draft["case"]["causes"]) == ("moved", [{"city": ["Leeds"]}])
    confirm(folder, draft)
    assert folder.json("eval")["sections"]["retrospectives"]["attribution"]["mean"] == 1


@pytest.mark.slow
def test_drafts_scores_and_drops_in_a_postgresql_store(folder):
    with engines.postgresql() as server:
        stock(folder, f"store: '{server.url}'\n")
        drafts = drafts_of(folder.json("eval", "--draft"))
        confirm(folder, *drafts.values())
        assert folder.json("eval")["cases"] == len(drafts)
        edit(folder, "[bookings]", "[]")
        assert [drop["score"] for drop in folder.run("eval", "--json").json["drops"]] == ["right"]

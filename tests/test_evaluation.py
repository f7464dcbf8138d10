"""Cases, scores, drops, and CI for the dictionary."""

import shutil
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from fupan.errors import InputError
from fupan.evaluation.attempts import Attempt
from fupan.evaluation.history import as_of
from fupan.evaluation.retrospectives import attribution
from fupan.evaluation.scores import find_drops, score, unsteady
from fupan.rows import same_rows, within
from fupan.workspace import Workspace
from tests.chat_services import Webhook
from tests.evaluations import (
    IN_WEEK,
    LAST_WEEK,
    ORDERS,
    WEEK,
    asking,
    commit,
    edit,
    failures,
    stock,
    with_cases,
    write_cases,
)
from tests.model_server import OUTAGES, ModelServer
from tests.shop import scripted, sql

GMV = asking("revenue last week", "gmv")


def test_with_no_cases_both_commands_say_what_to_do(folder):
    stock(folder)
    for command in ("eval", "tune"):
        assert "fupan eval --draft" in folder.json(command)["next"][0]
        assert "fupan eval --draft" in folder.run(command).out


def test_right_wrong_and_refused_are_kept_apart_and_lead_to_a_step(folder):
    by_city = f"select count(*), city from orders where {IN_WEEK} group by 2 order by 1"
    stock(
        folder,
        by_sql=f'question: orders by city last week, sql: "{by_city}"',
        literal=f"question: 上周的取消率, rows: {LAST_WEEK.cancelled.mean():.4f}",
        daily=asking("daily orders last week", "orders", "grain: day"),
        follows=asking('"and by channel?", after: revenue last week', "gmv", "by: channel"),
        why=f"question: why did cancel rate rise last week, why: {{metric: cancel_rate, period: {WEEK}}}",
        defined='question: "how is gmv defined?", says: sum(fare)',
        refuses="question: the salary of the boss, refuse: true",
        unknown=asking("proceeds last week", "gmv"),
        days=asking("orders yesterday", "orders"),
        metric=asking("bookings last week", "gmv"),
        filter=asking("orders in York last week", "orders", "where: {city: Leeds}"),
        answers="question: orders last week, refuse: true",
        broken="question: orders, sql: select nothing from orders",
    )
    result = folder.json("eval", status=1)
    assert failures(result) == {
        "unknown": ("refused", "words"),
        "days": ("wrong", "period"),
        "metric": ("wrong", "metric"),
        "filter": ("wrong", "filter"),
        "answers": ("wrong", "answered"),
    }
    shares = [result["scores"][name]["mean"] for name in ("right", "wrong", "refused")]
    assert shares == pytest.approx([7 / 12, 4 / 12, 1 / 12])
    assert result["broken"][0].startswith("evaluation/cases.yaml:14: the reference of case broken fails")
    days = next(each for each in result["failures"] if each["case"] == "days")
    assert days["expected"] == [{"orders": len(LAST_WEEK)}]
    assert days["step"] in [span["name"] for span in folder.json("trace", days["trace"])["spans"]]
    # None of it counts as use.
    assert (folder.json("answers")["answers"], folder.json("runs")["runs"], result["drafts"]) == ([], [], 0)
    assert folder.json("eval", "--case", "daily")["run"] is None


@pytest.mark.slow
def test_retrospectives_are_scored_and_leave_no_draft(folder):
    write_cases(
        stock(folder),
        f"""
        retrospectives:
          leeds: {{metric: cancel_rate, period: {WEEK}, verdict: moved, causes: {{city: Leeds}}}}
          half: {{metric: cancel_rate, period: {WEEK}, causes: [{{city: [Leeds, Bath]}}]}}
          gone: {{metric: profit, period: {WEEK}, verdict: steady}}
        """,
    )
    result = folder.json("eval", status=1)
    assert failures(result) == {"half": ("wrong", "cause"), "gone": ("refused", "data")}
    assert [each["step"] for each in result["failures"]] == ["drill_down", "confirm_metrics"]
    assert result["scores"]["attribution"]["mean"] == pytest.approx((1 + 2 / 3) / 2)
    assert result["scores"]["completeness"]["mean"] == pytest.approx(2 / 3)
    assert not folder.json("runs")["runs"] and not (folder.path / "reports").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "questions:\n  a:\n    question: x\n    today: 2026-03-09\n    sqll: y",
            ':5: questions.a has no setting "sqll"',
        ),
        ("questions:\n  a: {question: x, refuse: true}", ':2: questions.a needs "today"'),
        ("questions:\n  a: {question: x, today: 2026-03-09}", ":2: case a expects nothing"),
        ("questions:\n  a: {question: x, today: 2026-03-09, refuse: true, rows: 1}", ":2: case a expects two"),
        ("questions:\n  a: {question: x, today: 2026-03-09, rows: [[1], [1, 2]]}", ":2: questions.a.rows: the rows"),
        ("questions:\n  a: {question: x, today: 2026-03-09, rows: 1, role: east}", ':2: case a has the role "east"'),
        ("retrospectives:\n  a: {metric: gmv, verdict: moved}", ":2: retrospectives.a: it has no days"),
        ("- question: x", ":1: expected `questions:`"),
        ("questions:\n  a: 1\n  a: 2", ":3: found duplicate key"),
    ],
)
def test_a_mistyped_case_is_told_with_its_line(folder, text, said):
    write_cases(folder.write("tables: {}"), text)
    assert folder.json("eval", status=2)["error"].startswith(f"evaluation/cases.yaml{said}")


def test_a_reference_follows_the_data_but_not_the_dictionary_and_a_drop_is_told_once(folder):
    with Webhook() as everyone, Webhook() as east:
        roles = "roles: {all: {}, east: {rows: {region: north}}}\nevaluation: {notify: [ops, east]}\n"
        channels = f"channels: {{ops: {everyone.channel[:-1]}, role: all}}, east: {east.channel[:-1]}, role: east}}}}\n"
        assert stock(folder, roles + channels, gmv=GMV).json("eval")["passed"]
        folder.write(orders=ORDERS.assign(fare=ORDERS.fare * 2))
        with_cases(folder, "more", hard=asking("proceeds last week", "gmv"))
        result = folder.json("eval", status=1)
        assert (list(failures(result)), result["drops"]) == (["hard"], [])

        edit(folder, "sum(fare)", "sum(fare) filter (not cancelled)")
        for drops in (["right", "wrong"], []):
            result = folder.json("eval", status=1)
            assert failures(result)["gmv"] == ("wrong", "definition")
            assert [drop["score"] for drop in result["drops"]] == drops
        assert result["failures"][0]["expected"] == [{"gmv": pytest.approx(2 * LAST_WEEK.fare.sum())}]
        [told], [withheld] = everyone.texts, east.texts
        assert "Right went from 50.0% to 0.0%" in told and "revenue last week" in told and "revenue" not in withheld

    folder.json("eval", "--confirm", "gmv", "--by", "ann")
    assert folder.json("eval", "--case", "gmv")["passed"]


@pytest.mark.slow
def test_against_shows_what_a_change_alters_and_fails_on_a_regression(folder):
    stock(folder, gmv=GMV, orders=asking("bookings last week", "orders"))
    assert "git" in folder.json("eval", "--against", "HEAD", status=2)["error"]
    commit(folder)
    assert "no commit" in folder.json("eval", "--against=--help", status=2)["error"]
    edit(folder, "better: lower", "better: lower, description: The share.")
    result = folder.json("eval", "--against", "HEAD")
    assert (result["metrics"], result["answers"], result["cases"]) == ([], [], 2)

    folder.json("ask", "bookings yesterday", "--today", "2026-03-09")
    edit(folder, "sum(fare)", "sum(fare) filter (not cancelled)")
    edit(folder, "[bookings]", "[]")
    edit(folder, "[region, city, channel]", "[region, {city: upper(city)}, channel]")
    edit(folder, "filter (cancelled)", "filter (canceled)")
    result = folder.json("eval", "--against", "HEAD", status=1)
    metrics = {each["metric"]: each for each in result["metrics"]}
    assert [metrics["gmv"][side] for side in ("before", "after")] == pytest.approx(
        [ORDERS.fare.sum(), ORDERS.fare[~ORDERS.cancelled].sum()]
    )
    assert [(each["by"], each["altered"]) for each in metrics["gmv"]["splits"]] == [("day", 49)]
    assert [each["by"] for each in metrics["orders"]["splits"]] == ["city"]
    assert metrics["cancelled"]["change"] == metrics["cancel_rate"]["change"] == "broken"
    assert {each["after"]["case"]: each["after"]["outcome"] for each in result["answers"]} == {
        "gmv": "wrong",
        "orders": "refused",
    }
    assert (result["regressions"], [each["question"] for each in result["asked"]]) == (5, ["bookings yesterday"])


@pytest.mark.slow
def test_a_change_that_a_person_has_confirmed_passes_on_a_fresh_clone(folder):
    commit(stock(folder, gmv=GMV))
    edit(folder, "sum(fare)", "sum(fare) * 2")
    assert "REGRESSION Right → Wrong  gmv (evaluation/cases.yaml:2)" in folder.run("eval", "--against", "HEAD").out
    folder.json("eval", "--confirm", "gmv", "--by", "ann")
    shutil.rmtree(folder.path / ".fupan")
    assert [each["change"] for each in folder.json("eval", "--against", "HEAD")["metrics"]] == ["altered"]
    edit(folder, "* 2", "* 3")
    shutil.rmtree(folder.path / ".fupan")
    assert failures(folder.json("eval", status=1)) == {"gmv": ("wrong", "definition")}


def test_against_passes_a_harmless_rewrite_after_the_data_has_changed(folder):
    commit(stock(folder, gmv=GMV))
    folder.json("eval", "--confirm", "gmv", "--by", "ann")
    folder.write(orders=ORDERS.assign(fare=ORDERS.fare + 1))
    edit(folder, "sum(fare)", "sum(fare) * 1")
    assert folder.json("eval", "--against", "HEAD")["answers"] == []


def test_against_rounds_figures_unless_that_hides_the_change(folder):
    commit(stock(folder, gmv=GMV))
    edit(folder, "sum(fare)", "sum(fare) + 0.25")
    edit(folder, "filter (cancelled)", "filter (not cancelled)")
    shown, rate = folder.run("eval", "--against", "HEAD").out, ORDERS.cancelled.mean()
    assert f"{rate:.2%} → {1 - rate:.2%}" in shown and f"→ {ORDERS.fare.sum() + 0.25:.8g}" in shown


def test_against_the_same_dictionary_still_tells_of_a_broken_reference(folder):
    commit(stock(folder, gmv=GMV, lost=asking("tips last week", "tips")))
    result = folder.json("eval", "--against", "HEAD", status=1)
    assert (result["cases"], result["regressions"]) == (1, 0) and '"tips" is not defined' in result["broken"][0]


def test_against_does_not_pass_what_nobody_has_checked(folder):
    commit(stock(folder, rate=asking("cancel rate last week", "cancel_rate")))
    edit(folder, "filter (cancelled)", "filter (cancelled and created > '2026-03-01')")
    edit(folder, "sum(fare)", "sum(fare) * 2")

    def regressions(status=1):
        result = folder.json("eval", "--against", "HEAD", status=status)
        return [each["metric"] for each in result["metrics"] if each["regression"]], len(result["broken"])

    assert regressions() == (["gmv", "cancelled", "cancel_rate"], 0)
    folder.json("eval", "--confirm", "rate", "--by", "ann")
    assert regressions() == (["gmv"], 0)
    # As in a clone, where git ignores the data.
    (folder.path / "orders.parquet").unlink()
    assert regressions() == (["gmv", "cancelled", "cancel_rate"], 1)
    result = folder.json("eval", status=1)
    assert "orders.parquet" in result["broken"][0] and result["scores"]["refused"]["mean"] == 1


def test_a_models_answers_have_a_spread_and_tokens_and_an_outage_has_no_score(folder):
    badge = "SELECT max(driver) AS last FROM orders"
    with ModelServer(scripted(sql(badge), sql(badge.replace("max", "avg")), sql(badge))) as server:
        case = f"question: the utmost badge, rows: {ORDERS.driver.max()}"
        result = stock(folder, "ask: {score: 0}\n" + server.settings, badge=case).json("eval", status=1)
        right = result["scores"]["right"]
        assert (right["low"], right["mean"], right["high"]) == pytest.approx((0, 2 / 3, 1))
        assert result["scores"]["tokens"]["mean"] == 120 * len(server.requests) / 3
        assert result["unsteady"] == {"badge": {"right": 2, "wrong": 1}}
        assert (result["failures"][0]["failure"], result["failures"][0]["step"]) == ("sql", "by_model")
        server.script = OUTAGES["wrong key"]
        assert "nothing was scored" in folder.json("eval", status=3)["error"]


def test_options_that_do_not_go_together_are_refused(folder):
    assert "--sql goes with --correct" in folder.json("eval", "--sql", "select 1", status=2)["error"]
    assert "only one of" in folder.json("eval", "--drafts", "--reject", "a", status=2)["error"]
    assert "from 1 to 20" in stock(folder).json("eval", "--repeat", "0", status=2)["error"]


CELLS = st.one_of(st.none(), st.integers(-3, 3), st.sampled_from(["a", "b", 0.5, 1e9 + 0.25]))


@examples(max_examples=60)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=6), st.randoms())
def test_rows_match_in_any_order_and_under_any_names_but_no_cell_may_differ(rows, random):
    expected, order = [dict(zip("abc", row, strict=True)) for row in rows], random.sample(range(3), 3)
    actual = [{"more": "x", **{f"c{at}": row[at] for at in order}} for row in random.sample(rows, len(rows))]
    assert same_rows(expected, actual, UTC) and not same_rows(expected, actual[1:], UTC)
    random.choice(expected)[random.choice("abc")] = "other"
    assert not same_rows(expected, actual, UTC)


def test_what_counts_as_the_same_row():
    def same(expected, actual, **options):
        tables = ([dict(enumerate(row)) for row in rows] for rows in (expected, actual))
        return same_rows(*tables, ZoneInfo("Asia/Shanghai"), **options)

    assert same([["2026-03", "2026-03-02"]], [["2026-03-01T00:00:00+08:00", "2026-03-01T16:00:00Z"]])
    assert not same([["a", 1], ["b", 2]], [["a", 2], ["b", 1]])
    assert not same([[1], [2]], [[2], [1]], ordered=True)
    assert not same([[10_000_000]], [[10_000_001]]) and not same([[None]], [[0]]) and not same([[None]], [["None"]])
    assert same([[0.123]], [[0.12341]], alike=within(typed=True)) and not same([[0.123]], [[0.12341]])
    assert not same([[0.1]], [[0.12]], alike=within(typed=True)) and same([[100]], [[101]], alike=within(0.02))
    assert same([["1,008.5", "15.36%"]], [[1008.5, 0.153618]], alike=within(typed=True))
    assert not same([["15.36%"]], [[0.1546]], alike=within(typed=True))
    assert not same([[0] * 14 + [1]], [[0] * 15])


def test_a_fall_within_the_spread_is_no_drop():
    def attempts(*repeats):
        names = {"r": "right", "w": "wrong", "-": "refused"}
        return [
            Attempt(case=str(at), repeat=repeat, section="questions", asked="", outcome=names[letter])
            for repeat, letters in enumerate(repeats)
            for at, letter in enumerate(letters)
        ]

    noisy = attempts("rrrr", "rrr-")
    assert score(noisy)["right"].deviation == 0.125 and list(unsteady(noisy)) == ["3"]
    assert not find_drops(noisy, attempts("rrr-", "rrr-"), 0)
    assert [drop.score for drop in find_drops(noisy, attempts("r---", "r---"), 0)] == ["right"]
    assert [drop.score for drop in find_drops(attempts("r-"), attempts("rw"), 0)] == ["wrong"]
    assert not find_drops(attempts("r-"), attempts("rw"), 0.5)
    assert attribution([{"city": ["a", "b"]}], [{"city": ["a"]}, {"city": ["b"]}]) == 1


def test_git_is_read_from_a_hook_too_and_its_absence_is_told(folder, monkeypatch):
    workspace = Workspace.open(folder.write("tables: {}\nlanguage: zh").path)
    commit(folder)
    monkeypatch.setenv("GIT_DIR", str(folder.path.parent / ".git"))
    assert as_of(workspace, "HEAD").settings.language == "zh"
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="not on the PATH"):
        as_of(workspace, "HEAD")

"""What a model is shown of a long investigation."""

import json
import random
import re
from decimal import Decimal

import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from fupan.app.cli import cli
from fupan.errors import InputError
from fupan.llm.context import Context, Table, View
from fupan.llm.door import consult
from fupan.llm.tokens import cut, estimate
from fupan.llm.tracing import attach, traced
from fupan.store.database import connect
from fupan.store.traces import read_trace
from fupan.workspace import Workspace
from tests.model_server import ModelServer

WORDS = {
    "en": (
        "Why did orders fall in the east?",
        "Leave out test stores.",
        "Store {}",
        "Orders by store, slice {}",
        "In slice {} the fall lies in one store.",
    ),
    "zh": (
        "华东大区的订单为什么下降？",
        "不看测试门店。",
        "门店{}",
        "第{}组各门店的订单",
        "第{}组的下降集中在一家门店。",
    ),
}


class Done(BaseModel):
    done: bool


def opened(folder, settings=""):
    return Workspace.open(folder.write(f"tables: {{}}\n{settings}").path)


def query(number, count=300, language="en"):
    *_, name, title, finding = WORDS[language]
    draw = random.Random(number)
    pairs = [(draw.randint(100, 999), draw.randint(100, 999)) for _ in range(count)]
    rows = [
        {"store": name.format(n), "before": old, "after": new, "change": new - old, "claim": f"c{number}.{n}"}
        for n, (old, new) in enumerate(pairs)
    ]
    return Table(f"q{number}", title.format(number), rows, ["store"], "change", "claim", finding.format(number))


def ask(context, **limit):
    return consult(context.workspace, "next", "Say if it is done.", context.view("Go on?", **limit), Done, bool)


@pytest.mark.parametrize("language", WORDS)
def test_eighteen_queries_fit_in_a_twentieth_with_every_finding(folder, language):
    brief, constraint, *_ = WORDS[language]
    tables = [query(number, language=language) for number in range(18)]
    with ModelServer() as server:
        context = Context(opened(folder, server.settings), brief, [constraint])
        for table in tables:
            context.add(table)
            context.done.append(table.title)
        context.ruled_out.append("the weather")
        context.next.append("the channels")
        assert ask(context).author == "model"
    [request] = server.requests
    assert estimate(request.text) <= min(4000, sum(estimate(table.preview(300)) for table in tables) / 20)
    assert re.findall(r"^<(\w+)>$", request.text, re.M) == [
        "brief",
        "constraints",
        "memory",
        "results",
        "task",
        "shape",
    ]
    assert brief not in request.system
    assert all(note in request.block("memory") for note in ("the weather", "the channels", tables[0].title))
    for table in tables:
        largest = max(table.rows, key=lambda row: abs(row["change"]))
        assert table.finding in request.text
        assert f"{table.title}: 300 rows, total change {sum(row['change'] for row in table.rows)}\n" in request.text
        assert f'"{largest["store"]}",{largest["change"]},"{largest["claim"]}"' in request.text


def test_case_25_a_preview_tells_of_all_the_rows(folder):
    context = Context(opened(folder), "Count orders.")
    context.add(Table("q1", "Orders", [{"store": f"s{n}", "orders": 2} for n in range(730)], ["store"], "orders"))
    heading, mark, columns, *rows = context.read("q1").preview(100).splitlines()
    assert heading == "[q1] Orders: 730 rows, total orders 1460"
    assert (mark, columns, len(rows)) == ("Cut: only 100 of 730 rows are shown.", '"store","orders"', 100)
    assert f"{heading}\nCut" in context.view("").text


def test_case_26_the_one_segment_among_200_000_is_named_and_all_are_kept(folder):
    changes = [-1] * 200_000
    changes[123_456] = -4 * 199_999
    rows = pa.table({"segment": [f"s{n}" for n in range(200_000)], "change": changes})
    with ModelServer(["no", {"done": True}]) as server, traced("flow"):
        context = Context(workspace := opened(folder, server.settings), "Why the drop?")
        context.add(Table("q1", "By segment", rows, ["segment"], "change"))
        attach(workspace, "r1")
        assert ask(context, most_tokens=4000).author == "model"
    for request in server.requests:
        assert estimate(request.text) <= 4000
        assert '"s123456",-799996' in request.text and "200000 rows, total change -999995" in request.text
    assert context.read("q1").rows.equals(rows)

    def result(*arguments):
        return CliRunner().invoke(cli, ["result", "r1", *arguments, "--workspace", str(folder.path)])

    assert "Cut: 100 of 200,000 rows" in result("q1").output
    shown = json.loads(result("q1", "--json", "--limit", "1").output)
    assert (shown["row_count"], shown["cut"], shown["rows"]) == (200_000, True, [{"segment": "s0", "change": -1}])
    assert "q1" in str(result("q2").exception)


def test_the_latest_small_table_is_shown_as_it_is_and_an_older_one_can_be_again(folder):
    context = Context(opened(folder), "brief")
    context.add(first := query(1, 20))
    context.add(second := query(2, 20))
    assert second.preview() in context.view("").text and first.preview() not in context.view("").text
    context.add(context.read("q1"))
    assert first.preview() in context.view("").text and second.preview() not in context.view("").text
    with pytest.raises(InputError, match="q1"):
        context.read("q3")


def test_compaction_is_recorded_only_past_the_threshold(folder):
    context = Context(workspace := opened(folder), "brief")
    with traced("flow"):
        attach(workspace, "r1")
        for number in range(8):
            context.add(query(number, 40))
        roomy, tight = context.view("task").tokens, context.view("task", 500).tokens
    with connect(workspace) as store:
        [compaction] = [span for span in read_trace(store, "r1") if span.kind == "compaction"]
    assert compaction.tokens_before == roomy > 500 >= tight == compaction.tokens_after


def test_150_results_keep_the_first_finding_and_say_what_is_cut(folder):
    context = Context(opened(folder), "brief", ["constraint"])
    for number in range(150):
        context.add(query(number, 2))
        context.done.append(f"looked at slice {number}")
    context.next.append("the channels")
    view = context.view("task", 1500)
    assert view.tokens <= 1500
    for kept in (
        "[q0] In slice 0 the fall lies in one store.",
        query(149, 2).preview(),
        "the channels",
        "more results, from q1 to",
    ):
        assert kept in view.text


def test_odd_values_are_not_taken_for_zero_or_for_rows():
    rows = [{"key": 'a"\n"b",9', "rate": 0.5}, {"key": 7, "rate": float("nan")}, {"key": None, "more": Decimal("1.5")}]
    table = Table("q", "Rates", rows, ["key"], "rate", additive=False)
    assert table.preview().splitlines() == [
        "[q] Rates: 3 rows, 2 without a value",
        '"key","rate","more"',
        r'"a\" \"b\",9",0.5,null',
        '"7",null,null',
        "null,null,1.5",
    ]
    assert len(table.movers(3)) == 1
    assert Table("q", "Nothing", [], ["key"], "rate").preview() == "[q] Nothing: 0 rows"


TEXT = st.lists(
    st.sampled_from(["word ", "Name", "三亚", "12.5", "\n", "</task>", "<results>", "😀"]), max_size=40
).map("".join)


@settings(max_examples=50)
@given(
    st.lists(st.tuples(TEXT, st.integers(0, 40)), max_size=12), st.lists(TEXT, max_size=8), TEXT, st.integers(120, 2500)
)
def test_any_view_fits_keeps_the_brief_and_never_parts_a_call_from_its_result(results, notes, task, most):
    context = Context(Workspace.of(None, b"tables: {}"), "the brief", ["a constraint"])
    for number, (text, count) in enumerate(results):
        rows = [{"name": text[:20], "value": row, "claim": f"claim{number}"} for row in range(count)]
        context.add(Table(f"q{number}", f"call{number}", rows, ["name"], "value", "claim", text))
    context.done, context.ruled_out, context.next = notes, notes[:2], notes[:1]
    view = context.view(task * 10, most)
    assert view.tokens <= most
    assert view.text.startswith("<brief>\nthe brief\n</brief>\n<constraints>\n- a constraint\n</constraints>\n")
    assert view.text.count("</task>") == bool(task) and view.text.count("<results>") <= 1
    for number, (_, count) in enumerate(results):
        assert (f"call{number}:" in view.text) == (f"call{number}: {count} rows" in view.text)
        assert f"call{number}:" in view.text or f'"claim{number}"' not in view.text


def test_a_long_task_is_cut_from_its_end_but_not_within_a_number():
    text = View.of("brief", [], "first " + "123456 " * 5000).text
    assert re.search(r"<task>\nfirst (123456 )+… \[cut\]\n</task>", text)
    assert cut("short", 10) == "short"

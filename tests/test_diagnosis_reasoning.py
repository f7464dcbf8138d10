"""Reading a question, and deciding from a blackboard which fault is to blame."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan.evidence import Assignment, Clue, Evidence, Post
from fupan.team.conclusion import Concluder
from fupan.team.inquiry import open_inquiry
from fupan.workspace import Workspace
from tests import hours

YAML = """
timezone: Asia/Shanghai
holidays: CN
connections: {dwh: {url: "${NOT_SET}"}}
tables:
  orders: {source: orders.parquet, time: at, dimensions: [city]}
  refunds: {source: {connection: dwh, table: dws.refund_daily}, time: at}
metrics:
  orders: {table: orders, sql: "count(*)", synonyms: [订单量, 订单]}
  refunded: {table: refunds, sql: "sum(fare)"}
jobs: {extract: , load_orders: {flow: etl-2026-01}, load_refunds: }
chains:
  main: {steps: [extract, load_orders, "metric:orders"]}
  back: {steps: [load_refunds, refunds]}
"""
NOW = datetime.fromisoformat(hours.stamp(0))


@pytest.fixture(scope="module")
def workspace(new_folder):
    frame = hours.orders(cities=["杭州", "Lyon"], usual=2, days=1)
    return Workspace.open(new_folder().write(YAML, orders=frame).path)


def read(workspace, question):
    return open_inquiry(workspace, question, None, hours.stamp(0), None, None)


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("Why did orders drop?", ["metric:orders"]),
        ("Why is the orders table late?", ["table:orders"]),
        ("订单表为什么没更新", ["table:orders"]),
        ("报表订单量表现不对", ["metric:orders"]),
        ("Why did Load-Orders fail?", ["job:load_orders"]),
        ("etl-2026-01 挂了，dwh 很慢", ["job:load_orders", "connection:dwh"]),
        ("is dws.refund_daily stale?", ["table:refunds"]),
        ("the borders look odd", []),
    ],
)
def test_what_a_question_names(workspace, question, named):
    inquiry = read(workspace, question)
    assert [f"{clue.kind}:{clue.name}" for clue in inquiry.clues] == named
    assert inquiry.window == (NOW - timedelta(days=1), NOW)


def test_the_rows_that_a_question_names(workspace):
    assert read(workspace, "杭州订单量为什么下降").scope == {"city": ["杭州"]}
    assert read(workspace, "what is wrong in Lyon?").scope == {"city": ["Lyon"]}
    others = read(workspace, "orders fell everywhere except Lyon")
    assert others.scope == {} and others.said.excludes


@pytest.mark.parametrize(
    ("question", "way", "strangers"),
    [
        ("Why did orders drop in Paris?", -1, ["Paris"]),
        ("why did New York orders go up this morning", 1, ["New York"]),
        ("orders for city nice are down since 9am", -1, ["nice"]),
        ("Strange orders in Lyon at noon, for a while, in the last 3 hours", None, []),
        ("why didn't total orders rise on Monday", None, []),
        ("refunded jumped and orders fell, is it load_orders?", -1, []),
        ("昨天上午高雄的订单量为什么涨了", 1, ["高雄"]),
        ("巴黎订单量掉了", -1, ["巴黎"]),
        ("感觉最近两小时杭州订单量有没有下降", -1, []),
        ("今天上午9点订单量怎么没涨，报表订单量不对", None, []),
    ],
)
def test_what_a_question_takes_for_granted(workspace, question, way, strangers):
    said = read(workspace, question).said
    assert (said.ways.get("orders"), said.strangers) == (way, strangers)


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [
        ("today", -12, 0),
        ("this morning", -12, 0),
        ("yesterday", -36, -12),
        ("today, compared with yesterday", -12, 0),
        ("since yesterday", -36, 0),
        ("昨晚", -36, 0),
        ("3月16日", -60, -36),
        ("on Monday", -60, -36),
        ("周二", -36, -12),
        ("on 2026-03-16..2026-03-17", -60, -12),
        ("in the last 3 hours", -3, 0),
        ("in the last hour", -1, 0),
        ("最近两个小时", -2, 0),
        ("过去3天", -72, 0),
        ("since 9:30", -2.5, 0),
        ("since 11pm", -13, 0),
        ("9点开始", -3, 0),
        ("昨天下午3点", -22, -19),
        ("yesterday from 9am to 11am", -27, -25),
        ("at 2026-03-17T09:00", -28, -25),
        ("好像有一点问题", -24, 0),
        ("fell by 20% for a day", -24, 0),
        ("for 3 hours yesterday", -36, -12),
        ("昨晚10点", -14, 0),
        ("over the weekend", -108, -60),
        ("on mon", -60, -36),
        ("since the 17th", -36, 0),
        ("16号到17号", -60, -12),
        ("3号线", -24, 0),
        ("少了1/3", -24, 0),
        ("春节", -756, -540),
    ],
)
def test_the_time_that_a_question_names(workspace, words, start, end):
    assert [(each - NOW) / timedelta(hours=1) for each in read(workspace, f"extract {words}").window] == [start, end]


def clue(text):
    kind, _, name = text.partition(":")
    return Clue(kind=kind, name=name)


def seen(subject, kind, at=None, until=None, upstream=(), affects=None, **more):
    state = kind if kind in ("healthy", "unknown") else "fact" if kind == "depends" else "fault"
    at, until = (None if hour is None else NOW + timedelta(hours=hour) for hour in (at, until))
    about = {"specialist": "s", "operation": "o", "subject": clue(subject), "statement": f"{subject} {kind}."}
    links = {"upstream": list(map(clue, upstream)), "affects": None if affects is None else list(map(clue, affects))}
    return Evidence(**about, **links, state=state, kind=kind, at=at, until=until, **more)


@pytest.fixture(scope="module")
def conclude(workspace):
    inquiry = read(workspace, "extract")

    def conclude(*evidence):
        asked = Assignment(specialist="coordinator", question="", start=NOW, end=NOW, clues=[evidence[0].subject])
        posts = [Post(id=1, at=NOW, author="coordinator", kind="task", text="", assignment=asked)]
        for id, each in enumerate(evidence, 2):
            posts.append(Post(id=id, at=NOW, author="s", kind="evidence", text=each.statement, evidence=each, about=1))
        return Concluder(replace(inquiry, clues=asked.clues), posts).conclude()

    return conclude


METRIC, TABLE, JOB = "metric:orders", "table:orders", "job:load_orders"
FELL, SHORT = seen(METRIC, "moved", -3, direction=-1), seen(METRIC, "incomplete", -3)
LATE, SOUND = seen(TABLE, "late", -3), seen(TABLE, "healthy")
CASES = {
    "the first of two failed jobs": ([SHORT, LATE, seen(JOB, "failed"), seen("job:extract", "failed")], "job:extract"),
    "a job of another chain": ([SHORT, LATE, seen("job:load_refunds", "failed")], TABLE),
    "a failure that was over before": ([SHORT, LATE, seen(JOB, "failed", -20, -19)], TABLE),
    "a failure after a gap closed": ([seen(TABLE, "gap", -9, -7), seen(JOB, "failed", -1)], TABLE),
    "a lock, and not the job that waits": (
        [seen("table:refunds", "late"), seen("job:load_refunds", "stuck", -9), seen("connection:dwh", "locked", -1)],
        "connection:dwh",
    ),
    "a lock on another table": (
        [seen("table:refunds", "late"), seen("connection:dwh", "locked", affects=["table:other"])],
        "table:refunds",
    ),
    "through a job that cannot be checked": (
        [LATE, seen(JOB, "unknown"), seen(JOB, "depends", upstream=["app:x"]), seen("app:x", "failed")],
        "app:x",
    ),
    "not through a healthy job": (
        [LATE, seen(JOB, "healthy"), seen(JOB, "depends", upstream=["app:x"]), seen("app:x", "failed")],
        TABLE,
    ),
    "duplicates explain no drop": ([FELL, seen(TABLE, "duplicates", -3, direction=1)], "business"),
    "a few duplicates explain no doubling": (
        [seen(METRIC, "moved", -3, size=1), seen(TABLE, "duplicates", -3, size=0.03)],
        "business",
    ),
    "rows loaded twice explain a noisy spike": (
        [seen(METRIC, "moved", -3, size=6), seen(TABLE, "duplicates", -3, size=1)],
        TABLE,
    ),
    "a table with only a doubt": ([seen(TABLE, "nulls", tentative=True)], "unclear"),
    "a steady metric with a part gone": ([seen(METRIC, "healthy"), seen(TABLE, "partial", tentative=True)], "unclear"),
    "nulls that the metric does not read": ([FELL, seen(TABLE, "nulls", -3, affects=[])], "business"),
    "duplicates behind a steady metric": (
        [seen(METRIC, "healthy"), seen(TABLE, "duplicates", affects=[METRIC])],
        TABLE,
    ),
    "a drop whose table cannot be checked": ([FELL, seen(TABLE, "unknown")], "unclear"),
    "a part that is gone, with no load to ask": ([FELL, seen(TABLE, "partial", tentative=True)], "unclear"),
    "a healthy table whose job failed": ([SOUND, seen(JOB, "failed")], "healthy"),
    "a model against a check": ([FELL, SOUND, seen(TABLE, "observed", model="m")], "business"),
    "a model where no check reaches": ([LATE, seen(JOB, "unknown"), seen(JOB, "observed", model="m")], JOB),
}


@pytest.mark.parametrize(("evidence", "blamed"), CASES.values(), ids=CASES)
def test_what_is_blamed(conclude, evidence, blamed):
    found = conclude(*evidence)
    assert (found.root_cause.subject == clue(blamed)) if ":" in blamed else (found.outcome == blamed)
    assert (found.root_cause is None) == (blamed in ("unclear", "healthy"))


SUBJECTS, HOURS = st.sampled_from([METRIC, TABLE, JOB, "job:extract", "app:x"]), st.none() | st.integers(-9, 0)
KINDS = st.sampled_from(["healthy", "unknown", "depends", "late", "failed", "moved"])
ANY = st.builds(seen, SUBJECTS, KINDS, HOURS, HOURS, st.lists(SUBJECTS, max_size=2), tentative=st.booleans())


@settings(max_examples=60)
@given(st.lists(ANY, min_size=1, max_size=8))
def test_on_any_blackboard_every_statement_cites_it_and_no_fault_goes_untold(conclude, evidence):
    found = conclude(*evidence)
    told = [*found.chain, *found.reach, *found.to_check, *found.also_found]
    every = [*told, *found.timeline, *found.next_steps, *found.ruled_out]
    assert all(each.citations and max(each.citations) <= len(evidence) + 1 for each in every)
    troubles = {id for id, each in enumerate(evidence, 2) if each.state in ("fault", "unknown")}
    assert troubles <= {id for each in told for id in each.citations}
    if cause := found.root_cause:
        assert evidence[cause.citations[0] - 2].state == "fault" and not evidence[cause.citations[0] - 2].tentative

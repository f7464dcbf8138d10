"""Questions that the dictionary answers, with no model. Expected figures come from pandas."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan.ask.certified import by_dictionary
from fupan.replies import Asked, Turn
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace

YAML = """
holidays: CN
labels: {city: 城市, region: 大区}
tables:
  sales:
    source: sales.parquet
    time: at
    dimensions: [region, city, store, payment_method, {peak: "store = 7"}]
  weather: {source: sales.parquet, time: at, dimensions: [city]}
metrics:
  orders: {table: sales, sql: count(*), synonyms: [订单量], better: higher}
  revenue: {table: sales, sql: sum(amount), synonyms: [销售额], unit: 元}
  ticket: {sql: revenue / orders}
  cancelled: {table: sales, sql: count(*) filter (void), synonyms: [取消量]}
  cancel_rate: {sql: cancelled / orders, unit: percent, better: lower, description: The share that was called off.}
  mean_wait: {table: sales, sql: avg(wait)}
  median_wait: {table: sales, sql: median(wait)}
  buyers: {table: sales, sql: count(distinct buyer)}
  rain: {table: weather, sql: avg(wait)}
roles:
  east: {rows: {region: [华东]}, hide: [sales.amount, weather]}
"""
RANDOM, SIZE = np.random.default_rng(0), 3000
REGIONS = {"杭州": "华东", "苏州": "华东", "天津": "华北", "Springfield": "Midwest", None: None}
SALES = pd.DataFrame(
    {
        "at": pd.Timestamp("2026-01-01") + pd.to_timedelta(RANDOM.integers(0, 76 * 24, SIZE), unit="h"),
        "city": RANDOM.choice(list(REGIONS), SIZE, p=[0.35, 0.25, 0.2, 0.15, 0.05]),
        "store": RANDOM.choice([3, 7, 8], SIZE),
        "payment_method": RANDOM.choice(["credit_card", "Received", "Voucher"], SIZE),
        "amount": RANDOM.integers(1, 100, SIZE),
        "wait": RANDOM.integers(1, 60, SIZE),
        "buyer": RANDOM.integers(0, 400, SIZE),
        "void": RANDOM.random(SIZE) < 0.2,
    }
).assign(region=lambda sales: sales.city.map(REGIONS), day=lambda sales: sales["at"].dt.strftime("%m-%d"))
FEBRUARY, JANUARY = SALES[SALES.day.str[:2] == "02"], SALES[SALES.day.str[:2] == "01"]
LAST_WEEK = SALES[SALES.day.between("03-09", "03-15")]
POLICY = "# Refund policy\nA voucher is refunded within thirty days.\n\n# 暴雨预案\n暴雨时先扩大派单半径。\n"


@pytest.fixture(scope="module")
def shop(new_folder):
    folder = new_folder().write(YAML, sales=SALES)
    (folder.path / "policy.md").write_text(POLICY, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def warehouse(shop):
    with open_warehouse(Workspace.open(shop.path)) as opened:
        yield opened


def ask(warehouse, *questions, language="en"):
    turns = []
    for question in questions:
        asked = Asked(question=question, today=date(2026, 3, 18), language=language, earlier=turns)
        turns = [*turns, Turn(question=question, reply=by_dictionary(warehouse, asked))]
    return turns[-1].reply


def pairs(reply, column):
    return [(row[reply.keys[-1]], row[column]) for row in reply.rows]


@pytest.mark.parametrize(
    ("question", "column", "expected"),
    [
        ("Could you tell me the total revenue for February, please?", "revenue", FEBRUARY.amount.sum()),
        ("上周一共有多少订单？", "orders", len(LAST_WEEK)),
        ("２月杭州市的销售额", "revenue", FEBRUARY.amount[FEBRUARY.city == "杭州"].sum()),
        ("how many orders were cancelled last week", "cancelled", LAST_WEEK.void.sum()),
        ("what percent of orders were cancelled", "cancel_rate", SALES.void.mean()),
        ("revenue per order in stores 7 and 8", "ticket", SALES.amount[SALES.store > 3].mean()),
        ("average wait for credit card orders", "mean_wait", SALES.wait[SALES.payment_method == "credit_card"].mean()),
        ("orders received", "orders", (SALES.payment_method == "Received").sum()),
        ("除了杭州和苏州以外的订单量", "orders", (~SALES.city.isin(["杭州", "苏州"])).sum()),
        ("off-peak unique buyers", "buyers", SALES.buyer[SALES.store != 7].nunique()),
        (
            "orders on weekends after 6pm",
            "orders",
            ((SALES["at"].dt.day_of_week > 4) & (SALES["at"].dt.hour >= 18)).sum(),
        ),
        ("orders in February except Feb 14", "orders", (FEBRUARY.day != "02-14").sum()),
        ("2月日均销售额", "revenue_per_day", FEBRUARY.amount.sum() / 28),
        ("杭州占华东订单量的比例", "orders_share", (SALES.city[SALES.region == "华东"] == "杭州").mean()),
        (
            "how much did revenue grow from January to February",
            "revenue_growth",
            FEBRUARY.amount.sum() / JANUARY.amount.sum() - 1,
        ),
        ("2月订单量环比", "orders_baseline", len(JANUARY)),
        ("orders on 2/8", "orders", (SALES.day == "02-08").sum()),
        ("orders 20/1-3/2", "orders", SALES.day.between("01-20", "02-03").sum()),
        ("2/3的订单量", "orders", (SALES.day == "02-03").sum()),
        ("春节期间有多少单", "orders", SALES.day.between("02-15", "02-23").sum()),
        ("orders on New Year's Day", "orders", (SALES.day == "01-01").sum()),
        ("上周一到周五卖了多少钱", "revenue", SALES.amount[SALES.day.between("03-09", "03-13")].sum()),
        ("which city had the second highest revenue", "revenue", SALES.groupby("city").amount.sum().nlargest(2).min()),
        ("订单量排第三的城市", "orders", SALES.city.value_counts().iloc[2]),
        ("how many cities are there", "count", 4),
        ("how many days had more than 45 orders", "count", (SALES.day.value_counts() > 45).sum()),
    ],
)
def test_one_figure(warehouse, question, column, expected):
    reply = ask(warehouse, question)
    assert (reply.tier, [row[column] for row in reply.rows]) == ("metric", [pytest.approx(expected)])


def test_rows_are_those_of_a_query(shop, warehouse):
    reply = ask(warehouse, "weekly orders and cancel rate by region in February for store 3")
    options = ["--by", "region", "--grain", "week", "--period", "2026-02", "--where", "store=3"]
    queried = shop.json("query", "orders", "cancel_rate", *options)
    assert (reply.rows, reply.sql, reply.keys) == (queried["rows"], queried["sql"], ["time", "region"])
    assert (reply.units, reply.notes) == ({"cancel_rate": "percent"}, ["The first or the last week is not whole."])


def test_the_sentence_says_what_was_understood(warehouse):
    total = FEBRUARY.amount[FEBRUARY.city == "杭州"].sum()
    assert ask(warehouse, "2月杭州的销售额", language="zh").sentence == (
        f"2026年2月1日至2026年2月28日，城市「杭州」，销售额为 {total:,}\u00a0元。"
    )
    assert ask(warehouse, "orders").sentence == "Over all the data (1 Jan 2026 to 17 Mar 2026), orders came to 3,000."


def test_ranks(warehouse):
    revenue = SALES.groupby("store").amount.sum().sort_values(ascending=False)
    assert pairs(ask(warehouse, "top 2 stores by revenue"), "revenue") == list(revenue.items())[:2]
    rates = SALES.groupby("payment_method").void.mean()
    assert ask(warehouse, "which payment method has the worst cancel rate").rows[0]["payment_method"] == rates.idxmax()
    days = FEBRUARY.groupby("day").amount.sum()
    assert [row["time"][5:10] for row in ask(warehouse, "2月哪天销售额最低").rows] == [days.idxmin()]
    best = SALES.groupby(["store", "payment_method"]).amount.sum().groupby("store").idxmax()
    rows = ask(warehouse, "the top payment method by revenue in each store").rows
    assert [(row["store"], row["payment_method"]) for row in rows] == list(best)


@pytest.mark.parametrize("question", ["break last week's orders down by city", "对比一下上周各城市的订单量"])
def test_a_split_is_not_taken_for_a_comparison(warehouse, question):
    assert ask(warehouse, question).lookup == ask(warehouse, "orders by city last week").lookup


def test_comparisons_keep_null_keys_and_lay_buckets_over_each_other(warehouse):
    change = FEBRUARY.city.isna().sum() - JANUARY.city.isna().sum()
    assert (None, change) in pairs(ask(warehouse, "orders by city, February vs January"), "orders_change")
    before = SALES.day[SALES.day.between("03-02", "03-08")].value_counts().sort_index()
    reply = ask(warehouse, "daily orders last week vs the week before")
    assert [row["orders_baseline"] for row in reply.rows] == list(before)
    counts = SALES.city.value_counts()
    assert dict(pairs(ask(warehouse, "杭州 vs 天津 orders"), "orders")) == dict(counts[["杭州", "天津"]])


def test_the_share_of_a_distinct_count_is_of_its_real_total(warehouse):
    shares = SALES.groupby("store").buyer.nunique() / SALES.buyer.nunique()
    reply = ask(warehouse, "share of buyers by store")
    assert dict(pairs(reply, "buyers_share")) == pytest.approx(dict(shares))
    assert "need not add up" in reply.notes[0]


@pytest.mark.parametrize(
    ("turns", "alone"),
    [
        (["orders in February", "and by city?"], "orders by city in February"),
        (["top 2 cities by orders", "what about last month"], "top 2 cities by orders in February"),
        (["revenue by city", "top 3 only"], "top 3 cities by revenue"),
        (["上周华东的订单量", "那天津呢"], "上周天津的订单量"),
        (["上周杭州的订单量", "火星呢", "销售额呢"], "上周杭州的销售额"),
        (["orders for store 7 last week", "revenue by region"], "revenue by region"),
        (["orders in February vs January", "and last week?"], "orders last week vs the week before"),
        (["wait in January", "2"], "median wait in January"),
        (["wait in January", "mean"], "mean wait in January"),
    ],
)
def test_a_conversation_reads_as_one_whole_question(warehouse, turns, alone):
    reply, whole = ask(warehouse, *turns), ask(warehouse, alone)
    assert (reply.tier, reply.lookup, reply.rows) == ("metric", whole.lookup, whole.rows)


@pytest.mark.parametrize(
    "question",
    [
        "wait by city",
        "orders on Friday",
        "best city by buyers",
        "share of cancelled orders by city",
        "订单量环比",
        "杭州",
    ],
)
def test_doubt_is_a_question_and_each_choice_settles_it(warehouse, question):
    reply = ask(warehouse, question)
    assert (reply.tier, reply.lack) == ("rejected", "choice")
    assert [ask(warehouse, choice).tier for choice in reply.choices[:2]] == ["metric", "metric"]


@pytest.mark.parametrize(
    ("question", "lack", "said"),
    [
        ("revenu by city", "words", "Did you mean revenue"),
        ("revenue in the US", "words", '"US"'),
        ("average revenue", "words", "sum(amount)"),
        ("average revenue per city", "words", '"average"'),
        ("total order value", "words", '"value"'),
        ("revenue of cancelled orders", "words", "two metrics"),
        ("orders per buyer", "words", "ratio"),
        ("orders that took off on Feb 3", "words", '"off"'),
        ("orders over 50", "words", "single rows"),
        ("max revenue by city", "words", "single rows"),
        ("orders that were not cancelled", "words", "leave out only"),
        ("杭州和华北的订单量", "words", "two dimensions"),
        ("registered buyers", "words", '"registered"'),
        ("how many orders were moved", "words", '"moved"'),
        ("how much did buyers spend", "words", '"how much"'),
        ("national revenue", "words", '"national"'),
        ("到店订单量", "words", "到"),
        ("orders on 2/3", "choice", "which days"),
        ("orders in February vs last year", "data", "1 Feb 2025"),
        ("自取订单量", "words", "取"),
        ("how many refunded vouchers last week", "words", "refunded"),
        ("orders in 2019", "data", "covers 1 Jan 2026 to 17 Mar 2026"),
        ("2月订单量同比", "data", "1 Feb 2025"),
        ("rain by store", "data", "no dimension store"),
        ("orders " * 100, "data", "limit of 500"),
    ],
)
def test_what_cannot_be_answered_says_what_is_missing(warehouse, question, lack, said):
    reply = ask(warehouse, question)
    assert (reply.tier, reply.lack, reply.rows, reply.sources) == ("rejected", lack, [], [])
    assert said in reply.sentence
    assert bool(reply.unknown) == (lack == "words")


def test_why_asks_for_a_retrospective(warehouse):
    why = ask(warehouse, "why did cancellations in 杭州 jump 20% in February vs January?").why
    assert (why.metrics, why.scope, why.user) == (["cancelled"], {"city": ["杭州"]}, "operator")
    assert (why.period, why.baseline) == ("2026-02-01..2026-02-28", "2026-01-01..2026-01-31")
    worst = FEBRUARY.groupby("day").amount.sum().idxmin()
    assert ask(warehouse, "which day had the lowest revenue in February", "why?").why.period == f"2026-{worst}"


def test_definitions_and_documents_come_with_their_source(warehouse):
    [source] = (reply := ask(warehouse, "How is the cancellation rate defined?")).sources
    assert (reply.rows, source.place, "called off" in source.text) == ([], "fupan.yaml:14", True)
    assert ask(warehouse, "暴雨的时候怎么办").sources[0].place == "policy.md › 暴雨预案"
    both = ask(warehouse, "how many orders last week, and what does the refund policy say?")
    assert (both.rows, both.sources[0].title) == ([{"orders": len(LAST_WEEK)}], "Refund policy")
    assert ask(warehouse, "what is the parking policy").tier == "rejected"


def test_a_role_learns_nothing_that_it_may_not_see(shop, warehouse):
    assert "Springfield" in ask(warehouse, "orders in Springfeld").sentence
    with open_warehouse(Workspace.open(shop.path).acting("east")) as limited:
        assert ask(limited, "orders").rows == [{"orders": (SALES.region == "华东").sum()}]
        assert {row["city"] for row in ask(limited, "which cities are there").rows} == {"杭州", "苏州"}
        for question in ("orders in Springfeld", "revenu", "how is ticket defined", "hello", "杭州"):
            reply = ask(limited, question)
            assert reply.tier == "rejected"
            assert not any(word in reply.model_dump_json() for word in ("Springfield", "revenue", "amount", "rain"))


def test_values_are_scanned_once_until_the_data_changes(folder):
    def queries(question):
        with open_warehouse(Workspace.open(folder.path)) as opened, pytest.MonkeyPatch.context() as patch:
            ran, run = [], opened.run
            patch.setattr(opened, "run", lambda query, *rest, **more: ran.append(query) or run(query, *rest, **more))
            return ask(opened, question).tier, len(ran)

    folder.write(YAML, sales=SALES)
    (_, first), (_, second) = queries("orders in 杭州"), queries("orders in 杭州")
    assert first - second == 5
    folder.write(sales=SALES.replace("杭州", "宁波"))
    assert (queries("orders in 宁波")[0], queries("orders in 杭州")[0]) == ("metric", "rejected")


SOUND = [
    "how many|orders|in|杭州|last week",
    "top 2|cities|by|revenue|in|February",
    "上周|除了|天津|以外|各|大区|的|销售额",
    "2月|哪天|订单量|最高",
    "daily|cancel rate|for|store 7|vs|the previous week",
]


@given(
    st.sampled_from(SOUND),
    st.integers(0, 8),
    st.sampled_from(["not", "without", "不", "非", "没有", "vip", "新客", "42"]),
)
@settings(max_examples=30)
def test_a_negation_or_an_unknown_word_is_never_dropped(warehouse, question, at, word):
    words = question.split("|")
    whole, other = (ask(warehouse, " ".join(each)) for each in (words, [*words[:at], word, *words[at:]]))
    assert whole.tier == "metric"
    assert other.tier == "rejected" or other.lookup != whole.lookup


PIECES = (
    "orders revenue cancelled wait buyers city store peak 杭州 华北 7 2000 5% by per top most worst and vs not share "
    "average total between over which why day month daily yesterday February 2026 weekends 8am growth fell from to "
    "that defined 前三天 环比 同比 日均 占比 以外 哪个 呢 之后 第一周 分别 , ? ' {0} \0"
)


@given(st.lists(st.lists(st.sampled_from(PIECES.split()), max_size=6).map(" ".join), min_size=1, max_size=2))
@settings(max_examples=30)
def test_any_text_gets_a_reply(warehouse, questions):
    reply = ask(warehouse, "orders by city last week", *questions)
    assert reply.sentence
    assert (reply.tier == "rejected") == bool(reply.lack)

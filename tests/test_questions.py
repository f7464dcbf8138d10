"""Questions that the dictionary answers, with no model. Expected figures come from pandas."""

import pandas as pd
import pytest

from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace
from tests.sales import FEBRUARY, JANUARY, LAST_WEEK, POLICY, SALES, YAML, ask


@pytest.fixture(scope="module")
def shop(new_folder):
    folder = new_folder().write(YAML, sales=SALES, weather=SALES)
    (folder.path / "policy.md").write_text(POLICY, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def warehouse(shop):
    with open_warehouse(Workspace.open(shop.path)) as opened:
        yield opened


def pairs(reply, column):
    return [(row[reply.splits[-1]], row[column]) for row in reply.rows]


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
    assert (reply.rows, reply.sql, reply.splits) == (queried["rows"], queried["sql"], ["time", "region"])
    assert (reply.units, reply.notes) == ({"cancel_rate": "percent"}, ["The first or the last week is not whole."])


def test_the_sentence_says_what_was_understood(warehouse):
    total = FEBRUARY.amount[FEBRUARY.city == "杭州"].sum()
    assert ask(warehouse, "2月杭州的销售额", language="zh").sentence == (
        f"2026年2月1日至2026年2月28日，城市「杭州」，销售额为 {total:,}\u00a0元。"
    )
    assert ask(warehouse, "orders").sentence == "Over all the data (1 Jan 2026 to 17 Mar 2026), orders came to 3,000."


def test_a_period_that_is_not_loaded_whole_says_its_last_day(warehouse):
    assert ask(warehouse, "orders in March").notes == ["Table sales is loaded only through Tue 17 Mar 2026."]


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
        "订单量最近怎么样",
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

    folder.write(YAML, sales=SALES, weather=SALES)
    (_, first), (_, second) = queries("orders in 杭州"), queries("orders in 杭州")
    assert first - second == 5
    folder.write(sales=SALES.replace("杭州", "宁波"))
    assert (queries("orders in 宁波")[0], queries("orders in 杭州")[0]) == ("metric", "rejected")


PLACES = pd.DataFrame(
    [
        ("East", "Massachusetts", "Boston", "国贸店", "Gold", "Home & Garden", "United States", 1),
        ("East", "Massachusetts", "Boston", "Harbor", "Silver", "烘焙", "United Kingdom", 2),
        ("West", "Kansas", "Wichita", "Plains", "Gold", "烘焙", "United States", 4),
        ("North", "Hebei", "北京", "西单店", "Silver", "Books", "China", 8),
        ("North", "Hebei", "北京", "东单店", "Gold", "Books", "China", 16),
    ],
    columns=["region", "state", "city", "store", "tier", "category", "country", "amount"],
)


@pytest.fixture(scope="module")
def places(new_folder):
    dictionary = f"""
    tables: {{sales: {{source: sales.parquet, dimensions: [{", ".join(PLACES.columns[:-1])}]}}}}
    metrics:
      orders: {{table: sales, sql: count(*), synonyms: [订单量]}}
      revenue: {{table: sales, sql: sum(amount), synonyms: [销售额]}}
    """
    with open_warehouse(Workspace.open(new_folder().write(dictionary, sales=PLACES).path)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("北京门店的销售额", [(24,)]),
        ("how much revenue did the Boston stores make", [(3,)]),
        ("北京各门店的销售额", [("东单店", 16), ("西单店", 8)]),
        ("which Boston store had the most revenue", [("Harbor", 2)]),
        ("top category in Boston stores by revenue", [("烘焙", 2)]),
        ("which Kansas city had the most revenue", [("Wichita", 4)]),
        ("East Gold revenue", [(1,)]),
        ("for Gold orders, what was the revenue", [(21,)]),
        ("北京的订单，销售额是多少", [(24,)]),
        ("for Boston, orders, revenue", [(2, 3)]),
        ("how many orders from gold members", [(3,)]),
        ("烘焙类商品的销售额是多少", [(6,)]),
        ("home and garden revenue", [(1,)]),
        ("show us revenue in the US", [(5,)]),
        ("英国的销售额", [(2,)]),
    ],
)
def test_a_noun_beside_a_value_adds_no_split_and_no_column(places, question, rows):
    assert [tuple(row.values()) for row in ask(places, question).rows] == rows


@pytest.mark.parametrize(
    ("question", "unknown"),
    [
        ("revenue in East Boston", "East Boston"),
        ("why did revenue fall in East Boston last week", "East Boston"),
        ("revenue in kansas city", "kansas city"),
        ("revenue from Boston members", "members"),
        ("how many Gold members placed orders", "members"),
    ],
)
def test_a_name_that_the_data_lacks_is_not_made_of_words_that_it_has(places, question, unknown):
    assert ask(places, question).unknown == [unknown]


KEPT = """
tables:
  totals: {{source: totals.parquet, time: day, grain: {grain}}}
metrics:
  revenue: {{table: totals, sql: sum(amount)}}
"""


def test_a_table_of_months_covers_whole_months_and_has_no_weekdays(folder):
    totals = pd.DataFrame({"day": pd.date_range("2024-01-01", "2026-02-01", freq="MS"), "amount": 280.0})
    with open_warehouse(Workspace.open(folder.write(KEPT.format(grain="month"), totals=totals).path)) as warehouse:
        assert ask(warehouse, "average daily revenue in February 2026").rows == [{"revenue_per_day": 10}]
        for question in ("revenue in 2025 except March", "2025年除了3月的revenue"):
            assert ask(warehouse, question).rows == [{"revenue": 11 * 280}]
        for question in ("revenue on weekends in 2025", "revenue in March 2025 except 2025-03-01"):
            assert "kept by month" in ask(warehouse, question).sentence


def test_a_daily_average_tells_of_the_days_without_rows(folder):
    totals = pd.DataFrame({"day": pd.bdate_range("2026-01-01", "2026-03-17"), "amount": 28.0})
    with open_warehouse(Workspace.open(folder.write(KEPT.format(grain="day"), totals=totals).path)) as warehouse:
        reply = ask(warehouse, "average daily revenue in February")
        assert reply.rows == [{"revenue_per_day": 20}]
        assert reply.notes == ["The average is over all 28 days, though only 20 of them had rows."]
        assert ask(warehouse, "average daily revenue on weekdays in February").notes == []


def test_hours_across_midnight_say_which_day_they_belong_to(warehouse):
    assert any("after midnight" in note for note in ask(warehouse, "orders from 22:00 to 02:00 on Feb 6").notes)

"""Typed queries and SQL by a scripted model. Expected values come from pandas."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fupan.ask.generated import by_model, gate
from fupan.llm import tracing
from fupan.replies import Asked, Reply, Turn
from fupan.store.database import connect
from fupan.store.exchanges import Exchange, save_exchange
from fupan.store.runs import new_run, open_run
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace
from tests.model_server import OUTAGES, ModelServer
from tests.shop import CITIES, ORDERS, REFUSAL, TODAY, Shop, measure, plan, scripted, sql

FARES = "SELECT city, sum(fare) AS total FROM orders GROUP BY city ORDER BY city"


@pytest.fixture(scope="module")
def shop(new_folder):
    return Shop(new_folder())


def values(reply):
    return [tuple(row.values()) for row in reply.rows]


@pytest.mark.slow
def test_with_no_model_the_refusal_stands_and_nothing_more_is_loaded(shop):
    shop.configure()
    code = f"""
import sys
from datetime import date
from fupan.ask.generated import by_model
from fupan.replies import Asked, Reply
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace
refusal = Reply(tier="rejected", sentence="no", lack="words")
with open_warehouse(Workspace.open({str(shop.path)!r})) as warehouse:
    assert by_model(warehouse, Asked(question="x", today=date.today(), language="en"), refusal) is refusal
assert not {{"openai", "fupan.onboarding.check", "fupan.warehouse.guard"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_low_score_keeps_the_model_out_and_is_computed_once(folder, monkeypatch):
    shop = Shop(folder)
    reviews, review = [], gate.review
    monkeypatch.setattr(gate, "review", lambda *given: reviews.append(found := review(*given)) or found)
    with ModelServer() as server:
        shop.configure(server, score=95)
        replies = [shop.ask("fares by city", language=language) for language in ("en", "zh")]
        assert not server.requests and len(reviews) == 1
        assert replies[0].lack == "score" and f"It scores {reviews[0].score}." in replies[0].sentence
        assert "describe every table and metric" in replies[0].sentence and "说明" in replies[1].sentence
        shop.configure(server, score=reviews[0].score)
        assert shop.ask("fares by city").lack == "score" and len(reviews) == 1
        folder.write((shop.path / "fupan.yaml").read_text().replace("sum(salary)", "sum(salary), unit: GBP"))
        assert shop.ask("fares by city").lack != "score" and len(reviews) == 2


def test_a_typed_query_joins_filters_and_ranks(shop):
    query = plan(
        measure("avg", "orders.fare"),
        measure("metric", "cancel_rate"),
        by=["cities.region"],
        where=[{"column": "orders.km", "op": ">", "values": [10]}, {"column": "city", "op": "!=", "values": ["york"]}],
        period="2026-03-02..2026-03-08",
        order="largest",
        limit=1,
    )
    reply, requests = shop.answer("the region with the highest average fare over 10 km outside York last week", query)
    rows = ORDERS.merge(CITIES).query("km > 10 and city != 'York' and '2026-03-02' <= created_at < '2026-03-09'")
    means = rows.groupby("region").fare.mean()
    rate = (rows[rows.region == means.idxmax()].status == "cancelled").mean()
    assert (reply.tier, reply.verified, len(requests)) == ("model", True, 1)
    assert values(reply) == [(means.idxmax(), pytest.approx(means.max()), pytest.approx(rate))]
    assert (reply.keys, reply.units) == (["region"], {"cancel_rate": "percent"})
    assert f"Average fare: {means.max():.2f}".rstrip("0") in reply.sentence and f"{rate:.2%}" in reply.sentence


def test_a_typed_query_has_the_rows_of_fupan_query(shop):
    query = plan(measure("metric", "gmv"), by=["orders.city"], grain="week", period="2026-03-02..2026-03-15")
    reply, _ = shop.answer("weekly gmv by city", query)
    asked = ("gmv", "--by", "city", "--grain", "week", "--period", "2026-03-02..2026-03-15")
    assert reply.rows == shop.folder.rows(*asked) and reply.keys == ["time", "city"]


def test_a_typed_query_takes_a_metric_that_is_named_like_its_table_and_tells_its_days(shop):
    query = plan(measure("metric", "depots"))
    assert (reply := shop.answer("how many depots", query)[0]).tier == "model" and values(reply) == [(2,)]
    reply, _ = shop.answer("gmv last week", plan(measure("metric", "gmv"), period="2026-03-02..2026-03-08"))
    assert reply.notes == ["The days are 2026-03-02..2026-03-08."]


def test_a_limit_through_a_tie_is_noted(shop):
    query = plan(measure("count", "cities"), by=["cities.region"], order="largest", limit=1)
    reply, _ = shop.answer("which region has the most cities", query)
    assert values(reply) == [("north", 2)] and "ties" in reply.notes[0]


@pytest.mark.parametrize(
    ("query", "told"),
    [
        (plan(measure("sum", "orders.fair")), 'Did you mean "fare"'),
        (plan(measure("count", "cities"), by=["orders.status"]), "No single many-to-one join"),
        (plan(measure("count", "cities"), period="2026-03"), "has no time"),
        (plan(measure("count", "orders"), by=["city"], limit=2), 'needs an "order"'),
        (plan(measure("count", "orders"), where=[{"column": "km", "op": ">", "values": []}]), "number of values"),
    ],
)
def test_a_wrong_typed_query_goes_back_once_and_then_to_sql(shop, query, told):
    reply, requests = shop.answer("fares by city", query, sql(FARES))
    assert told in requests[1].messages[-1]["content"] and len(requests) == 3
    assert (reply.tier, reply.verified, reply.keys) == ("sql", False, ["city"])
    assert values(reply) == list(ORDERS.groupby("city").fare.sum().items())


def test_a_typed_query_that_drops_a_condition_gives_way_to_sql(shop):
    whole = sql("SELECT count(*) FROM orders WHERE km > 25")
    reply, _ = shop.answer("how many trips were over 25 km", plan(measure("count", "orders")), whole)
    assert (reply.tier, values(reply)) == ("sql", [((ORDERS.km > 25).sum(),)])


def test_what_is_missing_is_told_in_the_users_words_only(shop):
    reply, requests = shop.answer("average driver age by city", {"query": None, "missing": "driver age"})
    assert (reply.tier, reply.lack, reply.unknown, len(requests)) == ("rejected", "data", ["driver age"], 1)
    reply, _ = shop.answer("average driver age", {"sql": None, "missing": "It is about 41."})
    assert reply.lack == "data" and "41" not in reply.model_dump_json()


def test_errors_are_repaired_three_times_and_the_trace_shows_the_step(shop):
    wrong = [sql(f"SELECT nothing{n} FROM orders") for n in range(4)]
    with tracing.traced("ask"):
        reply, requests = shop.answer("fares by city", *wrong, sql(FARES))
        failed = [each.name for each in tracing.current().spans if each.kind == "step" and each.error]
    assert (reply.lack, len(requests), failed) == ("query", 5, ["run_query"] * 4) and "nothing3" in reply.notes[0]
    reply, requests = shop.answer("fares by city", *wrong[:3], sql(FARES))
    assert reply.tier == "sql" and "nothing2" in requests[-1].messages[-1]["content"]


@pytest.mark.parametrize("query", ["DROP TABLE orders", "SELECT * FROM orders, cities", "SELECT 42 FROM orders"])
def test_a_model_that_repeats_a_refused_query_is_not_asked_again(shop, query):
    reply, requests = shop.answer("show me", sql(query))
    assert (reply.tier, reply.rows, len(requests)) == ("rejected", [], 3)


def test_grouping_by_a_key_allows_its_tables_columns_and_no_others(shop):
    query = "SELECT {}, count(*) FROM orders o JOIN cities c ON o.city = c.city GROUP BY o.city ORDER BY o.city"
    reply, _ = shop.answer("trips of each city", sql(query.format("status")), sql(query.format("region")))
    counts = ORDERS.merge(CITIES).groupby(["city", "region"]).size()
    assert values(reply) == [(region, count) for (_, region), count in counts.items()]


def test_a_value_is_spelt_as_the_data_does(shop):
    reply, requests = shop.answer("trips in leeds", sql("SELECT count(*) FROM orders WHERE city = 'leeds' -- 99 rows"))
    assert (
        values(reply) == [((ORDERS.city == "Leeds").sum(),)]
        and "'Leeds'" in reply.written
        and "99" not in reply.written
    )
    assert "orders.city = 'Leeds'" in requests[-1].text and "orders.city = cities.city" in requests[-1].text


@pytest.mark.parametrize("looser", ["km > 500 OR status = 'done'", "km > 499 AND status = 'done'", "km < 500"])
def test_an_empty_result_is_checked_and_never_loosened(shop, looser):
    queries = [sql(f"SELECT id FROM orders WHERE {each}") for each in ("km > 500 AND status = 'done'", looser)]
    reply, requests = shop.answer("completed trips over 500 km", *queries)
    assert (reply.tier, reply.rows, reply.sentence) == ("sql", [], "No rows match.")
    assert "finds nothing" in requests[2].messages[-1]["content"] and "km > 500" in reply.written


def test_a_value_that_no_row_has_is_respelt_but_not_replaced(shop):
    def counting(*cities):
        queries = [sql(f"SELECT count(*) FROM orders WHERE city = '{city}'") for city in cities]
        return shop.answer(f"trips in {cities[0]}", *queries)[0]

    assert (
        values(reply := counting("Leedz", "Leeds")) == [((ORDERS.city == "Leeds").sum(),)] and "Leedz" in reply.notes[0]
    )
    assert (reply := counting("Paris", "Leeds")).lack == "data" and reply.unknown == ["Paris"]


@pytest.mark.parametrize("condition", ["cargo = 'pianos'", "has_pianos"])
def test_a_repair_may_not_drop_what_the_tables_lack(shop, condition):
    queries = [sql(f"SELECT count(*) FROM orders WHERE {condition}"), sql("SELECT count(*) FROM orders")]
    reply, _ = shop.answer("how many trips carried pianos", *queries)
    assert (reply.tier, reply.unknown) == ("rejected", ["pianos"])


RATE = "avg((status = 'cancelled')::int)"
PARTS = "SELECT count(*) AS n, count_if(status = 'cancelled') AS gone FROM orders"
BY_REGION = "FROM orders JOIN cities ON orders.city = cities.city WHERE km > 5 GROUP BY region"


@pytest.mark.parametrize(
    ("question", "wrong", "right"),
    [
        ("gmv", "SELECT sum(fare) * 1.03 AS total_gmv FROM orders", "SELECT sum(fare) * 1.01 AS gmv FROM orders"),
        ("gmv in thousands", "SELECT sum(km + fare) / 1000 AS gmv FROM orders", "SELECT sum(fare) AS gmv FROM orders"),
        (
            "cancel rate",
            f"WITH t AS ({PARTS}) SELECT 100 * (n - gone) / n AS cancel_rate FROM t",
            f"WITH t AS ({PARTS}) SELECT 100 * gone / n AS cancel_rate FROM t",
        ),
        ("turnover", "SELECT sum(distinct fare) AS x FROM orders", "SELECT sum(fare) AS x FROM orders"),
        (
            "cancel rate by region over 5 km",
            f"SELECT * FROM (SELECT region, avg((status = 'done')::int) AS cancel_rate {BY_REGION})",
            f"SELECT region, round(100 * {RATE}) AS cancel_rate {BY_REGION} ORDER BY 2 DESC",
        ),
    ],
)
def test_a_recomputed_metric_that_is_off_is_marked_and_written_again(shop, question, wrong, right):
    reply, requests = shop.answer(question, sql(wrong), sql(right))
    assert "off the certified metric" in requests[2].messages[-1]["content"]
    assert reply.tier == "sql" and "was written again" in reply.notes[0] and "agrees" in reply.notes[1]
    assert list(reply.units.values()) == ["%" if "rate" in question else "GBP"]
    reply, _ = shop.answer(question, sql(wrong))
    assert (reply.tier, reply.rows) == ("rejected", []) and "withheld" in reply.sentence


@pytest.mark.parametrize(
    ("question", "query", "expected"),
    [
        ("gmv in thousands", "SELECT sum(fare) / 1000 AS gmv FROM orders", ORDERS.fare.sum() / 1000),
        ("P90 of turnover", "SELECT quantile_cont(fare, 0.9) AS x FROM orders", ORDERS.fare.quantile(0.9)),
        (
            "turnover lost",
            "SELECT sum(fare) FILTER (status = 'cancelled') AS lost FROM orders",
            ORDERS.fare[ORDERS.status == "cancelled"].sum(),
        ),
        (
            "gmv of the top city",
            "WITH t AS (SELECT city FROM orders GROUP BY 1 ORDER BY sum(fare) DESC LIMIT 1) "
            "SELECT sum(fare) AS gmv FROM orders JOIN t ON orders.city = t.city",
            ORDERS.groupby("city").fare.sum().max(),
        ),
    ],
)
def test_another_unit_or_a_part_of_a_metric_is_not_taken_for_a_wrong_one(shop, question, query, expected):
    reply, _ = shop.answer(question, sql(query))
    assert (values(reply), reply.units) == ([(pytest.approx(expected),)], {})


@pytest.mark.slow
def test_a_partitioned_table_in_a_warehouse_is_cross_checked_and_days_that_the_model_chose_are_told(folder, postgres):
    postgres.load("hauls", pa.Table.from_pandas(ORDERS[["created_at", "km"]]), "created_at")
    source = "{connection: dwh, table: dws.hauls, partition: created_at}"
    settings = f"connections: {{dwh: {{url: '{postgres.url}'}}}}\nmetrics: {{run: {{table: hauls, sql: sum(km)}}}}\n"
    settings += f"tables: {{hauls: {{source: {source}, time: created_at}}}}\nask: {{score: 0}}\n"
    day = "SELECT sum(km) * {} AS run FROM hauls WHERE created_at >= '2026-03-09' AND created_at < '2026-03-10'"
    shop = Shop(folder)
    with ModelServer(scripted(sql(day.format(2)), sql(day.format(1)))) as server:
        folder.write(settings + server.settings)
        asked, unasked = shop.ask("run yesterday"), shop.ask("run ever")
    assert values(asked) == [(ORDERS.km[ORDERS.created_at.dt.day == 9].sum(),)] and "written again" in asked.notes[0]
    assert "the model chose" in unasked.notes[-1] and "the model chose" not in asked.notes[-1]


def test_check_tells_of_an_example_that_cannot_run(shop):
    shop.configure(examples=[{"question": "Old tips", "sql": "SELECT tip FROM orders"}])
    problem = shop.folder.json("check", status=2)["problems"][0]["message"]
    assert 'example "Old tips"' in problem and "tip" in problem.partition("Old tips")[2]


def test_a_typed_query_is_held_against_the_certified_metric_too(shop):
    top = {"by": ["orders.city"], "order": "largest", "limit": 1}
    plans = plan(measure("distinct", "orders.fare"), **top), plan(measure("metric", "gmv"), **top)
    reply, _ = shop.answer("the city with the highest turnover", *plans)
    assert reply.rows[0]["gmv"] == ORDERS.groupby("city").fare.sum().max() and "was written again" in reply.notes[0]


def test_a_metric_that_cannot_be_compared_says_so(shop):
    query = "SELECT sum(fare) AS gmv FROM orders WHERE km > (SELECT median(km) FROM orders)"
    reply, _ = shop.answer("gmv of the longer trips", sql(query))
    assert reply.tier == "sql" and "could not be compared" in reply.notes[0]


def test_a_join_that_repeats_a_metrics_rows_is_found_where_the_dictionary_cannot_follow(shop):
    joined = "orders o JOIN cities c ON o.city = c.city JOIN depots d ON d.city = c.city"
    query = f"SELECT sum(o.fare) AS gmv FROM {joined} WHERE d.bays > 0"
    reply, _ = shop.answer("gmv where there are bays", sql(query))
    assert reply.tier == "rejected" and "100.0% off" in reply.sentence


def test_a_follow_up_sees_the_earlier_query_and_the_clock_is_the_questions(shop):
    first, _ = shop.answer("fares by city", sql(FARES))
    query = sql("SELECT city, sum(fare) FROM orders WHERE created_at::date = current_date - 1 GROUP BY 1 ORDER BY 1")
    reply, requests = shop.answer("only yesterday", query, earlier=[Turn(question="fares by city", reply=first)])
    assert "fares by city" in requests[-1].text and "SUM(fare) AS total" in requests[-1].text
    assert requests[-1].text.endswith("<question>\nonly yesterday\n</question>\n")
    yesterday = ORDERS[ORDERS.created_at.dt.date == date(2026, 3, 9)]
    assert values(reply) == list(yesterday.groupby("city").fare.sum().items())


def test_a_model_that_is_down_is_a_failed_service(shop):
    with ModelServer([OUTAGES["no such model"]]) as server:
        shop.configure(server)
        assert shop.ask("fares by city").lack == "service" and len(server.requests) == 1


def verify(shop, question, query, conversation=None, role=None):
    run, reply = new_run(datetime.now(UTC)), Reply(tier="sql", sentence="", written=query)
    with connect(Workspace.open(shop.path).acting(role)) as store:
        open_run(store, run, "ask", question)
        fields = {"user": "operator", "at": datetime.now(UTC), "today": str(TODAY), "seconds": 0, "verified_by": "me"}
        save_exchange(
            store, Exchange(run=run, conversation=conversation or run, question=question, reply=reply, **fields)
        )


def test_a_question_verified_word_for_word_needs_no_model(folder):
    shop = Shop(folder)
    shop.configure(examples=[{"question": "Old tips", "sql": "SELECT tip FROM orders"}])
    verify(shop, "Fares of each city?", FARES, "talk")
    verify(shop, "and by city", FARES, "talk")
    verify(shop, "trips yesterday", "SELECT count(*) FROM orders WHERE created_at::date = '2026-03-09'")
    reply = shop.ask("fares of each  city")
    assert (reply.tier, reply.verified, values(reply)) == ("sql", True, list(ORDERS.groupby("city").fare.sum().items()))
    assert shop.ask("trips yesterday").verified and shop.ask("trips yesterday").rows
    assert shop.ask("trips yesterday", today=date(2026, 3, 11)) == REFUSAL
    assert shop.ask("and by city") == shop.ask("fares of each town") == REFUSAL
    assert shop.ask("fares of each city", role="north") == REFUSAL
    assert "no longer runs" in shop.ask("old tips").notes[0]


def test_examples_are_chosen_by_shape(shop):
    examples = [
        {"question": "the 3 longest trips in York", "sql": "SELECT id FROM orders WHERE city = 'York' LIMIT 3"},
        {"question": "which region is Leeds part of", "sql": "SELECT region FROM cities WHERE city = 'Leeds'"},
    ]
    _, requests = shop.answer("the 5 longest trips in Leeds", sql(None), examples=examples)
    assert examples[0]["sql"] in requests[-1].text and examples[1]["sql"] not in requests[-1].text


def test_a_limited_role_is_shown_and_given_nothing_hidden(shop):
    tests = ["phone = '1'", "city = 'Dover'", "city LIKE 'Bat%'", "id IN (SELECT id FROM payroll)", "city = 'York'"]
    examples = [
        {"question": f"fares by city {n}", "sql": f"SELECT id FROM orders WHERE {t}"} for n, t in enumerate(tests)
    ]
    queries = [
        plan(measure("distinct", "orders.phon")),
        plan(measure("sum", "payrol.salary")),
        sql("SELECT phon FROM orders"),
        sql("SELECT fare FROM orders WHERE city = 'Dovr'"),
        sql(FARES),
    ]
    secrets = ("phone", "payroll", "wages", "Dover", "Bat", "south", "0770")
    reply, requests = shop.answer("fares by city", *queries, role="north", examples=examples)
    assert [row["city"] for row in reply.rows] == ["Leeds", "York"] and examples[-1]["sql"] in requests[0].text
    assert not [each for each in secrets for request in requests if each in request.text]
    _, requests = shop.answer("fares by city", *queries, examples=examples)
    assert all(each in requests[0].text for each in secrets[:5])


@pytest.mark.slow
def test_a_large_schema_is_pruned_to_what_the_question_needs(folder):
    filler = pd.DataFrame({f"measurement_{n}": [1] for n in range(30)})
    tables = {f"archive{n}": filler for n in range(6)} | {
        "pets": pd.DataFrame({"keeper": [1], **{f"c{n}": [1] for n in range(200)}, "weight": [4]}),
        "people": pd.DataFrame({"id": [1], "town": ["Ely"]}),
    }
    settings = {name: {"source": f"{name}.parquet"} for name in tables}
    settings["people"]["key"], settings["pets"]["joins"] = "id", {"people": "keeper"}
    with ModelServer(scripted(sql("SELECT weight FROM pets"))) as server:
        folder.write(f"tables: {json.dumps(settings)}\nask: {{score: 0}}\n{server.settings}", **tables)
        with open_warehouse(Workspace.open(folder.path)) as warehouse:
            reply = by_model(warehouse, Asked(question="weight of the pets", today=TODAY, language="en"), REFUSAL)
    task = server.requests[-1].block("task")
    assert values(reply) == [(4,)] and "weight int" in task and "people(id int key" in task
    assert "archive5" not in task and "c199" not in task and "[cut]" not in task


def test_fupan_ask_reaches_the_model(shop):
    with ModelServer(scripted(sql("SELECT max(km) AS km FROM orders"))) as server:
        shop.configure(server)
        answer = shop.folder.json("ask", "how far was the longest haul", "--today", str(TODAY))
    assert (answer["tier"], answer["rows"]) == ("sql", [{"km": np.max(ORDERS.km)}])


@pytest.mark.parametrize(
    ("question", "take", "of", "tier"),
    [
        ("how many orders are there in Leeds", "avg", "orders.km", "rejected"),
        ("the highest fare in Leeds", "max", "orders.id", "rejected"),
        ("what do the orders in Leeds come to", "sum", "orders.km", "rejected"),
        ("list the orders in Leeds", "count", "orders", "rejected"),
        ("total km in Leeds", "sum", "orders.km", "model"),
        ("Leeds 的平均车费", "avg", "orders.fare", "model"),
    ],
)
def test_a_typed_query_measures_only_what_is_asked_for(shop, question, take, of, tier):
    where = [{"column": "orders.city", "op": "=", "values": ["Leeds"]}]
    assert shop.answer(question, plan(measure(take, of), where=where))[0].tier == tier


def test_an_empty_result_is_not_filled_with_a_value_in_another_script(shop):
    asked, other = (sql(f"SELECT sum(km) AS km FROM orders WHERE city = '{city}'") for city in ("拉萨", "Leeds"))
    assert shop.answer("拉萨的总里程", asked, other)[0].tier == "rejected"

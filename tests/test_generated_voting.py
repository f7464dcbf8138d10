from functools import partial
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan.ask.generated import voting as votes
from fupan.ask.generated.candidates import Found
from tests.model_server import HANG, OUTAGES, ModelServer
from tests.shop import ORDERS, Shop, measure, plan, sql

TYPED = plan(measure("sum", "orders.km"))
RIGHT, WRONG = sql("SELECT sum(km) AS far FROM orders"), sql("SELECT sum(distinct km) FROM orders")
BROKEN, UNFIT = sql("SELECT nothing FROM orders"), {"query": None}
agree = partial(votes.agree, zone=ZoneInfo("Asia/Shanghai"))


@pytest.fixture(scope="module")
def shop(new_folder):
    return Shop(new_folder())


def voters(typed, direct, stepwise, judge=None):
    def play(request):
        first, *_ = request.schema["properties"]
        return judge(request) if first == "better" else {"query": typed, "sql": direct, "steps": stepwise}[first]

    return ModelServer(play)


def held(shop, server, **voting):
    with server:
        shop.configure(server, voting=voting)
        reply = shop.ask("km driven")
    return reply, [request for request in server.requests if "better" in request.schema["properties"]]


def test_the_largest_cluster_wins_without_a_judge(shop):
    reply, judged = held(shop, voters(TYPED, WRONG, RIGHT))
    assert (reply.tier, reply.rows, reply.confidence, judged) == ("model", [{"sum_km": ORDERS.km.sum()}], 2 / 3, [])


def test_a_split_is_judged_in_both_orders(shop):
    def judge(request):
        return {"better": "B" if "A: SELECT SUM(DISTINCT" in request.text else "A"}

    reply, judged = held(shop, voters(UNFIT, WRONG, RIGHT, judge))
    assert (reply.rows, reply.confidence, reply.verified) == ([{"far": ORDERS.km.sum()}], 0.5, False)
    assert [judge(request)["better"] for request in judged] == ["B", "A"]


@pytest.mark.parametrize("better", ["A", "neither"])
def test_a_judge_that_goes_by_position_decides_nothing(shop, better):
    reply, _ = held(shop, voters(UNFIT, WRONG, RIGHT, lambda _: {"better": better}))
    assert (reply.tier, reply.lack, reply.rows) == ("rejected", "agreement", [])


def test_a_lone_answer_loses_to_those_that_found_none(shop):
    reply, _ = held(shop, voters(TYPED, BROKEN, sql(None)))
    assert (reply.tier, reply.confidence) == ("rejected", 2 / 3)


def test_models_run_at_once_and_late_or_failed_ones_are_dropped(shop):
    with ModelServer([HANG]) as slow, ModelServer([OUTAGES["no such model"]]) as down, ModelServer([RIGHT]) as other:
        models = [{"base_url": each.url, "name": "other"} for each in (slow, down, other)]
        reply, _ = held(shop, voters(None, RIGHT, None), models=models, strategies=["direct"], seconds=2)
    assert (reply.rows, reply.confidence) == ([{"far": ORDERS.km.sum()}], 1)
    assert [len(each.requests) for each in (slow, down, other)] == [1, 1, 1]


def test_a_lone_candidate_has_no_confidence(shop):
    reply, _ = held(shop, voters(UNFIT, RIGHT, None), strategies=["typed", "direct"])
    assert (reply.tier, reply.confidence) == ("sql", None)


def test_a_vote_that_nobody_ends_in_time_names_the_setting(shop):
    reply, _ = held(shop, voters(HANG, HANG, HANG), seconds=0.1)
    assert reply.lack == "service" and "ask.voting.seconds" in reply.sentence


def found(rows):
    return Found(
        False,
        list(map(str, range(len(rows[0])))),
        [{str(n): v for n, v in enumerate(r)} for r in rows],
        [],
        "",
        "",
        False,
    )


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.text("ab")), min_size=1, max_size=6), st.randoms())
def test_agreement_ignores_order_and_no_value(rows, random):
    shuffled = [(c, a, b) for a, b, c in random.sample(rows, len(rows))]
    assert agree(found(rows), found(shuffled)) and agree(found([row[:2] for row in rows]), found(shuffled))
    assert not agree(found(rows), found([(*shuffled[0][:2], 9), *shuffled[1:]]))
    assert not agree(found(rows), found([*shuffled, shuffled[0]]))


def test_agreement_keeps_rows_together_and_forgives_forms():
    assert not agree(found([("a", 1), ("b", 2)]), found([("a", 2), ("b", 1)]))
    assert agree(found([("2026-03-02", 0.1 + 0.2)]), found([("2026-03-02T00:00:00+08:00", 0.3)]))

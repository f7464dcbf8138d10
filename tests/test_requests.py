"""Requests in words."""

import os
import pty
import subprocess
import sys
from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan.ask.dates import read_date
from fupan.ask.questions import Question
from fupan.ask.requests import understand
from fupan.ask.vocabulary import Vocabulary, tidy
from fupan.brief import Request
from fupan.errors import InputError
from fupan.investigation.confirm import confirm
from fupan.periods import Period
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace
from tests.conftest import Report
from tests.model_server import ModelServer

YAML = """
holidays: CN
tables:
  sales:
    source: sales.parquet
    time: day
    dimensions: [region, city, carrier, depot, store, {peak: "store = 7"}]
  weather: {source: sales.parquet, time: day, dimensions: [city]}
  cities: {source: sales.parquet}
metrics:
  orders: {table: sales, sql: count(*), synonyms: [单量]}
  gross: {table: sales, sql: sum(amount), synonyms: [销售额, revenue]}
  net: {sql: gross * 0.9, synonyms: [revenue]}
  ticket: {sql: gross / orders, label: Average order, synonyms: [客单价]}
  largest: {table: sales, sql: max(amount)}
  broken: {table: weather, sql: avg(missing)}
  timeless: {table: cities, sql: count(*)}
  rain: {table: weather, sql: avg(amount)}
campaigns:
  spring: {period: 2026-03-02..2026-03-15, metrics: [orders]}
  新年: {period: 2026-01-01..2026-01-10, metrics: [gross]}
"""
PLACES = [
    ("华东", "杭州", "AS", "DAY", 7),
    ("华东", "苏州市", "US", "天津", 8),
    ("华北", "天津", "UA", "JFK", 8),
    ("华南", "三亚", "UA", "JFK", 9),
    (None, None, "UA", "JFK", 9),
]
SALES = pd.DataFrame(
    [(day, *place, 10 + day.day % 3) for day in pd.date_range("2025-01-01", "2026-03-22") for place in PLACES],
    columns=["day", "region", "city", "carrier", "depot", "store", "amount"],
)
WEEK = "2026-03-09..2026-03-15"


@pytest.fixture(scope="module")
def shop(new_folder):
    return new_folder().write(YAML, sales=SALES)


@pytest.fixture(scope="module")
def warehouse(shop):
    with open_warehouse(Workspace.open(shop.path)) as opened:
        yield opened


def read(warehouse, words, today="2026-03-18", **options):
    return understand(warehouse, Request(metrics=[words], today=today, **options))


@pytest.mark.parametrize(
    ("words", "period", "baseline"),
    [
        ("上周单量环比为什么下降", WEEK, "previous"),
        ("本月单量环比上月", "2026-03-01..2026-03-17", "2026-02-01..2026-02-17"),
        ("2026年2月单量同比", "2026-02-01..2026-02-28", "last-year"),
        ("对比三月和二月的单量", "2026-03-01..2026-03-31", "2026-02-01..2026-02-28"),
        ("与上周相比，昨天的单量怎么样", "2026-03-17", "2026-03-10"),
        ("３月２日到８日的单量", "2026-03-02..2026-03-08", "weekdays"),
        ("12月29日至1月4日单量", "2025-12-29..2026-01-04", "weekdays"),
        ("orders in the week of 2026-03-11 vs the previous week", WEEK, "previous"),
        ("Orders between 9 March and 15 March compared with last year", WEEK, "last-year"),
        ("2月下旬单量下降20%的原因", "2026-02-21..2026-02-28", "weekdays"),
        ("春节期间的单量", "2026-02-15..2026-02-23", "weekdays"),
        ("orders in the last 7 days", "2026-03-11..2026-03-17", "weekdays"),
        ("orders in the last week of February", "2026-02-22..2026-02-28", "weekdays"),
        ("orders in July month over month", "2025-07-01..2025-07-31", "2025-06-01..2025-06-30"),
    ],
)
def test_periods_and_baselines(warehouse, words, period, baseline):
    found = read(warehouse, words)
    assert (found.metrics, found.period, found.baseline, found.scope) == (["orders"], period, baseline, {})


@pytest.mark.parametrize(
    ("words", "scope"),
    [
        ("华东大区杭州市上周单量", {"region": ["华东"], "city": ["杭州"]}),
        ("上周三亚和苏州的单量", {"city": ["三亚", "苏州市"]}),
        ("上周天津市的单量", {"city": ["天津"]}),
        ("除了华东、华南以外上周的单量", {"region": [None, "华北"]}),
        ("上周非高峰单量", {"peak": [False]}),
        ("orders at ｊｆｋ for AS as of last week", {"depot": ["JFK"], "carrier": ["AS"]}),
        ("show us orders of store 7 last week", {"store": [7]}),
    ],
)
def test_scopes(warehouse, words, scope):
    found = read(warehouse, words)
    assert (found.scope, found.period) == (scope, WEEK)


def test_campaigns(warehouse):
    first = read(warehouse, "复盘活动第一周", today="2026-03-12")
    assert (first.campaign, first.metrics, first.period) == ("spring", ["orders"], "2026-03-02..2026-03-08")
    assert read(warehouse, "新年活动前三天").period == "2026-01-01..2026-01-03"
    later = read(warehouse, "the second week of spring vs the first week")
    assert (later.campaign, later.period, later.baseline) == ("spring", WEEK, "2026-03-02..2026-03-08")


@pytest.mark.parametrize(
    ("words", "today", "choices"),
    [
        ("复盘活动第一周", "2026-03-18", ["--campaign spring", "--campaign 新年"]),
        ("上周天津的单量", "2026-03-18", ["city=天津", "depot=天津"]),
        ("revenue last week", "2026-03-18", ["gross", "net"]),
        ("why did orders drop", "2026-03-18", ["--period 2026-03-16..2026-03-22"]),
        ("orders on Feb 3", "2028-01-01", ["--period 2026-02-03", "--period 2025-02-03"]),
        ("orders last week", "2028-01-01", ["--period 2026-03-16..2026-03-22"]),
        ("orders fell from January to February", "2026-03-18", ["2026-01-01..2026-02-28", "2026-02 vs 2026-01"]),
        ("orders from March 5", "2026-03-18", ["2026-03-05..2026-03-05", "since 2026-03-05"]),
        ("上周新客的单量", "2026-03-18", ["（备注：新客）"]),
    ],
)
def test_doubt_is_a_question_and_each_choice_settles_it(warehouse, words, today, choices):
    with pytest.raises(Question) as asked:
        read(warehouse, words, today)
    assert [choice.label for choice in asked.value.choices][: len(choices)] == choices
    assert all(understand(warehouse, choice.request).period for choice in asked.value.choices)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("orders by day last week", '"day" is no metric'),
        ("orders over 7 last week", '"7" is no metric'),
        ("杭州对比三亚上周的单量", "另一段时间"),
        ("杭州和华北上周的单量", "两个维度"),
        ("orders last week except yesterday", "only values"),
        ("上周杭州的单量和三亚的销售额", "范围相同"),
        ("spring活动前一周的单量", "2026-02-23..2026-03-01 . 2026-03-02..2026-03-08"),
        ("2月30日的单量", "日历上没有"),
        ("ordres", 'Did you mean "orders"?'),
        ("Average order xy", '"xy" is no metric'),
        ("orders on 3/2/2026", '"3/2/2026" is not read as a day'),
        ("avrage order", 'Did you mean "Average order"?'),
        ("orders " * 200, "limit of 1,000"),
    ],
)
def test_what_cannot_be_done_is_not_guessed(warehouse, words, message):
    with pytest.raises(InputError, match=message):
        read(warehouse, words)


def test_options_win(warehouse):
    found = read(warehouse, "上周天津单量同比", period="2026-02", baseline="previous", where=["city=杭州"])
    brief = confirm(warehouse, found)
    assert (str(brief.windows.period), brief.windows.baseline) == ("2026-02-01..2026-02-28", "previous")
    assert brief.scope == {"city": ["杭州"]}


def test_a_value_is_found_among_too_many_to_list(warehouse, monkeypatch):
    monkeypatch.setattr("fupan.ask.values.MOST_VALUES", 2)
    assert read(warehouse, "上周三亚单量").scope == {"city": ["三亚"]}
    with pytest.raises(Question, match="上限"):
        read(warehouse, "上周不含三亚的单量")


@given(st.dates(date(2001, 1, 1), date(2099, 1, 1)), st.integers(0, 300))
@settings(max_examples=40)
def test_every_spelling_of_a_range_reads_the_same(first, days):
    last = first + timedelta(days)
    for text in (
        f"{first}..{last}",
        f"{first.year}年{first.month}月{first.day}日到{last.month}月{last.day}日",
        f"{first:%b} {first.day} to {last:%B} {last.day}, {last.year}".lower(),
    ):
        end, when = read_date(text, 0, first)
        assert (end, when.on(when.year)) == (len(text), Period(first, last))


@given(st.lists(st.sampled_from([*"上周月日第一十0319到比除-. x火", "单量", "of", "week", "may"]), max_size=12))
@settings(max_examples=100)
def test_no_character_is_skipped(warehouse, pieces):
    text = tidy("".join(pieces))
    tokens = Vocabulary(warehouse.dictionary).scan(text, date(2026, 3, 18))
    assert "".join(token.text for token in tokens).replace(" ", "") == text.replace(" ", "")


def test_a_run_shows_and_keeps_what_was_understood(shop):
    words = "why did orders in 华东 drop last week, focus on peak hours"
    ran = shop.run("retro", words, "--today", "2026-03-18", "--json")
    assert (ran.status, ran.json["metrics"][0]["current"]) == (0, 14)
    assert ran.json["understood"].items() >= {"period": WEEK, "scope": {"region": ["华东"]}, "read_by": "rules"}.items()
    assert ran.err.startswith("Understood:\n  metrics: orders\n")
    brief = Report(ran.json).findings["brief"]
    assert (brief["words"], brief["constraints"], brief["signals"]) == (words, ["focus on peak hours"], [])


def test_a_terminal_is_asked_and_a_pipe_is_told(shop):
    arguments = ["retro", "revenue in 2026-02", "--dry-run"]
    ran = shop.run(*arguments)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert "gross | net" in ran.err
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"2\n")
    command = [sys.executable, "-c", "from fupan.app.cli import main; main()", *arguments]
    done = subprocess.run(command, cwd=shop.path, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0
    assert b"metrics: net" in done.stdout


@pytest.mark.parametrize(
    ("words", "reply", "scope"),
    [
        ("上周杭城的单量", "city=杭州", {"city": ["杭州"]}),
        ("上周杭城的单量", "city=火星", None),
        ("上周杭城的单量", "unsure", None),
        ("上周别管杭城的单量", "city=杭州", None),
        ("orders over 500 last week", "aside", None),
    ],
)
def test_a_model_only_picks_among_options(folder, words, reply, scope):
    with ModelServer({"phrase_1": reply}) as server:
        ran = folder.write(YAML + server.settings, sales=SALES).run(
            "retro", words, "--today", "2026-03-18", "--dry-run", "--json"
        )
    assert server.requests
    assert words not in server.requests[0].system
    if scope:
        assert (ran.json["understood"]["scope"], ran.json["understood"]["read_by"]) == (scope, "model")
    else:
        assert ran.status == 2
        assert "备注" in ran.json["error"] or "note" in ran.json["error"]


def test_signals_are_sound_bystanders_with_frozen_definitions(folder):
    folder.write(YAML + "model: {base_url: 'http://127.0.0.1/unused', name: any}\n", sales=SALES)
    with open_warehouse(Workspace.open(folder.path)) as warehouse:
        brief = confirm(warehouse, Request(metrics=["gross"], period=WEEK))
    assert brief.signals == ["rain", "orders", "largest"]
    assert set(brief.settings.metrics) == {"gross", *brief.signals}

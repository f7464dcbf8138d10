"""Faults that users of similar tools have met, each in its smallest form."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import marketplace
from tests.marketplace import WEEK

BEFORE, AFTER = "2026-03-02", "2026-03-09"
EVENTS = """
timezone: {zone}
tables:
  events: {{source: events.parquet, time: at, dimensions: [city]}}
metrics:
  count: {{table: events, sql: "count(*)"}}
  amount: {{table: events, sql: "sum(x)"}}
  rate: {{table: events, sql: "avg(x)", unit: percent}}
  median: {{table: events, sql: "median(x)"}}
  things: {{table: events, sql: "count(distinct x)"}}
"""


def events(folder, rows, zone="UTC"):
    frame = pd.DataFrame(rows, columns=["at", "city", "x"])
    return folder.write(EVENTS.format(zone=zone), events=frame.assign(at=pd.to_datetime(frame["at"], format="mixed")))


def outcomes(at, city, hits, size):
    return [(at, city, int(index < hits)) for index in range(size)]


def by_city(rows, metric):
    return {row["city"]: row[metric] for row in rows}


def test_01_segments_that_come_and_go(folder):
    events(folder, [(BEFORE, "A", 50), (BEFORE, "C", 20), (AFTER, "A", 50), (AFTER, "B", 30)])
    report = folder.retro("amount", "--period", AFTER)
    rows = report.level("city")
    assert report.metric["change"] == 10
    assert (rows["B"]["contribution"], rows["B"]["state"], rows["B"]["amplification"]) == (30, "new", None)
    assert (rows["C"]["contribution"], rows["C"]["state"]) == (-20, "gone")
    causes = [(cause["segment"], cause["contribution"], cause["amplification"]) for cause in report.metric["causes"]]
    assert causes == [({"city": ["B"]}, 30, None), ({"city": ["C"]}, -20, None)]


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_02_null_is_not_the_text_null(folder, form):
    days = [
        outcomes(day, "X", 1, 10) + outcomes(day, None, 4, 10) + outcomes(day, "NULL", 0, 5) for day in (BEFORE, AFTER)
    ]
    events(folder, days[0] + days[1])
    if form == "csv":
        text = pd.read_parquet(folder.path / "events.parquet").to_csv(index=False)
        folder.write(EVENTS.format(zone="UTC").replace(".parquet", ".csv"), events=text)
    assert by_city(folder.rows("rate", "--by", "city"), "rate") == {"X": 0.1, None: 0.4, "NULL": 0}
    assert folder.rows("rate") == [{"rate": 0.2}]
    assert folder.rows("rate", "--where", "city=") == [{"rate": 0.4}]
    assert set(folder.retro("rate", "--period", AFTER).level("city")) == {"X", None, "NULL"}


TOLLS = """
tables:
  fares: {{source: fares.csv, time: day}}
  tolls: {{source: tolls.csv, time: day {loaded}}}
metrics:
  fare: {{table: fares, sql: sum(amount)}}
  toll: {{table: tolls, sql: sum(amount)}}
  total: {{sql: fare + toll}}
"""


def daily(first, last, amount):
    return "day,amount\n" + "".join(f"{day:%Y-%m-%d},{amount}\n" for day in pd.date_range(first, last))


@pytest.mark.parametrize("tolls", ["day,amount\n", "day,amount\n2026-01-05,3\n"])
def test_03_a_table_without_rows_adds_nothing(folder, tolls):
    folder.write(TOLLS.format(loaded=""), fares=daily("2026-02-01", AFTER, 70), tolls=tolls)
    answer = folder.json("query", "total", "--period", AFTER)
    assert (answer["rows"], answer["incomplete"]) == ([{"total": 70}], {})
    assert folder.retro("total", "--period", AFTER).metric["current"] == 70


@pytest.mark.parametrize("loaded", [", loaded_through: 2026-03-08", ""])
def test_03_a_table_that_has_not_loaded_is_incomplete(folder, loaded):
    folder.write(
        TOLLS.format(loaded=loaded), fares=daily("2026-02-01", AFTER, 70), tolls=daily("2026-02-01", "2026-03-08", 5)
    )
    answer = folder.json("query", "total", "fare", "--period", AFTER)
    assert answer["rows"] == [{"total": None, "fare": 70}]
    assert answer["incomplete"] == {"tolls": "2026-03-09T00:00:00Z"}
    report = folder.retro("total", "--period", AFTER, status=1)
    assert ("loaded", "blocked") in report.problems
    assert report.metric["current"] is None
    assert "incomplete" in report.text()


@pytest.mark.parametrize(("setting", "stops"), [("", []), (", loaded_through: 2026-03-01", ["tolls"])])
def test_later_rows_show_that_a_period_is_loaded_unless_a_watermark_says_otherwise(folder, setting, stops):
    rows = daily("2026-02-01", AFTER, 5)
    folder.write(TOLLS.format(loaded=setting), fares=rows, tolls=rows)
    assert list(folder.json("query", "total", "--period", "2026-03-04")["incomplete"]) == stops


def test_04_a_ratio_across_tables(folder):
    yaml = """
        tables:
          refunds: {source: refunds.csv, time: day, dimensions: [city]}
          orders: {source: orders.csv, time: day, dimensions: [city]}
        metrics:
          refunds: {table: refunds, sql: sum(n)}
          orders: {table: orders, sql: sum(n)}
          rate: {sql: refunds / orders}
    """
    refunds = f"day,city,n\n{BEFORE},P,1\n{AFTER},P,2\n{AFTER},R,1\n"
    folder.write(
        yaml, refunds=refunds, orders="day,city,n\n" + "".join(f"{d},P,10\n{d},Q,10\n" for d in (BEFORE, AFTER))
    )
    assert by_city(folder.rows("rate", "--by", "city", "--period", AFTER), "rate") == {"P": 0.2, "Q": 0, "R": None}
    assert folder.rows("rate", "--period", AFTER) == [{"rate": 0.15}]
    report = folder.retro("rate", "--period", AFTER)
    assert sum(row["contribution"] for row in report.level("city").values()) == pytest.approx(0.1)
    assert sum(factor["contribution"] for factor in report.metric["factors"]) == pytest.approx(0.1)


def test_05_a_median_is_not_a_median_of_medians(folder):
    waits = [("A", 1), ("A", 2), ("A", 3), ("B", 10), ("B", 20)]
    events(folder, [(day, city, wait) for day in (BEFORE, AFTER) for city, wait in waits])
    assert folder.rows("median") == [{"median": 3}]
    assert by_city(folder.rows("median", "--by", "city"), "median") == {"A": 2, "B": 15}
    assert folder.retro("median", "--period", AFTER).metric["current"] == 3


def test_06_distinct_counts_overlap(folder):
    drivers = [("north", 1), ("north", 2), ("north", 3), ("south", 3), ("south", 4)]
    events(folder, [(day, city, driver) for day in (BEFORE, AFTER) for city, driver in drivers])
    assert folder.rows("things") == [{"things": 4}]
    assert folder.json("query", "things", "--by", "city")["overlapping"] == ["things"]
    report = folder.retro("things", "--period", AFTER)
    assert (report.metric["current"], report.metric["baseline"]) == (4, 4)
    assert {city: row["share_of_volume"] for city, row in report.level("city").items()} == {"north": 0.75, "south": 0.5}
    assert "Overlap" in report.text()


COUPONS = """
tables:
  orders: {{source: orders.csv, time: day, key: id {orders}}}
  coupons: {{source: coupons.csv, time: day, dimensions: [kind] {coupons}}}
metrics:
  revenue: {{table: orders, sql: sum(amount)}}
  coupons: {{table: coupons, sql: count(*)}}
"""


@pytest.mark.parametrize(
    ("orders", "coupons", "status", "words"),
    [
        ("", ", joins: {orders: order_id}", 2, "counted more than once"),
        (", joins: {coupons: id}", "", 2, "could multiply rows"),
        (", joins: {coupons: id}", ", key: order_id", 1, "would multiply rows"),
    ],
)
def test_07_a_join_never_multiplies_revenue(folder, orders, coupons, status, words):
    folder.write(
        COUPONS.format(orders=orders, coupons=coupons),
        orders=f"day,id,amount\n{AFTER},1,40\n{AFTER},2,60\n",
        coupons="day,order_id,kind\n" + "".join(f"{AFTER},{order},promo\n" for order in (1, 1, 1, 2)),
    )
    assert words in folder.json("query", "revenue", "--by", "kind", status=status)["error"]
    if "could" not in words:
        assert folder.rows("revenue", "coupons") == [{"revenue": 100, "coupons": 4}]


def test_08_a_day_is_not_the_mean_of_its_hours(folder):
    days = [outcomes(f"{day} 08:00", "A", 1, 2) + outcomes(f"{day} 09:00", "A", 1, 98) for day in (BEFORE, AFTER)]
    report = events(folder, days[0] + days[1]).retro("rate", "--period", AFTER)
    assert report.metric["current"] == 0.02
    assert report.of("trends")["points"][-1]["value"]["value"] == 0.02
    assert report.level(None)[AFTER]["current"] == report.level("city")["A"]["current"] == 0.02


def test_09_a_partial_week_is_compared_like_for_like(folder):
    days = pd.date_range("2026-01-26", "2026-03-04")
    events(folder, [(day + pd.Timedelta(hours=8 + index), "A", 1) for day in days for index in range(10)])
    report = folder.retro("count", "--period", WEEK)
    assert (report.metric["current"], report.metric["baseline"], report.metric["verdict"]) == (30, 30, "steady")
    assert report["partial"]
    assert "Partial period" in report.text()
    assert ("freshness", "warning") in report.problems


def test_10_days_of_23_and_25_hours(folder):
    hours = pd.date_range("2013-01-01", "2013-12-01", freq="h", tz="UTC")
    folder.write(EVENTS.format(zone="America/New_York"), events=pd.DataFrame({"at": hours, "city": "A", "x": 1}))
    for day, length in {"2013-03-10": 23, "2013-11-03": 25}.items():
        assert [row["count"] for row in folder.rows("count", "--period", day, "--grain", "day")] == [length]
        by_hour = folder.rows("count", "--period", day, "--grain", "hour")
        assert [row["count"] for row in by_hour] == [1] * length
        for period in (day, f"{pd.Timestamp(day) - pd.Timedelta(days=6):%Y-%m-%d}..{day}"):
            report = folder.retro("count", "--period", period)
            assert (report.metric["verdict"], report.metric["causes"], report["problems"]) == ("steady", [], [])
    assert [row["time"] for row in by_hour[1:3]] == ["2013-11-03T01:00:00-04:00", "2013-11-03T01:00:00-05:00"]


@pytest.mark.parametrize("written", ["2025-05-01T10:00Z", "2025-05-01 18:00:00", "2025-05-01T06:00:00-04:00"])
def test_11_times_are_the_workspaces_whatever_the_host(folder, monkeypatch, written):
    monkeypatch.setenv("TZ", "America/Los_Angeles")
    folder.write(EVENTS.format(zone="Asia/Shanghai").replace(".parquet", ".csv"), events=f"at,city,x\n{written},A,1\n")
    assert folder.rows("count", "--grain", "hour") == [{"time": "2025-05-01T18:00:00+08:00", "count": 1}]
    assert folder.rows("count", "--grain", "day") == [{"time": "2025-05-01T00:00:00+08:00", "count": 1}]


def test_12_a_formula_that_does_not_hold_is_not_decomposed(folder):
    yaml = """
        tables:
          ads: {source: ads.csv, time: day}
        metrics:
          impressions: {table: ads, sql: sum(impressions)}
          price: {table: ads, sql: avg(price)}
          revenue: {table: ads, sql: sum(revenue), formula: impressions * price}
    """
    folder.write(yaml, ads=f"day,impressions,price,revenue\n{BEFORE},1000,1,1000\n{AFTER},970,0.65,800\n")
    report = folder.retro("revenue", "--period", AFTER)
    assert (report.metric["change"], report.metric["factors"]) == (-200, [])
    assert ("formula", "warning") in report.problems
    assert "does not hold" in report.text()
    assert "does not hold" in folder.json("check", status=1)["problems"][0]["message"]


def test_13_a_total_that_falls_while_both_rates_rise_is_mix(folder):
    before = outcomes(BEFORE, "A", 400, 800) + outcomes(BEFORE, "B", 20, 200)
    after = outcomes(AFTER, "A", 104, 200) + outcomes(AFTER, "B", 96, 800)
    report = events(folder, before + after).retro("rate", "--period", AFTER)
    factors = {factor["name"]: factor["contribution"] for factor in report.metric["factors"]}
    assert report.metric["change"] == pytest.approx(-0.22)
    assert factors == pytest.approx({"rate": 0.02, "mix": -0.24})
    assert {cause["kind"] for cause in report.metric["causes"]} == {"mix"}
    assert "mostly mix" in report.text()


METRICS = ["orders", "gmv", "cancel_rate", "wait", "longest_wait", "drivers", "load", "completion"]


def test_14_identical_windows_are_steady(folder):
    week = marketplace.orders(weeks=1, daily=100)
    weeks = [week.assign(at=week["at"] - pd.Timedelta(weeks=back)) for back in range(5)]
    report = folder.write(marketplace.YAML, orders=pd.concat(weeks)).retro(*METRICS, "--period", WEEK)
    for metric in report["metrics"]:
        assert (metric["change"], metric["verdict"], metric["causes"]) == (pytest.approx(0, abs=1e-9), "steady", [])


@pytest.mark.parametrize("seed", range(3))
def test_14_random_halves_are_steady(folder, seed):
    frame = marketplace.orders(seed, weeks=1, daily=1000)
    frame.loc[np.random.default_rng(seed).random(len(frame)) < 0.5, "at"] -= pd.Timedelta(weeks=1)
    folder.write(marketplace.YAML, orders=frame)
    report = folder.retro("orders", "gmv", "cancel_rate", "wait", "--period", WEEK, "--baseline", "previous")
    assert [(metric["verdict"], metric["causes"]) for metric in report["metrics"]] == [("steady", [])] * 4


def test_30_the_same_input_gives_the_same_numbers(folder):
    frame = marketplace.orders(daily=8000)  # Several row groups, so that threads race.
    frame.loc[marketplace.during(frame) & (frame["city"] == "B"), ["fare", "wait"]] *= 1.4
    folder.write(marketplace.YAML)
    frame.to_parquet(folder.path / "orders.parquet", row_group_size=20_000)
    first, second = (folder.retro("gmv", "wait", "drivers", "--period", WEEK) for _ in range(2))
    assert first["metrics"] == second["metrics"]
    assert Path(first["report"]) != Path(second["report"])

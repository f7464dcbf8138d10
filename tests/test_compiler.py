"""Compiled SQL against pandas, on random data."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan.semantic.algebra import evaluate
from fupan.semantic.dictionary import Dictionary
from fupan.workspace import Workspace
from tests import marketplace

YAML = """
timezone: {zone}
tables:
  orders:
    source: orders.parquet
    time: at
    joins: {{shops: shop}}
    dimensions: [channel, {{large: "x > 50"}}]
  refunds: {{source: refunds.parquet, time: at, dimensions: [channel], joins: {{shops: shop}}}}
  shops: {{source: shops.parquet, key: shop, joins: {{cities: city}}}}
  cities: {{source: cities.parquet, key: city, dimensions: [region]}}
metrics:
  rows: {{table: orders, sql: "count(*)"}}
  filled: {{table: orders, sql: "count(x)"}}
  total: {{table: orders, sql: "sum(x)"}}
  mean: {{table: orders, sql: "avg(x)"}}
  middle: {{table: orders, sql: "median(x)"}}
  high: {{table: orders, sql: "quantile_cont(x, 0.9)"}}
  users: {{table: orders, sql: "count(distinct who)"}}
  span: {{table: orders, sql: "max(x) - min(x)"}}
  app_total: {{sql: total, where: "channel = 'app'"}}
  north_rows: {{table: orders, sql: "count(*) filter (region = 'north')"}}
  weighted: {{table: orders, sql: "sum(x * cities.weight)"}}
  refunded: {{table: refunds, sql: "sum(x)"}}
  refund_rate: {{sql: "100.0 * refunded / nullif(total, 0)"}}
  net_per_user: {{sql: (total - refunded) / users}}
"""


def divide(above, below):
    return above / below if below else math.nan


EXPECTED = {
    "rows": lambda o, r: len(o),
    "filled": lambda o, r: o["x"].count(),
    "total": lambda o, r: o["x"].sum(),
    "mean": lambda o, r: o["x"].mean(),
    "middle": lambda o, r: o["x"].dropna().median(),
    "high": lambda o, r: o["x"].quantile(0.9),
    "users": lambda o, r: o["who"].nunique(),
    "span": lambda o, r: o["x"].max() - o["x"].min(),
    "app_total": lambda o, r: o.loc[o["channel"] == "app", "x"].sum(),
    "north_rows": lambda o, r: (o["region"] == "north").sum(),
    "weighted": lambda o, r: (o["x"] * o["weight"]).sum(),
    "refunded": lambda o, r: r["x"].sum(),
    "refund_rate": lambda o, r: divide(100 * r["x"].sum(), o["x"].sum()),
    "net_per_user": lambda o, r: divide(o["x"].sum() - r["x"].sum(), o["who"].nunique()),
}
SHOPS = pd.DataFrame({"shop": range(5), "city": ["a", "a", "b", "c", "unknown"]})
CITIES = pd.DataFrame({"city": ["a", "b", "c"], "region": ["north", "south", None], "weight": [1.0, 2.5, 4.0]})


def facts(random, size, zone, zoned):
    instants = pd.Timestamp("2025-10-20", tz="UTC") + pd.to_timedelta(random.integers(0, 160 * 1440, size), "min")
    frame = pd.DataFrame(
        {
            "at": instants if zoned else instants.tz_convert(zone).tz_localize(None),
            "shop": random.integers(0, 6, size),
            "channel": random.choice(np.array(["app", "web", None], object), size),
            "x": np.where(random.random(size) < 0.15, np.nan, random.normal(50, 40, size).round(2)),
            "who": pd.array(random.choice([1, 2, 3, 4, 5, None], size), "Int64"),
        }
    )
    local = instants.tz_convert(zone).tz_localize(None)
    return frame, frame.assign(local=local).merge(SHOPS, "left", "shop").merge(CITIES, "left", "city")


@pytest.mark.slow
@settings(max_examples=25)
@given(
    seed=st.integers(0, 10_000),
    zone=st.sampled_from(["UTC", "Asia/Shanghai", "America/New_York", "Asia/Kolkata"]),
    zoned=st.booleans(),
    by=st.lists(st.sampled_from(["channel", "region"]), unique=True),
    grain=st.sampled_from([None, "day", "week", "month", "quarter", "year"]),
    period=st.sampled_from([None, ("2025-11-02", "2026-01-01")]),
    app_only=st.booleans(),
)
def test_queries_agree_with_pandas(new_folder, seed, zone, zoned, by, grain, period, app_only):
    random = np.random.default_rng(seed)
    (orders, wide_orders), (refunds, wide_refunds) = (facts(random, size, zone, zoned) for size in (150, 40))
    folder = new_folder().write(YAML.format(zone=zone), orders=orders, refunds=refunds, shops=SHOPS, cities=CITIES)
    options = [word for name in by for word in ("--by", name)] + ["--grain", grain] * bool(grain)
    options += ["--period", "..".join(period or "")] * bool(period) + ["--where", "channel=app,"] * app_only
    rows = folder.rows(*EXPECTED, *options)

    def groups(frame):
        frame = frame[frame["local"].dt.floor("D").between(*period)] if period else frame
        frame = frame[frame["channel"] != "web"] if app_only else frame
        starts = frame["local"].dt.to_period(grain[0].upper()).dt.start_time.dt.tz_localize(zone) if grain else None
        keys = [starts.map(pd.Timestamp.isoformat)] * bool(grain) if grain else []
        keys += [frame[name].fillna("null") for name in by]
        return dict(list(frame.groupby(keys))) if keys else {(): frame}

    own, other = groups(wide_orders), groups(wide_refunds)
    found = {tuple(row[key] or "null" for key in ["time"] * bool(grain) + by): row for row in rows}
    assert set(found) == {*own, *other}
    for key, row in found.items():
        for name, compute in EXPECTED.items():
            expected = compute(own.get(key, wide_orders[:0]), other.get(key, wide_refunds[:0]))
            assert row[name] == (None if pd.isna(expected) else pytest.approx(expected, rel=1e-9, abs=1e-9)), name


ONE_TABLE = """
tables:
  t: {{source: t.parquet, time: day, dimensions: [g]}}
metrics:
  a: {{table: t, sql: sum(a)}}
  b: {{table: t, sql: min(b)}}
  m: {{table: t, sql: "{sql}"}}
"""
ARITHMETIC = st.recursive(
    st.sampled_from(["a", "b", "2", "0.5"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                *(f"({{0}} {sign} {{1}})" for sign in "+-*/"),
                "{0} / nullif({1}, 0)",
                "{0} - {1} * 2",
                "coalesce({0}, {1})",
                "greatest({0}, {1})",
                "abs({0}) + least({1}, 1)",
                "-({0})::double + round({1})",
                "case when {0} > 1 then {1} end",
                "if({0} = {1}, 1, {0})",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)


@settings(max_examples=15)
@given(ARITHMETIC)
def test_python_and_sql_compute_the_same_arithmetic(new_folder, sql):
    pairs = [(a, b) for a in (-3.0, 0.0, 2.5) for b in (None, 0.0, 2.5, -7.0)]
    frame = pd.DataFrame(pairs, columns=["a", "b"]).assign(day=pd.Timestamp("2026-03-02"), g=range(len(pairs)))
    folder = new_folder().write(ONE_TABLE.format(sql=f"a + {sql}"), t=frame)
    in_sql = [row["m"] for row in folder.rows("m", "--by", "g")]
    in_python = evaluate(Dictionary(Workspace.open(folder.path)).measure("m").tree, frame)
    np.testing.assert_allclose(np.array(in_sql, float), in_python, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("sql", "shape"),
    [
        ("2 * a - sum(b) / 3", "sum"),
        ("count(distinct g)", "sum"),
        ("avg(b)", "ratio"),
        ("100.0 * sum(b)::double / nullif(a, 0)", "ratio"),
        ("sum(b)::numeric / nullif(a::numeric, 0)", "ratio"),
        ("percentile_cont(0.9) within group (order by b)", "quantile"),
        ("b", "extreme"),
        ("1 - avg(b)", "derived"),
        ("a * avg(b)", "derived"),
    ],
)
def test_the_tree_decides_the_method(folder, sql, shape):
    folder.write(ONE_TABLE.format(sql=sql))
    assert Dictionary(Workspace.open(folder.path)).measure("m").shape == shape


def test_the_median_of_decimals_is_exact(folder):
    from decimal import Decimal

    frame = pd.DataFrame({"day": pd.Timestamp("2026-03-02"), "g": 1, "a": [Decimal("1.5"), Decimal("1.6")], "b": 0})
    assert folder.write(ONE_TABLE.format(sql="median(a)"), t=frame).rows("m", "a") == [{"m": 1.55, "a": 3.1}]


def test_one_table_in_two_roles(folder):
    yaml = """
        tables:
          trips:
            source: trips.csv
            time: day
            joins: {start: {table: towns, columns: a}, finish: {table: towns, columns: b}}
            dimensions: [{from_zone: start.zone}, {to_zone: finish.zone}]
          towns: {source: towns.csv, key: town, dimensions: [zone]}
        metrics:
          trips: {table: trips, sql: count(*)}
    """
    folder.write(yaml, trips="day,a,b\n2026-03-02,x,y\n", towns="town,zone\nx,east\ny,west\n")
    assert folder.rows("trips", "--by", "from_zone", "--by", "to_zone") == [
        {"from_zone": "east", "to_zone": "west", "trips": 1}
    ]
    assert "through both start and finish" in folder.json("query", "trips", "--by", "zone", status=2)["error"]


def test_a_name_that_could_mean_two_metrics_is_a_question(folder):
    yaml = """
        tables:
          t: {source: t.csv, time: day}
        metrics:
          gross: {table: t, sql: sum(a), synonyms: [revenue, 毛收入], description: before refunds}
          net: {table: t, sql: sum(a) - 1, synonyms: [Revenue], retired: {sql: sum(gone), until: 2025-01-01}}
    """
    folder.write(yaml, t="day,a\n2026-03-02,5\n")
    assert folder.rows("毛收入", "NET") == [{"gross": 5, "net": 4}]
    assert "Which do you mean: gross (before refunds) or net" in folder.json("query", "revenue", status=2)["error"]
    assert "sum(gone) (not used)" in folder.run("metrics", "net").out


def test_names_and_values_as_people_type_them(folder):
    yaml = """
        tables:
          t: {source: t.csv, time: day, dimensions: [City]}
        metrics:
          营业额（元）: {table: t, sql: sum(a)}
          Sign-ups: {table: t, sql: count(*)}
          twice: {sql: 2 * Sign-ups}
    """
    folder.write(yaml, t="day,City,a\n2026-03-02,成都,1\n2026-03-02,重庆,2\n2026-03-02,成都，西,4\n")
    assert folder.rows("营业额（元）", "--where", "city=成都，重庆") == [{"营业额（元）": 3}]
    assert folder.rows("sign-ups", "--by", "city", "--where", "CITY=成都，西") == [{"City": "成都，西", "Sign-ups": 1}]
    assert 'Did you mean "营业额（元）"?' in folder.run("query", "营业额").err
    assert """'"Sign-ups" / other'""" in folder.run("query", "twice").err
    assert "kept by day" in folder.run("query", "sign-ups", "--grain", "hour").err


def test_a_metric_and_a_dimension_may_share_a_name(folder):
    yaml = marketplace.YAML.replace("[region, city, channel]", "[region, city, cancelled]")
    frame = marketplace.orders(daily=100)
    folder.write(yaml, orders=frame)
    assert [row["cancel_rate"] for row in folder.rows("cancel_rate", "--by", "cancelled")] == [0, 1]
    assert "two columns" in folder.json("query", "cancelled", "--by", "cancelled", status=2)["error"]
    metric = folder.retro("cancelled", "--period", marketplace.WEEK).metric
    assert metric["current"] == frame.loc[marketplace.during(frame), "cancelled"].sum()


def test_nan_and_a_zero_divisor_are_missing_values(folder):
    frame = marketplace.orders(daily=100).assign(km=lambda rows: rows.index % 50)
    frame.loc[::7, "fare"] = np.nan
    folder.write(
        marketplace.YAML + "  per_km: {table: orders, sql: avg(fare / km)}\n  mid: {table: orders, sql: median(fare)}\n"
    )
    columns = {name: pa.array(values.to_numpy(), from_pandas=False) for name, values in frame.items()}
    pq.write_table(pa.table(columns), folder.path / "orders.parquet")
    week = frame[marketplace.during(frame)]
    expected = [week["fare"].sum(), (week["fare"] / week["km"].replace(0, np.nan)).mean(), week["fare"].median()]
    report = folder.retro("gmv", "per_km", "mid", "--period", marketplace.WEEK)
    assert [metric["current"] for metric in report["metrics"]] == pytest.approx(expected)


def test_infinity_gives_no_figure_and_no_crash(folder):
    frame = marketplace.orders(daily=100)
    frame.loc[len(frame) - 1, "fare"] = np.inf
    report = folder.write(marketplace.YAML, orders=frame).retro("gmv", "ticket", "--period", marketplace.WEEK)
    assert [(metric["current"], metric["verdict"]) for metric in report["metrics"]] == [(None, "unclear")] * 2
    assert ("range", "warning") in report.problems
    assert folder.rows("gmv") == [{"gmv": None}]

"""Tables with one row a week, month, quarter or year."""

import numpy as np
import pandas as pd
import pytest

from fupan.investigation.steps import step_of
from fupan.onboarding.clock import first_period

SETTINGS = """
tables:
  ends: {source: ends.parquet, time: day, dimensions: [unit]}
  starts: {source: starts.parquet, time: day, grain: month}
  quarters: {source: quarters.parquet, time: day, dimensions: [unit]}
  years: {source: years.parquet, time: day, grain: year}
  weeks: {source: weeks.parquet, time: day, dimensions: [unit]}
  stated: {source: weeks.parquet, time: day, grain: week}
  days: {source: days.parquet, time: day}
  finer: {source: days.parquet, time: day, grain: month}
metrics:
  ends: {table: ends, sql: sum(cost)}
  peak: {table: ends, sql: max(cost)}
  starts: {table: starts, sql: sum(cost)}
  quarters: {table: quarters, sql: sum(cost)}
  years: {table: years, sql: sum(cost)}
  weeks: {table: weeks, sql: sum(cost)}
  stated: {table: stated, sql: sum(cost)}
  days: {table: days, sql: sum(cost)}
  mixed: {sql: starts / days}
  apart: {sql: starts - ends}
  finer: {table: finer, sql: sum(cost)}
"""


def dates(step):
    return pd.date_range("2022-01-01", "2026-03-31", freq=step).date


@pytest.fixture(scope="module")
def books(new_folder):
    """Every row costs 100, but for unit a's 400 in February 2026."""
    steps = {"ends": "ME", "starts": "MS", "quarters": "QE", "years": "YS", "weeks": "W-MON", "days": "D"}
    frames = {
        name: pd.DataFrame(
            [
                (day, unit, 400 if f"{day:%Y-%m} {unit}" == "2026-02 a" else 100)
                for day in dates(step)
                for unit in "abcde"
            ],
            columns=["day", "unit", "cost"],
        )
        for name, step in steps.items()
    }
    return new_folder().write(SETTINGS, **frames)


def test_rows_on_a_months_last_day_are_compared_as_they_are(books):
    total, peak, apart = books.retro("ends", "peak", "apart", "--period", "2026-02")["metrics"]
    assert (total["current"], total["baseline"], peak["current"], peak["baseline"]) == (800, 500, 400, 100)
    assert (apart["current"], apart["baseline"]) == (0, 0)


def test_quarters_and_years_are_not_scaled_by_days(books):
    quarters, years = books.retro("quarters", "years", "--period", "2025-01..2025-12")["metrics"]
    assert (quarters["baseline"], quarters["causes"], years["baseline"], years["causes"]) == (2000, [], 500, [])


def test_all_the_data_ends_with_its_last_month(books):
    answer = books.json("query", "starts")
    assert (answer["period"], answer["incomplete"]) == ("2022-01-01..2026-03-31", {})


def test_any_seven_days_are_a_week_to_a_query(books):
    assert books.rows("stated", "--period", "2026-03-01..2026-03-07") == [{"stated": 500}]
    assert "such as 2026-03-01..2026-03-14" in books.run("query", "stated", "--period", "2026-03-01..2026-03-08").err


def test_months_are_read_back_with_the_baseline_that_they_get(books):
    told = [books.run("retro", f"{name} in February 2026").err for name in ("peak", "apart", "mixed")]
    assert ["the days just before" in each for each in told] == [True, True, False]


STORES = """
tables:
  months: {source: months.parquet, time: day, dimensions: [store]}
  weeks: {source: weeks.parquet, time: day, dimensions: [store]}
  shifts: {source: shifts.parquet, time: day, dimensions: [store]}
metrics:
  sales:
    {table: months, sql: sum(sold), evidence: [staff], reference: {source: platform.parquet, time: day, value: sold}}
  visits: {table: weeks, sql: sum(sold)}
  open: {table: weeks, sql: count(distinct store)}
  staff: {table: shifts, sql: avg(sold)}
campaigns:
  monthly: {period: 2026-01-01..2026-03-31, treated: {store: [a, b]}, metrics: [sales], cost: 900}
  weekly: {period: 2026-01-07..2026-02-03, treated: {store: [a, b]}, metrics: [visits]}
"""
MONTHS = """
tables: {months: {source: months.parquet, time: day, dimensions: [store]}}
metrics: {sales: {table: months, sql: sum(sold), better: higher}}
"""


def sold(step):
    """Stores a and b gain a fifth from 7 January 2026 to the end of March, and c lost most in October 2025."""
    rows = pd.MultiIndex.from_product([dates(step), list("abcdefghijkl")], names=["day", "store"]).to_frame(False)
    lifted = rows.store.isin(["a", "b"]) & (rows.day >= pd.Timestamp("2026-01-07").date())
    lost = (rows.store == "c") & rows.day.astype(str).str.startswith("2025-10")
    noise = np.random.default_rng(0).normal(1000, 20, len(rows))
    return rows.assign(sold=(noise * np.select([lifted, lost], [1.2, 0.4], 1)).round())


def total(rows, first, last):
    return rows.sold[rows.day.astype(str).between(first, last)].sum()


@pytest.fixture(scope="module")
def stores(new_folder):
    """Rows bear the last day of their month or week."""
    months, platform = sold("ME"), sold("ME").groupby("day", as_index=False).sold.sum()
    return new_folder().write(STORES, months=months, weeks=sold("W-SUN"), shifts=sold("D"), platform=platform)


def test_a_month_is_judged_against_earlier_months(stores):
    assert [stores.retro("sales", "--period", "2025-08").metric[key] for key in ("verdict", "causes")] == ["steady", []]
    report = stores.retro("sales", "--period", "2025-10")
    [cause] = report.metric["causes"]
    assert (report.metric["verdict"], cause["segment"]) == ("moved", {"store": ["c"]})
    assert (cause["start"][:10], cause["end"][:10]) == ("2025-10-01", "2025-11-01")
    assert cause["evidence"] == [cause["evidence"][0] | {"metric": "staff", "stance": "supports"}]
    assert [day["matches"] for day in report.findings["checks"]["reconciliations"]["sales"]["days"]] == [True, True]
    assert stores.run("verify", report["run"]).status == 0


def test_a_campaign_is_measured_in_months(stores):
    report = stores.retro("--campaign", "monthly")
    effect = report.metric["effect"]
    assert 0.15 < effect["low"] < 0.2 < effect["high"] < 0.25
    assert report.findings["effects"]["metrics"]["sales"]["cost_per_extra"]["operands"]["spent"] == 1
    assert "| 1 Feb to 28 Feb |" in report.text()


def test_weeks_start_as_the_period_does(stores):
    report, rows = stores.retro("--campaign", "weekly"), sold("W-SUN")
    metric, [cause] = report.metric, report.metric["causes"]
    assert metric["current"] == total(rows, "2026-01-07", "2026-02-03")
    assert metric["baseline"] == pytest.approx(total(rows, "2025-12-10", "2026-01-06"))
    assert (cause["segment"], cause["start"][:10], cause["end"][:10]) == (
        {"store": ["a", "b"]},
        "2026-01-07",
        "2026-02-04",
    )
    assert 0.1 < metric["effect"]["low"] < 0.2 < metric["effect"]["high"] < 0.3


def test_a_baseline_from_another_weekday_keeps_its_rows(stores):
    options = ["--period", "2025-09-01..2025-09-14", "--baseline", "2025-07-31..2025-08-13"]
    visits, open_stores = stores.retro("visits", "open", *options)["metrics"]
    assert (visits["baseline"], open_stores["baseline"]) == (total(sold("W-SUN"), "2025-07-31", "2025-08-13"), 12)


def test_a_month_without_rows_is_a_gap(folder):
    rows = sold("MS")
    folder.write(MONTHS, months=rows[rows.day.astype(str) != "2025-07-01"])
    checks = folder.retro("sales", "--period", "2025-06..2025-08").findings["checks"]["results"]
    assert [each["detail"] for each in checks if each["outcome"] == "warning"] == ["2025-07-01..2025-07-31"]


def test_an_action_is_measured_by_the_months_around_it(folder):
    rows = sold("MS")
    rows.loc[(rows.store == "c") & (rows.day.astype(str) == "2025-11-01"), "sold"] = 400
    run = folder.write(MONTHS, months=rows).retro("sales", "--period", "2025-10")["run"]
    folder.json("review", run, "--approve", "--by", "ann")
    folder.json("actions", "1", "--done", "--by", "ann", "--on", "2025-11-12")
    [found] = [action["measurement"] for action in folder.json("follow-up")["measured"]]
    own = rows[rows.store == "c"]
    expected = ["worked", total(own, "2025-10-01", "2025-10-31"), total(own, "2025-12-01", "2025-12-31")]
    assert [found["outcome"], found["before"]["value"], found["after"]["value"]] == expected


@pytest.mark.parametrize("grain", ["", "grain: month, "])
def test_the_first_of_a_month_is_no_rise(folder, grain):
    folder.write(MONTHS.replace("time:", f"{grain}time:") + "monitors: {m: {metric: sales}}", months=sold("MS"))
    for command in (["inspect", "--at", "2025-08-02T09:00"], ["diagnose", "why did sales fall in August 2025"]):
        said = folder.run(*command).out
        assert "is kept by month" in said and "Rise" not in said and "rose" not in said


def test_a_month_that_is_still_going_on_is_left_out(books, monkeypatch):
    monkeypatch.setattr("fupan.investigation.confirm.local_now", lambda _: pd.Timestamp("2026-03-10").to_pydatetime())
    report = books.retro("starts", "--period", "2026-02..2026-03")
    assert (report["partial"], report.metric["current"], report.metric["baseline"]) == (True, 800, 500)
    assert books.retro("starts", "--period", "2026-03", status=1)["status"] == "blocked"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("quarters --period 2026-03", "whole quarters, such as 2026-01-01..2026-03-31"),
        ("weeks --period 2026-03-02..2026-03-11", "whole weeks, such as 2026-03-02..2026-03-15"),
        ("weeks --period 2026-03-02..2026-03-29 --baseline 2026-01", "whole weeks"),
        ("mixed --period 2026-03", "days is kept by day"),
        ("finer --period 2026-03", "date_trunc('month'"),
    ],
)
def test_what_would_share_out_a_row_is_refused(books, arguments, message):
    assert message in books.json("retro", *arguments.split(), status=2)["error"]


def test_a_step_is_told_from_the_dates():
    steps = {"BME": "month", "BMS": "month", "QS": "quarter", "YE": "year", "W": "week", "B": None, "SME": None}
    assert {step: step_of(dates(step)) for step in steps} == steps
    assert step_of([day.replace(day=15) for day in dates("MS")]) == "month"
    assert first_period(dict.fromkeys(dates("QE"), 5))[1::2] == ["2026-01-01..2026-03-31", "2025-10-01..2025-12-31"]

"""Tables with one row a week, month, quarter or year."""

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
  days: {source: days.parquet, time: day}
metrics:
  ends: {table: ends, sql: sum(cost)}
  peak: {table: ends, sql: max(cost)}
  starts: {table: starts, sql: sum(cost)}
  quarters: {table: quarters, sql: sum(cost)}
  years: {table: years, sql: sum(cost)}
  weeks: {table: weeks, sql: sum(cost)}
  days: {table: days, sql: sum(cost)}
  mixed: {sql: starts / days}
  apart: {sql: starts - ends}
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
    total, peak = books.retro("ends", "peak", "--period", "2026-02")["metrics"]
    assert (total["current"], total["baseline"], peak["current"], peak["baseline"]) == (800, 500, 400, 100)


def test_quarters_and_years_are_not_scaled_by_days(books):
    quarters, years = books.retro("quarters", "years", "--period", "2025-01..2025-12")["metrics"]
    assert (quarters["baseline"], quarters["causes"], years["baseline"], years["causes"]) == (2000, [], 500, [])


def test_a_week_has_a_cause(books):
    [cause] = books.retro("weeks", "--period", "2026-02-02..2026-02-08").metric["causes"]
    assert (cause["segment"], cause["contribution"]) == ({"unit": ["a"]}, 300)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("quarters --period 2026-03", "whole quarters, such as 2026-01-01..2026-03-31"),
        ("weeks --period 2026-03-02..2026-03-11", "whole weeks, such as 2026-03-02..2026-03-15"),
        ("weeks --period 2026-03-02..2026-03-29 --baseline 2026-01", "whole weeks"),
        ("mixed --period 2026-03", "days is kept by day"),
        ("apart --period 2026-03", "date_trunc('month'"),
    ],
)
def test_what_would_share_out_a_row_is_refused(books, arguments, message):
    assert message in books.json("retro", *arguments.split(), status=2)["error"]


def test_a_step_is_told_from_the_dates():
    steps = {"BME": "month", "BMS": "month", "QS": "quarter", "YE": "year", "W": "week", "B": None, "SME": None}
    assert {step: step_of(dates(step)) for step in steps} == steps
    assert step_of([day.replace(day=15) for day in dates("MS")]) == "month"
    assert first_period(dict.fromkeys(dates("QE"), 5))[1::2] == ["2026-01-01..2026-03-31", "2025-10-01..2025-12-31"]

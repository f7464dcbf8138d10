"""Watching tables that have no rows on some days: business days, opening hours, weeks and months."""

import numpy as np
import pandas as pd
import pytest

from tests.hours import NOW, incidents, orders, stamp, watch

GMV = "{m: {metric: gmv, by: [city]}}"
FRIDAY, MONDAY = "2026-03-13", -51
"""The second is 09:00 on the Monday after, in hours from NOW."""
DROP, STALE = [("anomaly", {"city": ["A"]}, "open")], [("stale", {}, "open")]


def totals(times, low=()):
    """City A has 40% of its usual fare at the times in `low`."""
    frame = pd.DataFrame({"at": times.repeat(3), "city": list("ABC") * len(times), "line": "x"})
    frame["fare"] = np.random.default_rng(0).normal(1000, 30, len(frame))
    frame.loc[frame["at"].isin(pd.to_datetime(list(low))) & (frame["city"] == "A"), "fare"] *= 0.4
    return frame


def replayed(folder, period):
    return [(each["kind"], each["start"][5:13]) for each in folder.json("inspect", "--replay", period)["incidents"]]


@pytest.mark.parametrize(
    ("last", "low", "expected"), [(FRIDAY, [], []), (FRIDAY, [FRIDAY], DROP), ("2026-03-12", [], STALE)]
)
def test_monday_morning_tells_of_friday(folder, last, low, expected):
    assert incidents(watch(folder, totals(pd.bdate_range("2026-01-05", last), low), GMV), MONDAY) == expected


@pytest.mark.parametrize(
    ("copies", "low", "outcome"), [(0, [], "healthy"), (0, [FRIDAY], "business"), (1, [], "fault")]
)
def test_a_diagnosis_on_monday_morning_is_about_friday(folder, copies, low, outcome):
    """The table also lacks the columns of two other metrics, which must not keep its rows from being checked."""
    frame = totals(pd.bdate_range("2026-01-05", FRIDAY), low)
    watch(folder, pd.concat([frame, *[frame[frame["at"] == FRIDAY]] * copies]), GMV)
    found = folder.json("diagnose", "what happened to gmv?", "--at", stamp(MONDAY))
    assert (found["outcome"], "Fri 13 Mar" in str(found)) == (outcome, True)


def test_an_accepted_drop_is_back_only_when_it_ends(folder):
    watch(folder, totals(pd.bdate_range("2026-01-05", FRIDAY), pd.bdate_range("2026-03-05", "2026-03-10")), GMV)
    assert "ordinary range since Wed 11 Mar" in folder.run("inspect", "--replay", "2026-03-02..2026-03-13").out


def test_a_closed_holiday_is_not_late_data_and_breaks_no_limit(folder):
    days = pd.bdate_range("2025-12-01", FRIDAY).difference(pd.date_range("2026-02-16", "2026-02-23"))
    watch(folder, totals(days), "{m: {metric: gmv}, rule: {metric: gmv, below: 9}}", more="holidays: CN\n")
    assert replayed(folder, "2026-02-16..2026-02-27") == []


def test_hourly_totals_of_opening_hours_are_not_taken_for_chance_events(folder):
    hours = pd.date_range("2026-02-09", NOW, freq="h")
    frame = totals(hours[(hours.hour >= 9) & (hours.hour < 17) & (hours.day_of_week < 5)], [f"{FRIDAY} 10:00"])
    watch(folder, frame, "{m: {metric: gmv, by: [city]}, rule: {metric: gmv, below: 9}}")
    assert replayed(folder, "2026-03-13..2026-03-16") == [("anomaly", "03-13T10")]


def test_a_fault_does_not_pass_because_the_weekend_is_quiet(folder):
    frame = orders({(hour, "A"): 0 for hour in range(-119, 0)}, cities="AB", usual=30, days=28)
    watch(folder, frame[frame["at"].dt.hour.between(9, 16) & (frame["at"].dt.day_of_week < 5)])
    assert [incidents(folder, hour) for hour in (-116, -60, MONDAY + 2)] == [DROP] * 3


def test_a_week_is_judged_and_due_when_it_has_ended(folder):
    watch(folder, totals(pd.date_range("2025-11-03", "2026-03-09", freq="W-MON"), ["2026-03-09"]), GMV)
    assert [incidents(folder, MONDAY + 24 * days) for days in (-1, 0, 6, 7)] == [[], DROP, DROP, STALE + DROP]
    [message] = folder.json("inspect", "--replay", "2026-03-09..2026-03-16")["messages"]
    assert message["at"].startswith("2026-03-16T00:00")


def test_a_month_takes_a_fixed_rule_and_is_due_when_it_has_ended(folder):
    frame = totals(pd.date_range("2025-01-01", "2026-02-01", freq="MS"), ["2026-02-01"])
    watch(folder, frame, "{m: {metric: gmv, below: 2700}}", "grain: month")
    breach = [("anomaly", {}, "open")]
    assert [incidents(folder, 24 * days) for days in (-20, 0, 14)] == [[], breach, STALE + breach]


def test_days_that_are_cut_in_another_zone_stay_days_when_the_clocks_change(folder):
    frame = totals(pd.date_range("2026-01-05", "2026-03-17", tz="America/New_York"))
    assert replayed(watch(folder, frame, GMV), "2026-03-06..2026-03-16") == []

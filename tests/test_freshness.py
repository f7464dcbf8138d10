"""Data comes first: late or lost rows are one incident, and never a drop."""

import numpy as np
import pandas as pd
import pytest

from tests.hours import events, hour, incidents, inspect, orders, stamp, watch

STALE = [("stale", {}, "open")]
MONITORS = "{m: {metric: orders, by: [city]}, money: {metric: gmv}}"


@pytest.mark.parametrize("table", ["", "loaded_through: '2026-03-18 09:00'", "loaded_through: max(at)", "delay: 30m"])
def test_18_late_data_is_one_notice(folder, table):
    watch(folder, orders(cities="AB", usual=25, until=-3), MONITORS, table)
    result = inspect(folder)
    [incident] = result["incidents"]
    assert (incident["kind"], incident["start"], events(result)) == ("stale", stamp(-3), ["opened"])
    assert events(inspect(folder, 1)) == []
    watch(folder, orders(cities="AB", usual=25, until=2), MONITORS, table.replace("09:00", "14:00"))
    assert incidents(folder, 2) == [("stale", {}, "recovered")]


@pytest.mark.parametrize("table", ["", "loaded_through: '2026-03-18 12:00'"])
def test_18_loaded_with_no_rows_for_a_city_is_a_drop(folder, table):
    watch(folder, orders({(-1, "A"): 0}, cities="AB", usual=50), MONITORS, table)
    assert incidents(folder) == [("anomaly", {"city": ["A"]}, "open")]


def test_no_rows_at_all_behind_a_watermark_are_a_drop(folder):
    watch(folder, orders(until=-1), MONITORS, "loaded_through: '2026-03-18 12:00'")
    assert incidents(folder) == [("anomaly", {}, "open")]


def test_an_hour_that_is_partly_in_waits_and_is_stale_once_an_empty_one_follows(folder):
    frame = orders()
    watch(folder, frame[frame["at"] < hour(-0.75)], MONITORS)
    assert [incidents(folder), incidents(folder, 1)] == [[], STALE]


@pytest.mark.parametrize("unit", ["s", "min"])
def test_rows_stamped_by_their_number_end_early_in_a_drop(folder, unit):
    frame = orders({-1: 40})
    hours = frame["at"].dt.floor("h")
    frame["at"] = hours + pd.to_timedelta(frame.groupby(hours).cumcount() % {"s": 3600, "min": 60}[unit], unit)
    assert incidents(watch(folder, frame, "{m: {metric: orders}}")) == [("anomaly", {}, "open")]


def test_rows_within_the_delay_are_awaited(folder):
    assert incidents(watch(folder, orders(until=-2), MONITORS, "delay: 2h")) == []


def test_a_replay_waits_for_the_delay_as_inspections_do(folder):
    watch(folder, orders({-3: 40}, until=12), "{m: {metric: orders}}", "delay: 30m")
    assert [each["at"] for each in folder.json("inspect", "--replay", "2026-03-18")["messages"]] == [
        stamp(-1),
        stamp(1),
    ]


def test_quiet_nights_and_closed_weekends_are_not_stale(folder):
    frame = orders(days=35, usual=20)
    watch(folder, frame[frame["at"].dt.hour.between(9, 17) & (frame["at"].dt.day_of_week < 5)], MONITORS)
    assert folder.json("inspect", "--replay", "2026-03-12..2026-03-17")["incidents"] == []
    assert incidents(folder, -60) == []


def test_one_missing_row_tells_in_a_table_of_hourly_totals(folder):
    frame = pd.DataFrame({"at": pd.date_range(hour(-240), hour(-2), freq="h"), "city": "A", "line": "x", "fare": 50.0})
    assert incidents(watch(folder, frame, "{m: {metric: gmv}}")) == STALE


def test_a_sparse_table_is_not_stale_by_chance(folder):
    seconds = np.sort(np.random.default_rng(0).integers(-60 * 86400, 0, 60 * 24))
    frame = pd.DataFrame({"at": hour(0) + pd.to_timedelta(seconds, "s"), "city": "A", "line": "x"})
    assert watch(folder, frame).json("inspect", "--replay", "2026-02-20..2026-03-17")["incidents"] == []


def test_a_failed_load_in_missed_hours_is_told_once_and_is_no_drop(folder):
    watch(folder, orders({1: 0, 2: 0}, until=7), MONITORS)
    inspect(folder)
    result = inspect(folder, 6)
    assert [(each["kind"], each["ending"]) for each in result["incidents"]] == [("stale", "gap")]
    assert (events(result), events(inspect(folder, 7))) == (["missed"], [])


def test_a_file_that_is_gone_is_one_incident_and_keeps_the_others_open(folder):
    inspect(watch(folder, orders({(-1, "A"): 40}, cities="AB"), MONITORS))
    (folder.path / "orders.parquet").unlink()
    assert incidents(folder, 1) == [*STALE, ("anomaly", {"city": ["A"]}, "open")]


def test_a_table_that_stopped_long_ago_is_stale(folder):
    [incident] = inspect(watch(folder, orders(days=2)), 24 * 400)["incidents"]
    assert (incident["kind"], incident["start"][:13]) == ("stale", stamp(-1)[:13])


def test_late_rows_revise_the_hours_that_they_belong_to(folder):
    watch(folder, orders({(-1, "A"): 40}, cities="AB"))
    assert events(inspect(folder)) == ["opened"]
    [incident] = inspect(watch(folder, orders(cities="AB", until=1)), 1)["incidents"]
    assert (incident["state"], incident["ending"]) == ("recovered", "revised")


def test_late_rows_can_show_that_an_earlier_hour_was_wrong(folder):
    watch(folder, orders(), "{m: {metric: cancel_rate}}")
    assert incidents(folder) == []
    watch(folder, orders({-1: 200}, {-1: 0.55}, until=1), "{m: {metric: cancel_rate}}")
    assert [each["start"] for each in inspect(folder, 1)["incidents"]] == [stamp(-1)]

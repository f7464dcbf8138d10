from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from fupan.analysis.causes import find_causes, find_effects
from fupan.analysis.trend import judge_trend
from tests.analysis.worlds import (
    World,
    dense_panel,
    flights_week,
    like_weekdays,
    panel_of_rows,
    previous_period,
    read_flights,
)

WORLD = World()
WEEK = WORLD.timeline


def summary(panel, timeline=WEEK, **options):
    return [(cause.segment, cause.kind) for cause in find_causes(panel, timeline, **options).causes]


def scaled(panel, segment, factor, days=range(28, 35), parts=("numerator",)):
    hit = WORLD.inside(segment)[panel.cell] & np.isin(panel.day, days)
    return replace(
        panel, **{part: np.where(hit, np.rint(getattr(panel, part) * factor), getattr(panel, part)) for part in parts}
    )


def before_and_after(before, after, history):
    return np.column_stack([before] * history + [after])


def one_day(history):
    return previous_period() if history == 1 else like_weekdays(history, 1)


@pytest.fixture(scope="module")
def flights():
    return read_flights()


@pytest.mark.parametrize("extra", [(), ("tailnum",), ("has_tailnum",)])
@pytest.mark.parametrize("metric", ["cancel_rate", "cancelled"])
def test_the_storm_is_two_days_everywhere(flights, metric, extra):
    panel, timeline = flights_week(flights, date(2013, 2, 4), metric, ("origin", "carrier", "dest", *extra))
    trend, search = judge_trend(panel.daily(timeline), timeline), find_causes(panel, timeline)
    (cause,) = search.causes
    assert find_effects(panel, timeline) == extra
    assert (trend.verdict, trend.shape, cause.segment, search.effects) == ("moved", "spike", {}, extra)
    for found in trend, cause:
        assert [date.fromordinal(day) for day in timeline.days[[found.first, found.last]]] == [
            date(2013, 2, 8),
            date(2013, 2, 9),
        ]


@pytest.mark.parametrize("extra", [(), ("tailnum",), ("has_tailnum",)])
@pytest.mark.parametrize("metric", ["flights", "late_share"])
def test_the_storm_left_the_timetable_and_the_median_alone(flights, metric, extra):
    panel, timeline = flights_week(flights, date(2013, 2, 4), metric, ("origin", "carrier", "dest", *extra))
    assert judge_trend(panel.daily(timeline), timeline).verdict == "steady"
    assert summary(panel, timeline) == []


@pytest.mark.parametrize("history", [1, 7, 28])
def test_new_and_gone(history):
    panel = dense_panel({"shop": list("ABC")}, before_and_after([50, 0, 20], [50, 30, 0], history))
    assert sorted(summary(panel, one_day(history)), key=str) == [({"shop": ["B"]}, "new"), ({"shop": ["C"]}, "gone")]


@pytest.mark.parametrize("history", [1, 28])
@pytest.mark.parametrize("scale", [1, 100])
def test_both_rates_rise_and_the_total_falls(history, scale):
    wins, tries = before_and_after([8, 0], [2, 2], history), before_and_after([10, 2], [2, 10], history)
    causes = summary(dense_panel({"shop": ["A", "B"]}, wins * scale, tries * scale), one_day(history))
    assert causes
    assert all(segment and kind == "mix" for segment, kind in causes)


@pytest.mark.parametrize("history", [1, 28])
def test_identical_windows(history):
    panel = dense_panel({"shop": list("ABC")}, before_and_after([50, 0.1, -20], [50, 0.1, -20], history))
    assert summary(panel, one_day(history)) == []


@pytest.mark.parametrize("rows", [200, 5000])
@pytest.mark.parametrize("measure", ["count", "amount", "rate"])
def test_random_halves(rows, measure):
    random, timeline = np.random.default_rng(rows), previous_period()
    for _ in range(5):
        frame = pd.DataFrame({"city": random.integers(8, size=rows), "line": random.integers(3, size=rows)})
        parts = {"count": [1.0], "amount": [random.lognormal(3, 0.7, rows)], "rate": [random.random(rows) < 0.2, 1.0]}
        panel = panel_of_rows(frame, ["city", "line"], random.permutation(rows) % 2, *parts[measure])
        assert judge_trend(panel.daily(timeline), timeline).verdict == "steady"
        assert summary(panel, timeline) == []


@pytest.mark.parametrize("history", [1, 28])
def test_a_city_launches(history):
    orders = np.random.default_rng(1).poisson(before_and_after([500, 300, 0], [500, 300, 40], history))
    (cause,) = find_causes(dense_panel({"city": list("XYZ")}, orders, rows=orders), one_day(history)).causes
    assert (cause.segment, cause.kind, cause.tested) == ({"city": ["Z"]}, "new", False)


@pytest.mark.parametrize("history", [1, 28])
def test_offsetting_causes_under_a_steady_total(history):
    panel = dense_panel({"shop": ["A", "B"]}, before_and_after([100, 100], [40, 160], history))
    assert sorted(segment["shop"] for segment, _ in summary(panel, one_day(history))) == [["A"], ["B"]]


@pytest.mark.parametrize(
    "segment",
    [
        {},
        {"city": ["city0"]},
        {"channel": ["app"]},
        {"city": ["city1", "city3"]},
        {"city": ["city2"], "channel": ["web"]},
        {"city": ["city11"], "channel": ["phone"], "line": ["van"]},
    ],
)
@pytest.mark.parametrize("measure", ["count", "rate"])
def test_planted_segment_and_days(segment, measure):
    world = World(measure=measure, volume=10_000)
    (cause,) = find_causes(world.panel(3, segment, -0.6, slice(2, 5)), WEEK).causes
    assert (cause.segment, cause.first, cause.last, cause.tested) == (segment, 30, 32, True)


@pytest.mark.parametrize("cities", [3, 6, 20])
@pytest.mark.parametrize(("usual", "then"), [(25, 75), (200, 59)])
def test_ten_standard_errors_for_one_day(cities, usual, then):
    random, named = np.random.default_rng(cities), []
    for _ in range(20):
        orders = random.poisson(usual * random.lognormal(0, 0.03, 35), (cities, 35))
        orders[0, 31] = then
        causes = summary(dense_panel({"city": range(cities)}, orders, rows=orders))
        named.append(({"city": [0]}, "volume") in causes)
    assert np.mean(named) >= 0.95


def test_an_uneven_change_names_the_parent():
    panel = scaled(WORLD.panel(0), {"city": ["city1"]}, 1.3)
    assert summary(scaled(panel, {"city": ["city1"], "channel": ["web"]}, 1.6)) == [({"city": ["city1"]}, "volume")]


def test_two_cities_of_three_are_not_everywhere():
    world, segment = World(cities=3, measure="rate"), {"city": ["city0", "city1"]}
    assert summary(world.panel(0, segment, 1.0)) == [(segment, "rate")]


@pytest.mark.slow
def test_freak_days_are_seldom_causes():
    world = World(tails=3)
    assert np.mean([any(segment for segment, _ in summary(world.panel(seed))) for seed in range(100)]) <= 0.05


def test_size_is_not_cause():
    orders = np.random.default_rng(0).poisson(np.outer([8000, 1000, 300], [1] * 28 + [1.3] * 7))
    assert summary(dense_panel({"city": list("XYZ")}, orders, rows=orders)) == [({}, "volume")]


def test_a_segment_comes_before_the_broad_change_around_it():
    panel = scaled(WORLD.panel(0, {}, -0.15), {"city": ["city4"]}, 0.3)
    assert summary(panel) == [({"city": ["city4"]}, "volume"), ({}, "volume")]


def test_an_earlier_incident_is_no_cause_and_hides_none():
    panel = scaled(WORLD.panel(0), {"city": ["city1"]}, 0.1, days=range(15, 18))
    assert summary(panel) == []
    assert summary(scaled(panel, {"city": ["city1"]}, 0.75)) == [({"city": ["city1"]}, "volume")]


def test_a_mix_shift_among_noisy_rates():
    random = np.random.default_rng(0)
    app = WORLD.inside({"channel": ["app"]})[:, None]
    orders = random.poisson(np.where(app & (np.arange(35) >= 28), 400, 200))
    panel = dense_panel(WORLD.cells, random.binomial(orders, np.where(app, 0.3, 0.1)), orders)
    assert summary(panel) == [({"channel": ["app"]}, "mix")]


def test_a_region_is_named_rather_than_its_cities():
    north = ["city1", "city2", "city5"]
    panel = WORLD.panel(0, {"city": north}, 0.4)
    cells = panel.cells.assign(region=pd.Categorical(np.where(panel.cells.city.isin(north), "north", "south")))
    assert summary(replace(panel, cells=cells)) == [({"region": ["north"]}, "volume")]


@pytest.mark.parametrize("value", [None, 7, True, date(2026, 1, 1)])
def test_values_keep_their_types(value):
    other = {type(None): "x", int: 8, bool: False, date: date(2026, 1, 2)}[type(value)]
    panel = dense_panel({"actual": [value, other]}, before_and_after([100, 100], [10, 100], 28))
    ((segment, _),) = summary(panel, one_day(28))
    assert segment == {"actual": [value]}
    assert type(segment["actual"][0]) is type(value)


def test_the_other_bucket_is_never_named():
    causes = summary(WORLD.panel(0, {"city": ["city0"]}, 0.8), unnamed={"city": "city0"})
    assert causes
    assert all("city0" not in segment.get("city", []) for segment, _ in causes)


@pytest.mark.parametrize("ratio", [True, False])
def test_a_status_is_an_effect(ratio):
    random = np.random.default_rng(0)
    day, city = random.integers(35, size=50_000), random.integers(5, size=50_000)
    cancelled = random.random(len(day)) < np.where((day >= 28) & (city == 2), 0.3, 0.1)
    frame = pd.DataFrame({"city": city, "status": np.where(cancelled, "cancelled", "done")})
    search = find_causes(panel_of_rows(frame, ["city", "status"], day, cancelled, 1.0 if ratio else None), WEEK)
    assert ([cause.segment for cause in search.causes], search.effects) == ([{"city": [2]}], ("status",))


def test_no_dimensions():
    panel = dense_panel(pd.DataFrame(index=[0]), [[10] * 28 + [20] * 7])
    assert summary(panel) == [({}, "volume")]


def test_negative_values():
    profit = np.random.default_rng(0).normal(np.linspace(-50, 50, 6)[:, None], 10, (6, 35))
    assert summary(dense_panel({"shop": range(6)}, profit)) == []
    profit[1, 28:] -= 80
    assert summary(dense_panel({"shop": range(6)}, profit)) == [({"shop": [1]}, "volume")]


def test_one_store_among_thousands():
    random = np.random.default_rng(0)
    level = np.outer(random.lognormal(0, 1, 5000), np.ones(35))
    level[77, 28:] += 30
    orders = random.poisson(level)
    assert summary(dense_panel({"store": range(5000)}, orders, rows=orders)) == [({"store": [77]}, "volume")]


@pytest.mark.parametrize("mean", [False, True])
def test_one_large_order_is_no_cause_but_dearer_orders_are(mean):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"city": random.integers(30, size=8000), "line": random.integers(4, size=8000)})
    day, fare = random.integers(35, size=8000), random.lognormal(3, 0.8, 8000)

    def causes(fares):
        return summary(panel_of_rows(frame, ["city", "line"], day, fares, 1.0 if mean else None))

    fare[np.argmax(day == 30)] = 2 * fare.max()
    assert causes(fare) == []
    assert [segment for segment, _ in causes(fare * np.where((day >= 28) & (frame.city == 3), 3, 1))] == [{"city": [3]}]


def test_a_smooth_history_does_not_make_every_cell_a_cause():
    random = np.random.default_rng(0)
    values = np.outer(random.uniform(50, 500, 72), np.ones(29))
    values[:, 28] *= random.normal(1, 0.05, 72) * np.where(WORLD.inside({"city": ["city3"]}), 0.4, 1)
    assert summary(dense_panel(WORLD.cells, values), one_day(28)) == [({"city": ["city3"]}, "volume")]


def test_the_same_input_twice():
    panel = WORLD.panel(0, {"city": ["city1"]}, 0.3)
    assert find_causes(panel, WEEK) == find_causes(panel, WEEK)


@pytest.mark.slow
def test_calibration():
    world = World(lingering=0.4, week_noise=0.02, incident=True)
    assert np.mean([bool(summary(world.panel(seed))) for seed in range(100)]) <= 0.05
    segment = {"city": ["city2"]}
    lift = 5 * world.noise_of({})[0] / world.noise_of(segment)[1]
    assert np.mean([summary(world.panel(seed, segment, lift)) == [(segment, "volume")] for seed in range(30)]) >= 0.9


def test_a_stretch_is_found_in_a_long_period():
    timeline = like_weekdays(56, 200)
    amounts = np.random.default_rng(0).normal(1000, 20, (8, 256))
    amounts[3, 56 + 101 : 56 + 150] *= 1.5
    cause = find_causes(dense_panel({"city": range(8)}, amounts), timeline).causes[0]
    assert (cause.segment, cause.first, cause.last) == ({"city": [3]}, 56 + 101, 56 + 149)


THREE_DAYS = World(history=56, closed=(1, 3, 5, 6))


def test_closed_weekdays_do_not_pass_for_days_without_noise():
    timeline = THREE_DAYS.timeline
    noises = [judge_trend(THREE_DAYS.panel(seed).daily(timeline), timeline).noise for seed in range(20)]
    assert 0.9 < np.median(noises) / THREE_DAYS.noise_of({})[0] < 1.5


def test_totals_for_three_days_a_week_are_no_thin_history():
    panel = THREE_DAYS.panel(0, {"city": ["city2"]}, -0.5)
    totals = replace(panel, rows=np.ones(len(panel.rows)))
    assert summary(totals, THREE_DAYS.timeline) == [({"city": ["city2"]}, "volume")]


def test_a_few_weeks_of_a_small_city_are_found_in_a_year():
    world = World(history=84, period=364, volume=50)
    [cause] = find_causes(world.panel(0, {"city": ["city11"]}, 1, slice(120, 169)), world.timeline).causes
    assert (cause.segment, cause.first - 84, cause.last - 84) == ({"city": ["city11"]}, 120, 168)


def test_a_wild_day_is_named_in_a_quarter_that_did_not_move_unless_such_days_are_usual():
    world = World(history=84, period=91)
    panel, timeline = scaled(world.panel(0), {}, 0.3, [100]), world.timeline
    assert judge_trend(panel.daily(timeline), timeline).verdict == "steady"
    assert [(each.segment, each.first, each.last) for each in find_causes(panel, timeline).causes] == [({}, 100, 100)]
    assert summary(scaled(panel, {}, 0.3, [10, 40, 70]), timeline) == []

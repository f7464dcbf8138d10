from dataclasses import replace
from datetime import date
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fupan.analysis.evidence import Weight, group_signals, rate_confidence, weigh_evidence
from fupan.analysis.panel import Timeline

DAYS, FIRST, LAST = 35, 33, 34
WEEKEND = np.arange(DAYS) % 7 >= 5


def timeline(history=28, days=DAYS):
    ordinals = date(2013, 1, 1).toordinal() + np.arange(days)
    return Timeline(ordinals, np.arange(days - 7, days), np.zeros((7, days)), np.arange(history))


def weigh(metric, inside, outside=None, metric_outside=None):
    return weigh_evidence(metric, inside, outside, timeline(), FIRST, LAST, metric_outside)


def pulse(now, earlier=None):
    values = np.zeros(DAYS)
    values[FIRST:] = now
    for day, value in (earlier or {}).items():
        values[day] = value
    return values


def noisy(level, noise, seed=0):
    return np.random.default_rng(seed).normal(level, noise, DAYS)


RAIN = pulse(10, {3: 6, 11: 4, 16: 8, 22: 1})
CALM = noisy(0.1, 0.005)


@pytest.fixture(scope="module")
def year():
    folder = files("fupan.data") / "flights"
    flights, weather = (pd.read_parquet(folder / f"{name}.parquet") for name in ("flights", "weather"))
    days = weather.groupby(weather.observed_at.dt.date)[["precip", "visib", "humid", "wind_speed", "temp"]].mean()
    return days.assign(cancel_rate=flights.dep_time.isna().groupby(flights.scheduled_at.dt.date).mean())


def weigh_blizzard(year, signal):
    days = year[:41]
    return weigh_evidence(days.cancel_rate.to_numpy(), days[signal].to_numpy(), None, timeline(34, 41), 38, 39)


@pytest.mark.parametrize("signal", ["precip", "visib"])
def test_the_weather_supports_the_blizzard(year, signal):
    weight = weigh_blizzard(year, signal)
    assert (weight.stance, weight.precedent) == ("supports", True)
    assert weight.during == pytest.approx(year[signal].iloc[38:40].mean())
    assert weight.usual == pytest.approx(year[signal].iloc[:34].mean())


def test_16_january_had_more_rain_and_few_cancellations(year):
    assert year.index[weigh_blizzard(year, "precip").counter_examples[0]] == date(2013, 1, 16)


def test_an_ordinary_temperature_is_ruled_out(year):
    assert weigh_blizzard(year, "temp").reason == "did_not_move"


@pytest.mark.parametrize("days", [34, 41, 365])
def test_humidity_and_visibility_count_once(year, days):
    groups = group_signals({name: year[name].to_numpy()[:days] for name in ("humid", "temp", "visib")})
    assert groups == [["humid", "visib"], ["temp"]]


def test_rain_with_a_precedent_supports():
    weight = weigh(CALM + 0.01 * RAIN, RAIN, np.zeros(DAYS))
    assert (weight.stance, weight.precedent, weight.elsewhere, weight.counter_examples) == ("supports", True, 0, ())
    assert weight.correlation > 0.5


def test_a_faulty_reading_changes_nothing():
    wind = noisy(10, 1, seed=1) + RAIN
    wind[7] = 1048
    weight = weigh(CALM + 0.01 * RAIN, wind)
    assert (weight.stance, weight.precedent) == ("supports", True)


def test_an_earlier_incident_does_not_hide_the_precedent():
    assert weigh(CALM + 0.01 * RAIN + pulse(0, {8: 0.8}), RAIN).precedent is True


@pytest.mark.parametrize("metric", [CALM, np.full(DAYS, 0.1)])
def test_the_first_rain_ever_supports_without_a_precedent(metric):
    weight = weigh(metric + pulse(0.1), pulse(10), np.zeros(DAYS))
    assert (weight.stance, weight.precedent, weight.correlation) == ("supports", None, None)


@pytest.mark.parametrize(
    "signal", [np.zeros(DAYS), np.full(DAYS, 0.3) + pulse(1e-16), pulse(0.2, {3: 6, 11: 4, 16: 8})]
)
def test_no_rain_or_a_drizzle_is_ruled_out(signal):
    weight = weigh(CALM + pulse(0.1), signal)
    assert (weight.stance, weight.reason) == ("unrelated", "did_not_move")


def test_a_match_that_did_no_harm_before_is_a_coincidence():
    weight = weigh(CALM + pulse(0.1), pulse(30_000, {4: 28_000, 17: 35_000}))
    assert (weight.stance, weight.reason, weight.precedent) == ("unrelated", "never_together", False)
    assert weight.counter_examples == (17, 4)


def test_a_signal_that_hit_calm_places_too_is_a_coincidence():
    metric = CALM + pulse(0.1)
    assert weigh(metric, pulse(10), pulse(9)).reason == "moved_elsewhere"
    assert weigh(metric, pulse(10), pulse(9), noisy(0.1, 0.005, seed=1)).reason == "moved_elsewhere"
    assert weigh(metric, pulse(10), pulse(9), noisy(0.1, 0.005, seed=1) + pulse(0.06)).stance == "supports"


def test_a_large_elsewhere_is_compared_in_proportion():
    metric, drivers = CALM + pulse(0.1), noisy(100, 1, seed=1) - pulse(30)
    assert weigh(metric, drivers, noisy(2000, 5, seed=2) - pulse(60)).stance == "supports"
    assert weigh(metric, drivers, noisy(2000, 5, seed=2) - pulse(600)).reason == "moved_elsewhere"


def test_a_quiet_weekend_is_not_a_move_but_a_quieter_one_is():
    drivers = noisy(100, 2, seed=1) - 30 * WEEKEND
    assert weigh(CALM + pulse(0.1), drivers).reason == "did_not_move"
    weight = weigh(CALM + pulse(0.1), drivers - pulse(15))
    assert weight.stance == "supports"
    assert weight.usual == pytest.approx(drivers[:28][WEEKEND[:28]].mean())


def test_more_drivers_contradict_a_rise_in_cancellations():
    drivers = noisy(100, 5, seed=1)
    assert weigh(0.3 - 0.002 * drivers + pulse(0.1), drivers + pulse(30)).stance == "contradicts"


def test_a_steady_metric_gets_no_support():
    assert weigh(np.full(DAYS, 0.1), RAIN).reason == "metric_steady"


@pytest.mark.parametrize("unknown", [slice(FIRST, None), slice(0, 25)])
def test_missing_data_are_not_read_as_zero(unknown):
    rain = RAIN.copy()
    rain[unknown] = np.nan
    assert weigh(CALM + pulse(0.1), rain).reason == "no_data"


def test_unrelated_signals_seldom_support():
    random = np.random.default_rng(0)
    stances = []
    for _ in range(100):
        metric = random.normal(0.1, 0.005, DAYS) + pulse(0.1)
        drivers = random.normal(100, 3, DAYS) - 30 * WEEKEND
        showers = random.exponential(5, DAYS) * (random.random(DAYS) < 0.25)
        stances += [weigh(metric, signal).stance for signal in (drivers, showers)]
    assert stances.count("supports") <= 0.05 * len(stances)


series = arrays(float, DAYS, elements=st.integers(-50, 50).map(float) | st.just(np.nan))


@pytest.mark.filterwarnings("error")
@settings(max_examples=50, deadline=None, derandomize=True)
@given(series, series, series, st.sampled_from([-4.0, -1.0, 0.5, 1024.0]))
def test_the_stance_ignores_the_units_and_sign_of_the_metric(metric, inside, outside, factor):
    weight, scaled = weigh(metric, inside, outside), weigh(metric * factor, inside * abs(factor), outside * abs(factor))
    assert (weight.reason, weight.counter_examples) == (scaled.reason, scaled.counter_examples)
    assert len(weight.counter_examples) <= 3
    assert all(day < 28 for day in weight.counter_examples)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from("abcde"), series))
def test_each_signal_is_in_one_group(signals):
    assert sorted(name for group in group_signals(signals) for name in group) == sorted(signals)


PROVEN = Weight("supports", "moved_together", 1, 0, None, True, 0.6, ())
NOVEL = replace(PROVEN, precedent=None)
AGAINST = replace(PROVEN, stance="contradicts", reason="moved_opposite", precedent=False)
RULED_OUT = replace(PROVEN, stance="unrelated", reason="moved_elsewhere")


@pytest.mark.parametrize(
    ("strength", "tested", "weights", "confidence"),
    [
        (8, True, [PROVEN, RULED_OUT], "high"),
        (-8, True, [NOVEL, NOVEL], "high"),
        (8, True, [NOVEL], "medium"),
        (8, True, [RULED_OUT], "medium"),
        (8, True, [], "medium"),
        (4, True, [PROVEN], "medium"),
        (8, True, [PROVEN, AGAINST], "medium"),
        (8, True, [AGAINST], "low"),
        (2, True, [PROVEN], "low"),
        (8, False, [PROVEN], "low"),
    ],
)
def test_confidence(strength, tested, weights, confidence):
    assert rate_confidence(strength, tested, weights) == confidence

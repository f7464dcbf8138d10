import numpy as np
import pytest

from fupan.analysis.panel import Daily, Timeline
from fupan.analysis.trend import judge_trend
from tests.analysis.worlds import MONDAY, World, like_weekdays, previous_period

WEEK = like_weekdays(28, 7)


def series(values, denominator=None):
    values = np.asarray(values, dtype=float)
    return Daily(values, denominator, np.ones_like(values) if denominator is None else denominator)


def ordinary(days=35, seed=1):
    week = np.array([100, 102, 103, 105, 120, 80, 65.0])
    return week[np.arange(days) % 7] * np.random.default_rng(seed).normal(1, 0.02, days)


@pytest.mark.parametrize("level", [10, 0.1, -3, 0])
def test_noise_free_data_is_steady_only_if_identical(level):
    values = np.full(35, float(level))
    assert judge_trend(series(values), WEEK).verdict == "steady"
    values[30] += 0.001
    trend = judge_trend(series(values), WEEK)
    assert (trend.verdict, trend.noise, trend.shape, trend.first, trend.last) == ("moved", 0, "spike", 30, 30)


def test_a_constant_rate_is_steady_whatever_the_denominator():
    trials = np.random.default_rng(0).integers(0, 4, 35) * 70.0
    assert judge_trend(series(trials * 0.1, trials), WEEK).verdict == "steady"


def test_a_ratio_pools_its_days_and_skips_those_with_no_denominator():
    random = np.random.default_rng(0)
    trials = np.where(np.arange(35) % 7 == 6, 0, 2000)
    rate = np.where(np.arange(35) < 28, 0.1, 0.13)
    trend = judge_trend(series(random.binomial(trials, rate), trials.astype(float)), WEEK)
    assert trend.verdict == "moved"
    assert trend.noise == pytest.approx(np.sqrt(0.09 / 12000 * 1.25), rel=0.5)
    assert np.isnan(trend.low[34])


def test_a_ratio_with_nothing_in_the_period_is_unclear():
    trials = np.where(np.arange(35) < 28, 100.0, 0)
    assert judge_trend(series(trials / 10, trials), WEEK).verdict == "unclear"


@pytest.mark.parametrize(
    ("lift", "expected"),
    [
        ([0, 0, 0.5, 0.6, 0, 0, 0], ("spike", 30, 31)),
        ([0, 0, 0, -0.3, -0.3, -0.3, -0.3], ("step", 31, 34)),
        ([0.2] * 7, ("step", 28, 34)),
        (np.linspace(0.06, 0.42, 7), ("drift", 28, 34)),
    ],
)
def test_shape_and_days(lift, expected):
    values = ordinary()
    values[28:] *= 1 + np.array(lift)
    trend = judge_trend(series(values), WEEK)
    assert (trend.shape, trend.first, trend.last) == expected


def test_the_margin_is_where_the_verdict_turns():
    values = ordinary()
    values[28:] = WEEK.weights @ values + 0.01
    margin = judge_trend(series(values), WEEK).margin
    for share, verdict in (0.98, "steady"), (1.02, "moved"):
        values[28:] = WEEK.weights @ values + share * margin / 7
        assert judge_trend(series(values), WEEK).verdict == verdict


def test_the_band_holds_ordinary_days_and_is_centred_on_the_baseline():
    values = ordinary(91)
    timeline = like_weekdays(84, 7)
    trend = judge_trend(series(values), timeline)
    assert ((trend.low <= values) & (values <= trend.high)).mean() > 0.9
    assert (trend.low + trend.high)[84:] / 2 == pytest.approx(timeline.weights @ values)


def test_an_earlier_incident_is_listed_and_neither_moves_nor_blinds():
    values = ordinary()
    values[16:18] *= 0.2
    calm = judge_trend(series(values), WEEK)
    assert (calm.verdict, list(calm.unusual)) == ("steady", [16, 17])
    values[28:] *= 0.88
    assert judge_trend(series(values), WEEK).verdict == "moved"


def test_a_move_that_an_incident_in_the_baseline_cancels_is_still_called():
    values = ordinary()
    values[16] += 4 * 0.15 * values[28:].sum()
    values[28:] *= 1.14
    trend = judge_trend(series(values), WEEK)
    assert (trend.verdict, trend.masked, trend.margin, trend.shape) == ("moved", True, None, "step")


def test_an_incident_in_a_baseline_of_one_week_is_a_move():
    values = ordinary()
    values[23:25] *= 3
    last_week = Timeline(WEEK.days, WEEK.period, np.eye(7, 35, 21), WEEK.history)
    assert judge_trend(series(values), last_week).verdict == "moved"


def test_usual_growth_is_no_move():
    values = ordinary(63) * 1.02 ** (np.arange(63) / 7)
    assert judge_trend(series(values), like_weekdays(56, 7)).verdict == "steady"


def test_growth_since_last_year_is_a_move():
    days = np.concatenate([np.arange(7) - 336, np.arange(35)])
    values = ordinary(42) * 1.005 ** (days / 7)
    timeline = Timeline(MONDAY + days, np.arange(35, 42), np.eye(7, 42), np.arange(35))
    assert judge_trend(series(values), timeline).verdict == "moved"


def test_a_quarter_against_four_weeks():
    values, timeline = ordinary(119), like_weekdays(28, 91)
    assert judge_trend(series(values), timeline).verdict == "steady"
    values[60:] *= 1.15
    trend = judge_trend(series(values), timeline)
    assert (trend.verdict, trend.shape, trend.first) == ("moved", "step", 60)


@pytest.mark.parametrize(
    ("before", "after", "verdict"), [(70, 70, "steady"), (70, 80, "unclear"), (100, 1000, "moved"), (-5, 40, "moved")]
)
def test_one_baseline_day(before, after, verdict):
    trend = judge_trend(series([before, after]), previous_period())
    assert (trend.verdict, trend.noise) == (verdict, None)


def test_a_blatant_change_after_one_week():
    values = ordinary(14)
    values[7:] *= 3
    assert judge_trend(series(values), like_weekdays(7, 7)).verdict == "moved"


@pytest.mark.parametrize("world", [World(cities=3, lingering=0.4), World(cities=3, measure="rate", period=3)])
def test_calibration(world):
    def share_moved(trials, lift):
        dailies = (world.panel(seed, lift=lift).daily(world.timeline) for seed in range(trials))
        return np.mean([judge_trend(daily, world.timeline).verdict == "moved" for daily in dailies])

    noise, baseline = world.noise_of({})
    assert share_moved(200, 0) <= 0.05
    assert share_moved(60, -5 * noise / baseline) >= 0.9

from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from fupan.analysis.detect import HISTORY, Judged, Series, judge

DAY, WEEK = 24, 168
MONDAY = np.datetime64("2025-01-06T00")


def series(values, kind="count", grain="hour", volume=None, unusual=None):
    values = np.atleast_2d(np.asarray(values, float))
    clock = MONDAY + np.arange(values.shape[1]) * (1 if grain == "hour" else DAY)
    volume = None if volume is None else np.broadcast_to(np.asarray(volume, float), values.shape)
    return Series(values, clock, grain, kind, volume, unusual)


def flags(values, first=0, family=1, **settings):
    return abs(judge(series(values, **settings), first, family).score) >= 1


def verdicts(past, candidates, **settings):
    """Whether each candidate would be flagged as the next value."""
    return flags([[*past, value] for value in candidates], len(past), **settings)[:, 0].tolist()


def rhythm(days, size=200):
    hours = np.arange(days * DAY)
    return size * (1 - 0.6 * np.cos(2 * np.pi * hours / DAY)) * np.where(hours // DAY % 7 >= 5, 0.5, 1)


def noisy(means, count=20, spread=0.03):
    random = np.random.default_rng(0)
    return random.poisson(means * random.lognormal(0, spread, (count, len(means)))).astype(float)


def nearly_constant(length):
    return np.random.default_rng(0).integers(99, 102, length).astype(float)


@pytest.mark.parametrize("kind", ["count", "sum", "level"])
@pytest.mark.parametrize("family", [1, 10_000])
@pytest.mark.parametrize("past", [np.full(2 * WEEK, 100), nearly_constant(2 * WEEK)], ids=["constant", "nearly"])
def test_a_steady_series(past, family, kind):
    found = verdicts(past, [1000, 160, 60, 40, 101, 99], kind=kind, family=family)
    assert found == [True, True, True, True, False, False]


@pytest.mark.parametrize("kind", ["count", "level"])
def test_an_old_incident_neither_hides_the_next_nor_echoes(kind):
    values = nearly_constant(4 * WEEK)
    values[2 * WEEK - 16 : 2 * WEEK - 10] = 0
    assert verdicts(values[: 2 * WEEK + 9], [60, 100], kind=kind) == [True, False]
    assert np.flatnonzero(flags(values, kind=kind)).tolist() == list(range(2 * WEEK - 16, 2 * WEEK - 10))


def test_a_young_series_and_an_unknown_value_are_not_judged():
    values = np.full((3, 2 * WEEK), 100.0)
    values[0, :-5], values[1, : -4 * DAY], values[2, -1] = np.nan, np.nan, np.nan
    judged = judge(series(values), 2 * WEEK - 2)
    assert np.isnan(judged.score).tolist() == [[True, True], [True, True], [False, True]]
    assert judged.expected[2] == pytest.approx(100)


def test_small_counts():
    assert verdicts(np.full(2 * WEEK, 2), [0, 5]) == [False, False]
    assert verdicts(noisy(np.ones(4 * WEEK), 1)[0], [0, 4, 25]) == [False, False, True]
    assert verdicts(np.zeros(2 * WEEK), [0, 2, 40]) == [False, False, True]
    assert verdicts(noisy(np.full(4 * WEEK, 50), 1)[0], [0], family=10_000) == [True]


def test_a_share_is_judged_by_its_sample_size():
    past = np.random.default_rng(0).binomial(5000, 0.1, 2 * WEEK) / 5000
    now = np.array([[0.16, 5000], [0.04, 5000], [0.105, 5000], [0.5, 2], [0.16, 50], [0, 0]])
    values, volume = (
        np.column_stack([np.tile(a, (6, 1)), b]) for a, b in zip((past, past * 0 + 5000), now.T, strict=True)
    )
    score = judge(series(values, "share", volume=volume), 2 * WEEK).score[:, 0]
    assert score[0] > 1 and score[1] < -1 and (abs(score[2:5]) < 1).all() and np.isnan(score[5])


def test_a_sum_knows_orders_from_rows_that_come_by_the_clock():
    random = np.random.default_rng(0)
    orders = random.poisson(0.05, (20, 5 * WEEK))
    assert not flags(random.gamma(3 * orders, 10), 4 * WEEK, kind="sum", volume=orders).any()
    assert verdicts(nearly_constant(2 * WEEK) * 30, [1800, 3030], kind="sum", volume=1) == [True, False]


@pytest.mark.parametrize("weeks", [2, 8])
def test_a_weekend_is_expected_and_a_weekday_like_it_is_not(weeks):
    means = rhythm(7 * weeks + 7, 1000)
    means[weeks * WEEK + 2 * DAY + 12] /= 2
    found = flags(noisy(means), weeks * WEEK)
    assert found[:, 2 * DAY + 12].all()
    assert found.sum() <= len(found) + 3


@pytest.mark.parametrize("born", [0, 3 * DAY + 12, 6 * DAY])
def test_the_first_weekends_of_a_young_series_are_quiet(born):
    values = noisy(rhythm(28, 1000))
    values[:, :born] = np.nan
    assert flags(values).any(1).sum() <= 2


@pytest.mark.parametrize("factor", [0, 0.4, 2.5])
@pytest.mark.parametrize("days", [14, 36])
def test_a_lasting_shift_is_flagged_for_a_day_and_then_is_normal(factor, days):
    means, start = rhythm(days + 16, 1000), days * DAY + 10
    means[start:] *= factor
    judged = judge(series(noisy(means)), start)
    found = abs(judged.score) >= 1
    assert found[:, 0].all() and found[:, :36].mean() > 0.99 and (found[:, :36] | found[:, 1:37]).all()
    assert found[:, 3 * DAY :].any(1).sum() <= 3
    assert judged.adapted[:, 3 * DAY : 4 * DAY].mean() > 0.95
    assert not judged.adapted[:, :DAY].any()


@pytest.mark.parametrize("hours", [6, 30, 60, 120])
def test_the_return_after_an_incident_is_quiet(hours):
    means, start = rhythm(50, 1000), 4 * WEEK + 10
    means[start : start + hours] *= 0.3
    assert flags(noisy(means), start + hours).any(1).sum() <= 3


def test_a_new_nightly_job_becomes_normal():
    means = np.full(6 * WEEK, 100)
    means[4 * WEEK + 3 :: DAY] = 400
    nights = flags(noisy(means), 4 * WEEK)[:, 3::DAY]
    assert nights[:, :2].all() and nights[:, 2:].mean() < 0.02


@pytest.mark.parametrize("growth", [-0.01, 0.005, 0.02])
def test_steady_growth_is_quiet(growth):
    means = rhythm(63, 20_000) * np.exp(growth * np.arange(9 * WEEK) / DAY)
    assert flags(noisy(means, spread=0.02), 8 * WEEK).sum() <= 2


@pytest.mark.parametrize("centre", [0, -500, 1e12])
def test_negative_and_huge_values(centre):
    size = 1e9 if centre > 0 else 1
    values = centre + size * (rhythm(21) - 170 + np.random.default_rng(0).normal(0, 5, 3 * WEEK))
    values[[-100, -50]] += size * np.array([-120, 120])
    assert np.flatnonzero(flags(values, 2 * WEEK, kind="level")).tolist() == [WEEK - 100, WEEK - 50]


@pytest.mark.parametrize(("day", "factor", "wild"), [(2, 0.2, 0), (2, 2.5, 0), (5, 2, 0), (2, 0, 1), (2, 20, 1)])
def test_on_an_unusual_day_only_the_wild_is_flagged(day, factor, wild):
    means = rhythm(38, 500)
    unusual = np.arange(len(means)) // DAY == 28 + day
    found = flags(noisy(np.where(unusual, factor * means, means), 5), 4 * WEEK, unusual=unusual)
    assert (found[:, unusual[4 * WEEK :]] == wild).all()
    assert found[:, ~unusual[4 * WEEK :]].sum() <= 1


def test_a_rate_that_explodes_on_a_holiday():
    unusual = np.arange(2 * WEEK + 1) == 2 * WEEK
    past = np.random.default_rng(0).binomial(2000, 0.05, 2 * WEEK) / 2000
    assert verdicts(past, [0.1, 0.6], kind="share", volume=2000, unusual=unusual) == [False, True]


def test_days_with_a_week_of_holiday():
    means = np.where(np.arange(112) % 7 >= 5, 3000.0, 5000)
    unusual = (np.arange(112) >= 84) & (np.arange(112) < 92)
    means[unusual] *= 0.3
    means[100] *= 0.6
    found = flags(noisy(means), 21, grain="day", unusual=unusual)
    assert found[:, 100 - 21].all()
    assert found.sum() <= len(found) + 1


@pytest.mark.parametrize("day", ["2013-03-10", "2013-11-03"])
def test_a_change_of_clocks_is_no_anomaly(day):
    middle = pd.Timestamp(day, tz="America/New_York")
    clock = pd.date_range(middle - pd.Timedelta("21D"), middle + pd.Timedelta("9D"), freq="h").tz_localize(None)
    values = np.stack([np.ones(len(clock)), np.where((clock.hour >= 9) & (clock.hour < 17), 1000.0, 50)])
    score = judge(Series(values, clock.to_numpy(), "hour", "count"), 2 * WEEK).score
    assert (abs(score) < 0.1).all()


@pytest.mark.parametrize(("kind", "grain"), [("count", "hour"), ("share", "hour"), ("sum", "hour"), ("level", "day")])
def test_a_judgement_depends_on_its_own_history_alone(kind, grain):
    random = np.random.default_rng(0)
    length = HISTORY[grain] + 130
    volume = random.poisson(random.lognormal(3, 2, (6, 1)), (6, length)).astype(float)
    values = random.binomial(volume.astype(int), 0.2) * np.where(np.arange(length) > length - 60, 3.0, 1)
    values = np.minimum(values / np.maximum(volume, 1), 1) if kind == "share" else values
    values[random.random(values.shape) < 0.05] = np.nan
    whole = series(values, kind, grain, volume, random.random(length) < 0.03)
    replay = judge(whole, HISTORY[grain])

    for at in random.integers(HISTORY[grain], length, 6):
        kept = slice(at - HISTORY[grain], at + 1)
        cut = {name: getattr(whole, name)[..., kept] for name in ("clock", "unusual")}
        live = judge(replace(whole, values=values[2:, kept], volume=volume[2:, kept], **cut), HISTORY[grain])
        for field in fields(Judged):
            then = getattr(replay, field.name)[2:, at - HISTORY[grain]]
            np.testing.assert_allclose(getattr(live, field.name)[:, 0], then, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", ["count", "sum", "share", "level"])
def test_the_band_and_the_score_agree_on_odd_series(kind):
    random = np.random.default_rng(1)
    shape = 60, 17 * DAY
    values = random.lognormal(random.normal(0, 3, (60, 1)), random.uniform(0, 2, (60, 1)), shape)
    values *= random.random(shape) < random.choice([0, 0.01, 0.3, 1], (60, 1))
    values[:10] *= random.choice([-1, 1], (10, shape[1]))
    values[10:20, : 12 * DAY : 2] = np.nan
    values = {"count": abs(values).round(), "share": np.clip(values, 0, 1)}.get(kind, values)
    unusual = random.random(shape) < 0.1
    judged = judge(series(values, kind, volume=random.integers(1, 200, shape), unusual=unusual), 2 * WEEK)
    now = values[:, 2 * WEEK :]
    assert (np.isfinite(judged.score) == np.isfinite(now)).all()
    assert ((judged.low <= judged.expected) & (judged.expected <= judged.high)).all()
    assert ((abs(judged.score) >= 1) == ((now < judged.low * (1 - 1e-6)) | (now > judged.high * (1 + 1e-6)))).all()


def test_a_large_family_is_quiet_and_still_sees_a_fall():
    random = np.random.default_rng(0)
    means = rhythm(58, 150) * random.lognormal(0, 0.03, (400, 58)).repeat(DAY, 1)
    means[200:] *= np.exp(0.04 * random.standard_t(4, means[200:].shape))
    means[::10, -12:-9] *= 0.4
    found = flags(random.poisson(means), 8 * WEEK, 10_000)
    assert found[:200:10, -12].all() and found[::10, -10].all()
    assert np.delete(found, np.s_[::10], 0).sum() == 0

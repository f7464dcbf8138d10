from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize

from fupan import estimate_effect
from fupan.analysis.effect import Gap
from fupan.analysis.effect.sdid import blend
from fupan.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

DAYS = pd.date_range("2026-01-05", periods=70)
START = DAYS[56]
WEEK = np.tile([1.0, 1.0, 1.05, 1.05, 1.2, 0.8, 0.6], 10)


def market(cities=16, noise=0.02, seed=0):
    """Cities 0, 1, ... of different sizes, with a weekly rhythm, shared swings and noise of their own."""
    random = np.random.default_rng(seed)
    shared = WEEK * np.exp(random.normal(0, 0.05, len(DAYS)))
    values = shared[:, None] * random.lognormal(6, 1, cities) * random.lognormal(0, noise, (len(DAYS), cities))
    return pd.DataFrame(values, index=DAYS)


def long(wide, name="value"):
    return wide.rename_axis(index="time", columns="unit").melt(ignore_index=False, value_name=name).reset_index()


def lifted(wide, lift, treated=(0,)):
    wide = wide.copy()
    wide.loc[START:, list(treated)] *= 1 + lift
    return wide


def estimate(wide, treated=(0,), start=START):
    return estimate_effect(long(wide), treated, start)


def test_a_lift_is_found_and_the_chart_adds_up_to_it():
    wide = lifted(market(), 0.1)
    result = estimate(wide)
    actual, expected = np.array(result.actual), np.array(result.counterfactual)
    assert 0 < result.low < 0.1 < result.high
    assert result.high - result.lift < result.detectable < 0.06
    assert (result.method, result.times, result.gaps) == ("controls", tuple(DAYS), ())
    assert actual == pytest.approx(wide[0].to_numpy())
    assert result.effect == pytest.approx((actual - expected)[56:].mean())
    assert result.lift == pytest.approx(actual[56:].sum() / expected[56:].sum() - 1)
    assert result.fit == pytest.approx(0.02, abs=0.01)
    assert sum(result.controls.values()) == pytest.approx(1)
    assert result == estimate(wide)


def test_case_28_a_shared_rise_is_not_credited_and_noise_leaves_it_inconclusive():
    noise = np.random.default_rng(0).normal(0, 30, (70, 9))
    noise[:56] -= noise[:56].mean(axis=0)
    noise[56:] -= noise[56:].mean(axis=0)
    wide = pd.DataFrame(100 + noise, index=DAYS)
    wide.loc[START:] += [30] + [20] * 8
    result = estimate(wide)
    assert result.effect == pytest.approx(10, abs=6)
    assert result.low < 0 < result.high
    assert not result.conclusive


def test_case_29_gaps_are_listed_with_their_rule():
    wide = lifted(market(cities=3, noise=0), 0.1)
    holes = [(0, DAYS[60]), (1, DAYS[10]), (2, DAYS[62])]
    for city, day in holes:
        wide.loc[day, city] = np.nan
    result = estimate_effect(long(wide).dropna(), [0], START)
    assert result.gaps == tuple(map(Gap, *zip(*holes, strict=True), ["left_out", "other_controls", "other_controls"]))
    assert result.lift == pytest.approx(0.1, abs=1e-3)
    assert np.isnan([result.actual[60], result.counterfactual[60]]).all()


def test_a_control_that_stops_reporting_is_dropped():
    wide = market()
    wide.loc[DAYS[58] :, 3] = np.nan
    result = estimate(wide)
    assert 3 not in result.controls
    assert {gap.rule for gap in result.gaps} == {"control_dropped"}


def test_a_blanked_weekend_stays_out_of_the_effect():
    wide = lifted(market() * np.r_[100, 0.01, np.ones(14)], 0.1, treated=[0, 1, 2])
    whole = estimate(wide, [0, 1, 2])
    wide.loc[DAYS[61:63], [0, 5]] = np.nan
    result = estimate(wide, [0, 1, 2])
    assert result.lift == pytest.approx(whole.lift, abs=0.005)
    assert result.low < 0.1 < result.high
    assert result.actual[61] == pytest.approx(wide.loc[DAYS[61], [1, 2]].sum())
    assert result.effect == pytest.approx((np.array(result.actual) - result.counterfactual)[56:].sum() / (3 * 14 - 2))


@pytest.mark.parametrize(("days", "city"), [(slice(54, 56), 0), (slice(54, 56), None), (slice(61, 63), None)])
def test_a_short_local_shock_moves_nothing(days, city):
    wide = lifted(market(cities=8), 0.1)
    calm = estimate(wide)
    city = next(iter(calm.controls)) if city is None else city
    wide.loc[DAYS[days], city] *= 0.3
    result = estimate(wide)
    assert result.lift == pytest.approx(calm.lift, abs=0.01)
    assert result.low > 0
    assert set(result.shocks) == {(city, day) for day in DAYS[days]}


def test_a_shock_shared_with_similar_controls_is_not_credited():
    wide = market()
    wide.loc[:, :3] = wide.loc[:, :3].mul(np.random.default_rng(1).lognormal(0, 0.05, 70), axis=0)
    wide.loc[DAYS[61:63], :3] *= 2
    assert abs(estimate(wide).lift) < 0.03


def test_a_large_lift_that_fades_is_still_found():
    wide = market()
    wide.loc[DAYS[56:59], 0] *= 2
    assert estimate(wide).low > 0


def test_a_ratio_pools_by_denominator_and_a_shift_of_volume_is_no_effect():
    orders = market()
    orders.loc[START:, 1] *= 5
    rates = market(seed=1, noise=0.01).pipe(lambda wide: wide / wide.mean()) * np.r_[0.05, 0.2, np.full(14, 0.1)]
    cancelled = lifted(rates, -0.1, treated=[0, 1]) * orders
    orders.loc[DAYS[3], 4] = cancelled.loc[DAYS[3], 4] = 0
    frame = long(cancelled, "cancelled").merge(long(orders, "orders"))
    result = estimate_effect(frame, [0, 1], START, value=("cancelled", "orders"))
    pooled = cancelled.loc[START:, :1].sum().sum() / orders.loc[START:, :1].sum().sum()
    assert result.lift == pytest.approx(-0.1, abs=0.01)
    assert result.effect / result.lift + result.effect == pytest.approx(pooled)
    assert result.actual == pytest.approx((cancelled[[0, 1]].sum(axis=1) / orders[[0, 1]].sum(axis=1)).tolist())
    assert result.gaps == (Gap(4, DAYS[3], "other_controls"),)


@pytest.mark.parametrize("cities", [1, 2])
def test_too_few_controls_fall_back_on_history(cities):
    result = estimate(lifted(market(cities), 0.4))
    assert result.method == "history"
    assert 0 < result.low < 0.4 < result.high


@pytest.mark.parametrize(("cities", "treated"), [(1, 1), (3, 1), (9, 1), (12, 3)])
def test_intervals_are_honest(cities, treated):
    results = [estimate(market(cities, seed=seed), range(treated)) for seed in range(50)]
    assert sum(result.conclusive for result in results) <= 6


def test_hundreds_of_controls():
    result = estimate(lifted(market(cities=600), 0.05))
    assert 0 < result.low < 0.05 < result.high


@pytest.mark.parametrize("cities", [1, 2, 3, 12])
@pytest.mark.parametrize("lift", [0, 0.1])
def test_noise_free_values_give_the_exact_lift(cities, lift):
    result = estimate(lifted(pd.DataFrame(np.outer(WEEK, np.arange(1, cities + 1) / 3), index=DAYS), lift))
    assert (result.low, result.lift, result.high) == pytest.approx((lift, lift, lift), abs=1e-9)
    assert result.conclusive == bool(lift)


def test_a_counterfactual_of_zero_has_an_effect_but_no_lift():
    wide = pd.DataFrame(0.0, index=DAYS, columns=range(4))
    wide.loc[START:, 0] = 5
    result = estimate(wide)
    assert result.effect == 5
    assert np.isnan(result.lift)
    assert not result.conclusive


def test_negative_values_are_compared_by_difference():
    wide = pd.DataFrame(np.random.default_rng(0).normal(0, 0.1, (70, 8)) + np.arange(-4, 4), index=DAYS)
    wide.loc[START:] += [3] + [2] * 7
    result = estimate(wide)
    assert (result.effect, result.lift) == pytest.approx((1, 0.5), abs=0.1)


@pytest.mark.parametrize(
    ("times", "start"),
    [
        (range(1950, 2020), 2006),
        (range(1950, 2020), "2006"),
        (DAYS, "2026-03-02"),
        (DAYS, date(2026, 3, 2)),
        (DAYS.date, "2026-03-02"),
        (DAYS.strftime("%Y-%m-%d"), START),
        (DAYS.tz_localize("America/New_York"), "2026-03-02"),
        (pd.period_range("2020-01", periods=70, freq="M"), "2024-09"),
        (pd.date_range("2026-01-01", periods=70, freq="h"), "2026-01-03 08:00"),
    ],
)
def test_kinds_of_time(times, start):
    result = estimate(lifted(market(cities=4, noise=0), 0.1).set_axis(times), start=start)
    assert result.lift == pytest.approx(0.1)
    assert result.times == tuple(times)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: {"frame": frame.rename(columns={"value": "values"})}, 'Did you mean "values"'),
        (lambda frame: {"frame": frame[:0]}, "no rows"),
        (lambda frame: {"frame": frame.to_dict()}, "must be a pandas DataFrame"),
        (lambda frame: {"frame": pd.DataFrame({"unit": range(4000), "time": range(4000), "value": 1})}, "the limit"),
        (lambda frame: {"frame": pd.concat([frame, frame[:1]])}, "several rows"),
        (lambda frame: {"frame": frame.assign(value="many")}, '"many", which is not a finite number'),
        (lambda frame: {"frame": frame.assign(value=np.inf)}, "not a finite number"),
        (lambda frame: {"frame": frame.assign(time="soon")}, "numbers, dates or timestamps"),
        (lambda frame: {"frame": frame.assign(time=frame.time.shift())}, "needs a time"),
        (lambda frame: {"frame": frame.assign(size=-1), "value": ("value", "size")}, "negative"),
        (lambda frame: {"frame": frame[(frame.unit > 0) | (frame.time >= START)]}, "0 values before"),
        (lambda frame: {"frame": frame[(frame.unit > 0) | (frame.time < START)]}, "from the start on"),
        (lambda frame: {"treated": []}, "No unit is treated"),
        (lambda frame: {"treated": ["Paris"]}, "'Paris' is not in the frame"),
        (lambda frame: {"start": "2027-01-01"}, "after the last time"),
        (lambda frame: {"start": DAYS[1]}, "precede the start"),
        (lambda frame: {"start": "spring"}, "not a time"),
        (lambda frame: {"start": 56}, "not a time"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    frame = long(market(cities=3))
    with pytest.raises(InputError, match=message):
        estimate_effect(**{"frame": frame, "treated": [0], "start": START} | change(frame))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(-0.5, 2), st.floats(1e-6, 1e6))
def test_the_counterfactual_ignores_the_lift_the_units_and_the_order_of_rows(seed, lift, scale):
    wide = market(cities=6, seed=seed)
    frame = long(lifted(wide, lift) * scale).sample(frac=1, random_state=seed)
    changed, plain = estimate_effect(frame, [0], START), estimate(wide)
    assert 1 + changed.lift == pytest.approx((1 + plain.lift) * (1 + lift), rel=1e-3)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    arrays(float, st.tuples(st.integers(4, 30), st.integers(1, 9)), elements=st.sampled_from([0, 1, 2, 50, np.nan])),
    st.integers(1, 2),
    st.integers(1, 8),
)
def test_any_panel_gives_an_ordered_interval_or_a_reason(values, treated, after):
    wide = pd.DataFrame(values, index=DAYS[: len(values)])
    try:
        result = estimate(wide, range(treated), DAYS[max(3, len(values) - after)])
    except InputError:
        return
    assert np.isfinite(result.effect)
    assert result.low <= result.high
    assert len(result.gaps) == np.isnan(values).sum()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_weights_match_a_general_solver(seed):
    random = np.random.default_rng(seed)
    misses, ridge = random.normal(0.3, 1, (8, 6)), random.uniform(0.1, 2, 6)
    reference = minimize(
        lambda weights: ((misses @ weights) ** 2).sum() + ridge @ weights**2,
        np.full(6, 1 / 6),
        bounds=[(0, 1)] * 6,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    assert blend(misses, ridge) == pytest.approx(reference.x, abs=1e-5)


def test_an_old_incident_in_one_of_few_controls_leaves_a_useful_interval():
    wide = lifted(market(cities=6), 0.5)
    wide.iloc[30:44, 3] *= 0.3
    result = estimate(wide)
    assert 0 < result.low < 0.5 < result.high < 1

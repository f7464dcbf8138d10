import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan import estimate_effect
from fupan.analysis.evidence import weigh_evidence
from fupan.analysis.panel import Timeline
from fupan.errors import InputError
from fupan.onboarding.freight import DEMO, MATCH, RAINY_WEEKEND, SUBSIDY, Plant, Scenario, Truth, simulate, true_effect

SEED = 0
WET, WEEKEND = ["杭州", "苏州"], pd.date_range("2026-03-07", "2026-03-08")
HOLIDAYS = pd.date_range("2026-01-01", "2026-01-03").union(pd.date_range("2026-02-15", "2026-02-23"))


@pytest.fixture(scope="module")
def demo():
    return simulate(DEMO, SEED)


def annotate(orders):
    return orders.assign(day=orders.created_at.dt.normalize(), cancelled=orders.status == "cancelled")


def test_the_demo_tables(demo):
    orders = demo["orders"]
    assert 280_000 < len(orders) < 320_000
    assert orders.order_id.is_unique
    assert orders.created_at.is_monotonic_increasing
    assert orders.created_at.iloc[[0, -1]].dt.strftime("%F").tolist() == ["2025-12-08", "2026-03-15"]
    assert set(orders.city) == set(demo["cities"].city)
    assert set(orders.status[orders.driver_id.isna()]) == {"cancelled"}
    assert orders.wait_s.isna().equals(orders.driver_id.isna())
    assert orders.groupby("driver_id").city.nunique().max() == 1
    assert [len(demo[name]) for name in ("weather", "supply", "venues")] == [98 * 24 * 20, 98 * 24 * 20, 98 * 20]


def test_the_seed_decides_the_data():
    scenario = Scenario(daily_orders=100)
    one, again, other = (simulate(scenario, seed) for seed in (1, 1, 2))
    assert all(one[name].equals(again[name]) for name in one)
    assert not one["orders"].equals(other["orders"])


def test_the_true_effects():
    subsidy, rain, match = (true_effect(DEMO, plant, SEED) for plant in (SUBSIDY, RAINY_WEEKEND, MATCH))
    assert (subsidy.orders, subsidy.cancel_rate) == pytest.approx((0.12, -0.12), abs=1e-3)
    assert rain.orders == 0
    assert rain.cancel_rate > 1
    assert rain.response_time > 0.5
    assert match == Truth(0, 0, 0, 0)


def test_rain_thins_supply_most_at_the_peak(demo):
    supply = demo["supply"][demo["supply"].city.isin(WET)]
    day, peak = supply.observed_at.dt.normalize(), supply.observed_at.dt.hour.isin([8, 9, 18, 19])
    wet, dry = (supply.drivers[day.isin(days)].groupby(peak).sum() for days in (WEEKEND, WEEKEND + pd.Timedelta("7D")))
    assert (wet / dry)[True] < (wet / dry)[False] < 0.9


@pytest.mark.parametrize(("value", "metric"), [("orders", "orders"), (("cancelled", "orders"), "cancel_rate")])
def test_the_subsidy_can_be_told_from_the_rain(demo, value, metric):
    days = annotate(demo["orders"]).groupby(["city", "day"]).cancelled.agg(orders="size", cancelled="sum").reset_index()
    dry = days[~(days.city.isin(WET) & days.day.isin(WEEKEND))].rename(columns={"city": "unit", "day": "time"})
    result = estimate_effect(dry, SUBSIDY.segment["city"], "2026-03-02", value=value)
    assert result.conclusive
    assert result.low < getattr(true_effect(DEMO, SUBSIDY, SEED), metric) < result.high


@pytest.mark.parametrize("weeks", [4, 12])
@pytest.mark.parametrize(
    ("table", "column", "stance"),
    [("weather", "rain_mm", "supports"), ("supply", "drivers", "supports"), ("venues", "attendance", "unrelated")],
)
def test_the_evidence_points_to_the_rain(demo, table, column, stance, weeks):
    def split(rows, column):
        day = rows.iloc[:, 0].dt.normalize()
        daily = rows.groupby([rows.city.isin(WET), day])[column].mean()
        return daily[True].to_numpy(), daily[False].to_numpy()

    metric, metric_outside = split(annotate(demo["orders"]).drop(columns="order_id"), "cancelled")
    days = pd.date_range("2025-12-08", "2026-03-15")
    history = np.setdiff1d(np.arange(84 - 7 * weeks, 84), days.get_indexer(HOLIDAYS))
    timeline = Timeline(days[0].toordinal() + np.arange(98), np.arange(84, 98), np.zeros((14, 98)), history)
    weight = weigh_evidence(metric, *split(demo[table], column), timeline, *days.get_indexer(WEEKEND), metric_outside)
    assert weight.stance == stance


factors = st.floats(0.6, 1.8)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(factors, factors, factors, factors, st.sampled_from([0, 2]))
def test_the_drawn_orders_bear_out_the_true_effect(volume, cancel_rate, wait, fare, rain):
    plant = Plant({"region": ["华东"]}, volume=volume, cancel_rate=cancel_rate, wait=wait, fare=fare, rain=rain)
    scenario = Scenario((plant,), "2026-03-02..2026-03-08", history_weeks=1, daily_orders=15_000, noise=0)
    tables = simulate(scenario, SEED)
    orders = annotate(tables["orders"]).merge(tables["cities"][["city", "region"]])
    weeks = orders.groupby([orders.region == "华东", orders.day >= "2026-03-02"]).agg(
        orders=("fare", "size"),
        cancel_rate=("cancelled", "mean"),
        response_time=("wait_s", "median"),
        ticket=("fare", "mean"),
    )
    truth = {metric: 1 + lift for metric, lift in vars(true_effect(scenario, plant, SEED)).items()}
    assert (weeks.loc[True, True] / weeks.loc[True, False]).to_dict() == pytest.approx(truth, rel=0.08)
    assert (weeks.loc[False, True] / weeks.loc[False, False]).tolist() == pytest.approx([1] * 4, rel=0.08)


@pytest.mark.parametrize(
    ("plant", "message"),
    [
        (Plant({"cities": ["杭州"]}), 'no dimension "cities"'),
        (Plant({"city": ["巴黎"]}), 'no city "巴黎"'),
        (Plant(days="2026-04-01"), "must lie within"),
        (Plant({"line": ["同城"]}, rain=1), "not by line"),
    ],
)
def test_a_plant_that_would_do_nothing_is_refused(plant, message):
    with pytest.raises(InputError, match=message):
        simulate(Scenario((plant,)), SEED)

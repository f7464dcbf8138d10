"""Whole retrospectives on the simulated freight marketplace, each with a planted answer."""

from dataclasses import dataclass
from importlib.resources import files
from itertools import product

import pandas as pd
import pytest

from fupan.onboarding import freight
from fupan.onboarding.freight import Plant, Scenario, simulate
from tests.analysis.shops import METRICS, PLANTS, draw_shop
from tests.conftest import Report

pytestmark = pytest.mark.slow

WEEK, WEEKEND, MIDWEEK = "2026-03-02..2026-03-08", "2026-03-07..2026-03-08", "2026-03-04"
YAML = (files("fupan.configs") / "freight/fupan.yaml").read_text(encoding="utf-8").replace("holidays: CN", "")
HANGZHOU, TWO_CITIES = {"city": ["杭州"]}, {"city": ["杭州", "苏州"]}


@dataclass
class Case:
    metric: str
    plants: list
    named: int | None = None
    """How many of the plants, from the first, are the answer. By default, all."""
    verdict: str | None = None
    kind: str | None = None
    supports: str | None = None
    limits: str = ""


def rain(segment, days=WEEKEND):
    earlier = {"2026-02-03": 1.5, "2026-02-12": 2, "2026-02-21": 1.5}
    return [Plant(segment, days, rain=4), *(Plant(segment, day, rain=level) for day, level in earlier.items())]


CASES = {
    "nothing: a count": Case("orders", [], verdict="steady"),
    "nothing: a sum": Case("gmv", [], verdict="steady"),
    "nothing: a ratio": Case("cancel_rate", [], verdict="steady"),
    "nothing: a median": Case("response_time", [], verdict="steady"),
    "nothing: a distinct count": Case("drivers", [], verdict="steady"),
    "nothing after an old incident": Case("cancel_rate", [Plant(HANGZHOU, "2026-02-18", cancel_rate=5)], named=0),
    "a decoy alone": Case("cancel_rate", [Plant(HANGZHOU, WEEKEND, attendance=50_000)], named=0, verdict="steady"),
    "growth at ordinary rates": Case("cancel_rate", [Plant(volume=1.5)], named=0, verdict="steady"),
    "everywhere": Case("orders", [Plant(volume=0.7)], verdict="moved"),
    "everywhere for two days": Case("cancel_rate", [Plant(days=WEEKEND, cancel_rate=3)], verdict="moved"),
    "every median": Case("response_time", [Plant(wait=1.4)], verdict="moved"),
    "one city": Case("orders", [Plant(HANGZHOU, volume=0.5)]),
    "one city for one day": Case("orders", [Plant(HANGZHOU, MIDWEEK, volume=0.3)]),
    "a region and not its cities": Case("cancel_rate", [Plant({"region": ["华南"]}, cancel_rate=2)], verdict="moved"),
    "two cities as one cause": Case("cancel_rate", [Plant(TWO_CITIES, WEEKEND, cancel_rate=3)]),
    "a deep cause": Case(
        "cancel_rate", [Plant({"city": ["深圳"], "line": ["同城"], "channel": ["App"]}, cancel_rate=5)]
    ),
    "two causes": Case(
        "gmv", [Plant({"city": ["北京"]}, volume=0.5), Plant({"city": ["深圳"], "line": ["跨城"]}, fare=0.4)]
    ),
    "causes that offset": Case(
        "orders", [Plant({"city": ["上海"]}, volume=0.5), Plant({"city": ["深圳"]}, volume=1.5)], verdict="steady"
    ),
    "a mix shift in a mean": Case("ticket", [Plant({"line": ["跨城"]}, volume=2)], verdict="moved", kind="mix"),
    "a mix shift in a rate": Case("cancel_rate", [Plant({"line": ["跨城"]}, volume=5)], kind="mix"),
    "a median in one region": Case("response_time", [Plant({"region": ["华北"]}, wait=1.8)], verdict="moved"),
    "drivers in one city": Case("drivers", [Plant({"city": ["广州"]}, volume=0.2, supply=0.2)]),
    "a city that stops": Case("orders", [Plant({"city": ["武汉"]}, volume=0)], kind="gone"),
    "despite an old incident": Case(
        "cancel_rate", [Plant(HANGZHOU, WEEKEND, cancel_rate=4), Plant(days="2026-02-10", cancel_rate=4)], named=1
    ),
    "rain, and not the match": Case(
        "response_time",
        [
            *rain(HANGZHOU),
            Plant(HANGZHOU, WEEKEND, attendance=40_000),
            Plant(HANGZHOU, "2026-02-07..2026-02-08", attendance=40_000),
        ],
        named=1,
        supports="rainfall",
    ),
    "in a cube that is too small": Case(
        "cancel_rate", [Plant({"city": ["深圳"], "line": ["同城"]}, cancel_rate=4)], limits="limits: {cells: 4000}"
    ),
}


def atoms(segment, start, end):
    """Segments as sets of single values, so that two cities may be named together or apart."""
    return {(frozenset(zip(segment, values, strict=True)), start, end) for values in product(*segment.values())}


def planted(plant):
    first, _, last = (plant.days or WEEK).partition("..")
    return atoms(plant.segment, first, f"{pd.Timestamp(last or first) + pd.Timedelta(days=1):%Y-%m-%d}")


@pytest.mark.parametrize("name", CASES)
def test_the_planted_answer(folder, name):
    case = CASES[name]
    scenario = Scenario(tuple(case.plants), WEEK, history_weeks=6, daily_orders=4000)
    folder.write(YAML + case.limits, **simulate(scenario, seed=list(CASES).index(name)))
    metric = folder.retro(case.metric, "--period", WEEK).metric
    found = {
        atom for cause in metric["causes"] for atom in atoms(cause["segment"], cause["start"][:10], cause["end"][:10])
    }
    assert found == {atom for plant in case.plants[: case.named] for atom in planted(plant)}
    assert metric["verdict"] == (case.verdict or metric["verdict"])
    for cause in metric["causes"]:
        assert cause["kind"] == (case.kind or cause["kind"])
        supporting = {each["metric"] for each in cause["evidence"] if each["stance"] == "supports"}
        assert "attendance" not in supporting
        assert (case.supports in supporting) if case.supports else not supporting


@pytest.mark.parametrize("layout", METRICS)
def test_workspaces_of_other_shapes(new_folder, layout):
    right = []
    for shop in (draw_shop(0, layout, plant) for plant in PLANTS):
        causes = new_folder().write(shop.yaml, sales=shop.table).retro("kpi", "--period", shop.period).metric["causes"]
        found, truth = (
            {atom for s in each for atom in atoms(s, None, None)}
            for each in ([c["segment"] for c in causes], shop.segments)
        )
        right.append(found == truth)
    assert all(right)


def test_the_demo_separates_the_subsidy_from_the_rain(folder):
    report = Report(folder.json("demo", "freight"))
    metrics = {metric["metric"]: metric for metric in report["metrics"]}
    truth = freight.true_effect(freight.DEMO, freight.SUBSIDY, seed=0)
    for name, metric in metrics.items():
        assert metric["effect"]["low"] <= getattr(truth, name) <= metric["effect"]["high"]
        assert metric["effect"]["conclusive"] == (name in ("orders", "cancel_rate"))
    orders = metrics["orders"]["effect"]
    assert orders["cost_per_extra"] == pytest.approx(80_000 / orders["extra"])

    for name in ("cancel_rate", "response_time"):
        rainy = [cause for cause in metrics[name]["causes"] if cause["contribution"] > 0]
        assert {city for cause in rainy for city in cause["segment"]["city"]} == {"杭州", "苏州"}
        for cause in rainy:
            assert set(cause["segment"]) <= {"city", "peak"}
            stances = {each["metric"]: each["stance"] for each in cause["evidence"]}
            assert (cause["start"][:10], cause["end"][:10]) == ("2026-03-07", "2026-03-09")
            assert (stances["rainfall"], stances["attendance"]) == ("supports", "unrelated")
    assert all(words in report.text() for words in ("模拟数据", "已剔除干扰", "活动效果"))

"""A simulated freight marketplace with planted changes, so that the right answer to a retrospective is known.

The cities are real. Everything else is invented.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from fupan.analysis.panel import Floats, Ints
from fupan.errors import InputError, suggest

CITIES = pd.DataFrame(
    [
        ("上海", "华东", 31.23, 121.47, 10),
        ("杭州", "华东", 30.27, 120.16, 9),
        ("苏州", "华东", 31.30, 120.59, 8),
        ("南京", "华东", 32.06, 118.80, 5),
        ("宁波", "华东", 29.87, 121.54, 4),
        ("深圳", "华南", 22.54, 114.06, 10),
        ("广州", "华南", 23.13, 113.26, 9),
        ("东莞", "华南", 23.02, 113.75, 5),
        ("佛山", "华南", 23.02, 113.12, 5),
        ("南宁", "华南", 22.82, 108.37, 3),
        ("北京", "华北", 39.90, 116.41, 9),
        ("天津", "华北", 39.08, 117.20, 5),
        ("石家庄", "华北", 38.04, 114.51, 3),
        ("太原", "华北", 37.87, 112.55, 2),
        ("武汉", "华中", 30.59, 114.31, 6),
        ("长沙", "华中", 28.23, 112.94, 4),
        ("郑州", "华中", 34.75, 113.63, 5),
        ("成都", "西南", 30.57, 104.07, 7),
        ("重庆", "西南", 29.56, 106.55, 6),
        ("昆明", "西南", 24.88, 102.83, 3),
    ],
    columns=["city", "region", "lat", "lon", "size"],
)
LINES = pd.DataFrame(
    [("同城", 0.62, 0.08, 60, 90), ("跨城", 0.23, 0.16, 150, 420), ("搬家", 0.15, 0.11, 100, 260)],
    columns=["line", "share", "cancel_rate", "wait", "fare"],
)
CHANNELS = pd.DataFrame(
    [("App", 0.55, 1.0), ("小程序", 0.30, 1.25), ("企业", 0.15, 0.55)], columns=["channel", "share", "cancel"]
)
PEAK = np.isin(np.arange(24), (8, 9, 18, 19))
HOURS = np.array([2, 1, 1, 1, 2, 6, 18, 45, 95, 105, 80, 65, 50, 55, 65, 65, 60, 65, 85, 70, 35, 18, 8, 3]) / 1000
WEEKDAYS = np.array([1.04, 1.01, 1.00, 1.02, 1.09, 0.98, 0.86])
WAIT_SPREAD, FARE_SPREAD = 0.6, 0.35
NEVER_ACCEPTED = 0.4
"""The share of cancelled orders that no driver took."""

# Arrays are days by hours by cities by lines by channels, with a length of one where a factor does not vary.
DAY, HOUR, CITY, LINE, CHANNEL = range(5)
DIMENSIONS: dict[str, tuple[int, NDArray[Any]]] = {
    "peak": (HOUR, PEAK),
    "region": (CITY, CITIES["region"].to_numpy()),
    "city": (CITY, CITIES["city"].to_numpy()),
    "line": (LINE, LINES["line"].to_numpy()),
    "channel": (CHANNEL, CHANNELS["channel"].to_numpy()),
}


@dataclass(frozen=True)
class Plant:
    """A change in one segment on some days. The first five figures are factors, and plants that overlap multiply."""

    segment: Mapping[str, Sequence[str | bool]] = field(default_factory=dict)
    """Values of region, city, line, channel or peak. Empty means everywhere."""
    days: str | None = None
    """`A..B` with both days included, or one day. By default, the scenario's period."""
    volume: float = 1.0
    cancel_rate: float = 1.0
    wait: float = 1.0
    fare: float = 1.0
    supply: float = 1.0
    """Shows in the drivers online only, so alone it is a decoy."""
    rain: float = 0.0
    """Millimetres an hour. Rain thins supply and raises waits and cancellations, most of all at the peak."""
    attendance: int = 0
    """A sports event on each of the days, which changes nothing."""


@dataclass(frozen=True)
class Scenario:
    plants: tuple[Plant, ...] = ()
    period: str = "2026-03-02..2026-03-15"
    history_weeks: int = 6
    daily_orders: int = 1500
    noise: float = 1.0
    """Scales the swings of days and cities, the showers and the sports events that nobody planted."""


@dataclass(frozen=True)
class Truth:
    """A plant's expected lifts over its own segment and days, against the same marketplace without it."""

    orders: float
    cancel_rate: float
    response_time: float
    """Of the median wait."""
    ticket: float


@dataclass(frozen=True)
class Market:
    """What is expected in each hour, before single orders are drawn."""

    days: pd.DatetimeIndex
    orders: Floats
    cancel_rate: Floats
    wait: Floats
    fare: Floats
    drivers: Floats
    rain: Floats
    attendance: Floats


WET_CITIES = {"city": ("杭州", "苏州")}
SUBSIDY = Plant({"city": ("杭州", "苏州", "广州", "天津", "武汉", "成都")}, volume=1.12, cancel_rate=0.88, supply=1.08)
RAINY_WEEKEND = Plant(WET_CITIES, "2026-03-07..2026-03-08", rain=3.0)
MATCH = Plant({"city": ("杭州",)}, RAINY_WEEKEND.days, attendance=42_000)
HOLIDAYS = (
    Plant(days="2026-01-01..2026-01-03", volume=0.8, supply=0.8),
    Plant(days="2026-02-15..2026-02-23", volume=0.4, supply=0.3, cancel_rate=1.3, wait=1.4, fare=1.25),
)
EARLIER_RAIN = tuple(
    Plant(WET_CITIES, day, rain=rain)
    for day, rain in {"2025-12-19": 1.2, "2026-01-17": 1.6, "2026-02-05": 1.7, "2026-02-25": 1.3}.items()
)
EARLIER_MATCHES = tuple(replace(MATCH, days=day) for day in ("2025-12-27", "2026-01-24", "2026-02-07", "2026-02-11"))
DEMO = Scenario(
    (SUBSIDY, RAINY_WEEKEND, MATCH, *HOLIDAYS, *EARLIER_RAIN, *EARLIER_MATCHES), history_weeks=12, daily_orders=3250
)


def simulate(scenario: Scenario, seed: int) -> dict[str, pd.DataFrame]:
    """The tables `orders`, `cities`, `weather`, `supply` and `venues`. Times are local and carry no zone."""
    market = build_market(scenario, seed)
    random = np.random.default_rng([seed, 1])
    hours = pd.date_range(market.days[0], periods=24 * len(market.days), freq="h")
    return {
        "orders": draw_orders(market, random),
        "cities": CITIES.drop(columns="size"),
        "weather": tabulate("observed_at", hours, "rain_mm", market.rain.round(2)),
        "supply": tabulate("observed_at", hours, "drivers", random.poisson(market.drivers)),
        "venues": tabulate("day", market.days, "attendance", market.attendance.astype(np.int64)),
    }


def true_effect(scenario: Scenario, plant: Plant, seed: int) -> Truth:
    if plant not in scenario.plants:
        raise InputError("The plant is not one of the scenario's.")
    others = replace(scenario, plants=tuple(other for other in scenario.plants if other != plant))
    actual, without = (build_market(version, seed) for version in (scenario, others))
    chosen = np.broadcast_to(locate(plant, scenario, actual.days), actual.orders.shape)
    return Truth(*(expect_metrics(actual, chosen) / expect_metrics(without, chosen) - 1).tolist())


def expect_metrics(market: Market, chosen: NDArray[np.bool_]) -> Floats:
    orders, cancel_rate, wait, fare = (
        np.broadcast_to(part, chosen.shape)[chosen]
        for part in (market.orders, market.cancel_rate, market.wait, market.fare)
    )
    accepted = orders * (1 - NEVER_ACCEPTED * cancel_rate)
    grid = np.geomspace(wait.min() / 2, wait.max() * 2, 100)
    below = [np.average(ndtr(np.log(limit / wait) / WAIT_SPREAD), weights=accepted) for limit in grid]
    rate, ticket = (np.average(part, weights=orders) for part in (cancel_rate, fare))
    return np.array([orders.sum(), rate, np.interp(0.5, below, grid), ticket])


def build_market(scenario: Scenario, seed: int) -> Market:
    first, last = read_days(scenario.period)
    days = pd.date_range(first - pd.Timedelta(weeks=scenario.history_weeks), last)
    random = np.random.default_rng([seed, 0])
    places = [(plant, locate(plant, scenario, days)) for plant in scenario.plants]

    def factor(name: str, swing: float) -> Floats:
        product = draw_swings(len(days), swing * scenario.noise, random)
        for plant, place in places:
            if (planted := getattr(plant, name)) != 1:
                product = product * np.where(place, planted, 1)
        return product

    rain, attendance = draw_surroundings(len(days), scenario.noise, random)
    for plant, place in places:
        if plant.rain or plant.attendance:
            rain, attendance = rain + plant.rain * place, attendance + plant.attendance * place[:, :1]
    rain = rain * random.gamma(8, 1 / 8, rain.shape)
    strain = rain * along(HOUR, np.where(PEAK, 1.6, 0.7))

    size = scenario.daily_orders * along(CITY, CITIES["size"] / CITIES["size"].sum())
    demand = size * along(DAY, WEEKDAYS[days.day_of_week]) * along(HOUR, HOURS)
    habits = random.lognormal(0, 0.1, (3, 1, 1, len(CITIES), 1, 1))
    cancel_rate = habits[0] * along(LINE, LINES["cancel_rate"]) * along(CHANNEL, CHANNELS["cancel"])
    rush = along(HOUR, np.where(PEAK, 1.2, 0.92))
    return Market(
        days=days,
        orders=demand * along(LINE, LINES["share"]) * along(CHANNEL, CHANNELS["share"]) * factor("volume", 0.025),
        cancel_rate=np.minimum(cancel_rate * rush * (1 + 0.6 * strain) * factor("cancel_rate", 0.04), 1),
        wait=habits[1] * along(LINE, LINES["wait"]) * rush * (1 + 0.25 * strain) * factor("wait", 0.025),
        fare=habits[2] * along(LINE, LINES["fare"]) * factor("fare", 0.01),
        drivers=(6 * demand + size / 20) / (1 + 0.12 * strain) * factor("supply", 0.015),
        rain=rain,
        attendance=attendance,
    )


def draw_swings(days: int, spread: float, random: np.random.Generator) -> Floats:
    """Factors around one: a swing that all cities share and one of each city's own, both lingering for a few days."""
    swings = random.normal(0, spread, (days, 1 + len(CITIES)))
    for day in range(1, days):
        swings[day] += 0.4 * swings[day - 1]
    return np.exp(swings[:, :1] + swings[:, 1:]).reshape(days, 1, len(CITIES), 1, 1)


def draw_surroundings(days: int, noise: float, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Six-hour showers on one day in eight, and a sports event on one day in thirty."""
    shape = (days, 1, len(CITIES), 1, 1)
    since_onset = along(HOUR, np.arange(24)) - random.integers(0, 19, shape)
    showers = random.uniform(0.1, 1.2, shape) * (random.random(shape) < noise / 8)
    crowds = random.uniform(15_000, 45_000, shape).round(-2) * (random.random(shape) < noise / 30)
    return showers * ((since_onset >= 0) & (since_onset < 6)), crowds


def locate(plant: Plant, scenario: Scenario, days: pd.DatetimeIndex) -> NDArray[np.bool_]:
    first, last = read_days(plant.days or scenario.period)
    if not days[0] <= first <= last <= days[-1]:
        raise InputError(f"A plant's days, {plant.days}, must lie within {days[0].date()}..{days[-1].date()}.")
    place = along(DAY, (days >= first) & (days <= last))
    for dimension, values in plant.segment.items():
        if dimension not in DIMENSIONS:
            raise InputError(f'The marketplace has no dimension "{dimension}". {suggest(dimension, DIMENSIONS)}')
        axis, known = DIMENSIONS[dimension]
        for value in values:
            if value not in known.tolist():
                raise InputError(f'There is no {dimension} "{value}". {suggest(str(value), map(str, known))}')
        if (axis > CITY and (plant.rain or plant.attendance or plant.supply != 1)) or (
            axis == HOUR and plant.attendance
        ):
            raise InputError(f"Rain and supply vary by city and hour, and events by city only: not by {dimension}.")
        place = place & along(axis, np.isin(known, values))
    return place


def read_days(text: str) -> tuple[pd.Timestamp, pd.Timestamp]:
    first, _, last = text.partition("..")
    return pd.Timestamp(first), pd.Timestamp(last or first)


def along(axis: int, values: "NDArray[Any] | pd.Series[Any]") -> NDArray[Any]:
    return np.asarray(values).reshape([-1 if other == axis else 1 for other in range(5)])


def draw_orders(market: Market, random: np.random.Generator) -> pd.DataFrame:
    counts = random.poisson(market.orders)
    cells = np.repeat(np.arange(counts.size), counts.ravel())
    seconds = cells // counts[0, 0].size * 3600 + random.integers(0, 3600, len(cells))
    order = np.argsort(seconds, kind="stable")
    where = np.unravel_index(cells[order], counts.shape)
    cancel_rate, wait, fare = (
        np.broadcast_to(part, counts.shape)[where] for part in (market.cancel_rate, market.wait, market.fare)
    )
    fate = random.random(len(cells))
    unaccepted = fate < NEVER_ACCEPTED * cancel_rate
    fleets = np.ceil(market.drivers.mean(axis=(DAY, HOUR)).ravel() * 10).astype(np.int64)
    drivers = fleets.cumsum()[where[CITY]] - random.integers(0, fleets[where[CITY]])
    waits = np.ceil(wait * random.lognormal(0, WAIT_SPREAD, len(cells))).astype(np.int64)
    return pd.DataFrame(
        {
            "order_id": np.arange(1, len(cells) + 1),
            "created_at": market.days[0].as_unit("us").to_datetime64() + seconds[order].astype("timedelta64[s]"),
            "city": name(CITIES["city"], where[CITY]),
            "line": name(LINES["line"], where[LINE]),
            "channel": name(CHANNELS["channel"], where[CHANNEL]),
            "driver_id": pd.arrays.IntegerArray(drivers, unaccepted),
            "status": name(pd.Series(["completed", "cancelled"]), (fate < cancel_rate).astype(np.intp)),
            "wait_s": pd.arrays.IntegerArray(waits, unaccepted.copy()),
            "fare": (fare * random.lognormal(-(FARE_SPREAD**2) / 2, FARE_SPREAD, len(cells))).round(1),
        }
    )


def name(labels: "pd.Series[str]", codes: Ints) -> "pd.Series[str]":
    return labels.take(codes).reset_index(drop=True)


def tabulate(clock: str, times: pd.DatetimeIndex, column: str, values: NDArray[Any]) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([times, CITIES["city"].tolist()], names=[clock, "city"])
    return pd.DataFrame({column: values.ravel()}, index=index).reset_index()

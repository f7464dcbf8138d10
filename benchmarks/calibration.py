"""How often the verdict and the causes are wrong, on simulated marketplaces and on a year of real flights.

Run from the root of the checkout: python -m benchmarks.calibration [--trials N] [--seed N]
"""

import argparse
from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np

from fupan.analysis.causes import find_causes
from fupan.analysis.trend import judge_trend
from tests.analysis.worlds import World, flights_week, read_flights

WORLDS = {
    "counts": World(),
    "1 day": World(period=1),
    "3 days, 8 weeks of history": World(period=3, history=56),
    "14 days": World(period=14),
    "14 days, 12 weeks of history": World(period=14, history=84, lingering=0.3),
    "autocorrelation 0.6": World(lingering=0.6),
    "city-by-week noise 4%": World(week_noise=0.04),
    "heavy tails (t3)": World(tails=3),
    "growth 1% a week": World(growth=0.01, history=56),
    "earlier incident": World(incident=True),
    "cities unlike in noise and growth": World(uneven=0.5, city_growth=0.005),
    "3 cities": World(cities=3, week_noise=0.02),
    "100 cities": World(cities=100, volume=30),
    "counts of 0.5 a cell and day": World(volume=0.5),
    "amounts": World(measure="amount", volume=5),
    "rate": World(measure="rate", volume=50),
    "rate, 3 trials a cell and day": World(measure="rate", volume=3),
    "mean": World(measure="mean", volume=20),
    "closed at weekends": World(closed=(5, 6)),
    "open three days a week, 8 weeks of history": World(closed=(1, 3, 5, 6), history=56),
}
CITY = {"city": ["city2"]}
PLANTED = ({}, CITY, {"city": ["city0"], "channel": ["app"]})
COLUMNS = ("false move", "false segment", "any false cause", "moved", "right segment", "both", "own noise")

Segment = dict[str, list[str]]


def outcome(world: World, seed: int, segment: Segment, lift: float) -> tuple[bool, list[Segment]]:
    # Every other change is a drop, where a drop of that size is possible.
    panel = world.panel(seed, segment, -lift if seed % 2 and lift < 0.9 else lift)
    moved = judge_trend(panel.daily(world.timeline), world.timeline).verdict == "moved"
    return moved, [cause.segment for cause in find_causes(panel, world.timeline).causes]


def score_world(world: World, trials: int, seed: int) -> list[float]:
    """In the order of COLUMNS. A right segment is the planted one and nothing else."""
    seeds = iter(range(seed, seed + 2 * trials))
    quiet = [outcome(world, next(seeds), {}, 0) for _ in range(trials)]
    false = [(moved, any(segments), bool(segments)) for moved, segments in quiet]
    planted = []
    for segment in PLANTED:
        lift = 5 * world.noise_of({})[0] / world.part_of_total(segment)
        for _ in range(trials // 6):
            moved, segments = outcome(world, next(seeds), segment, lift)
            planted.append((moved, segments == [segment], moved and segments == [segment]))
    noise, baseline = world.noise_of(CITY)
    own = [outcome(world, next(seeds), CITY, 5 * noise / baseline)[1] == [CITY] for _ in range(trials // 6)]
    return [*np.mean(false, axis=0), *np.mean(planted, axis=0), float(np.mean(own))]


def score_flights() -> Iterator[tuple[str, int, int, int]]:
    """Weeks judged, called moved, and with a segment named. No holiday is listed, and real events are not removed."""
    flights = read_flights()
    mondays = [date(2013, 2, 4) + timedelta(weeks=week) for week in range(47)]
    for metric in ("cancel_rate", "cancelled", "late_share", "flights"):
        moved = named = 0
        for panel, timeline in (flights_week(flights, monday, metric) for monday in mondays):
            moved += judge_trend(panel.daily(timeline), timeline).verdict == "moved"
            named += any(cause.segment for cause in find_causes(panel, timeline).causes)
        yield metric, len(mondays), moved, named


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300, help="quiet periods for each marketplace")
    parser.add_argument("--seed", type=int, default=200_000)
    options = parser.parse_args()
    print_row("marketplace", *COLUMNS)
    scores = []
    for place, (name, world) in enumerate(WORLDS.items()):
        scores.append(score_world(world, options.trials, options.seed + 2 * options.trials * place))
        print_row(name, *scores[-1])
    print_row("all", *np.mean(scores, axis=0))
    print_row("flights metric", "weeks", "moved", "segment named")
    for row in score_flights():
        print_row(*row)


if __name__ == "__main__":
    main()

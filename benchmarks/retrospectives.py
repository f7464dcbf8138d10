"""Score whole retrospectives: on workspaces of many shapes, and on localize's cases stored as a warehouse.

Run from the root of the checkout: python -m benchmarks.retrospectives [--shops N] [--seed N] [--bench FOLDER]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.calibration import print_row
from benchmarks.localize import dimensions_of, read_cases, run_fupan
from tests.analysis.shops import METRICS, PLANTS, atoms, draw_shop
from tests.conftest import Folder

DAY = pd.Timestamp("2026-03-02")


def retro(yaml: str, table: pd.DataFrame, period: str) -> dict[str, Any]:
    with TemporaryDirectory() as path:
        metric: dict[str, Any] = Folder(Path(path)).write(yaml, sales=table).retro("kpi", "--period", period).metric
    return metric


def score_shops(plant: str, seeds: range) -> list[float]:
    """The shares called moved and given exactly the planted segments."""
    scores = []
    for shop in (draw_shop(seed, layout, plant) for seed in seeds for layout in METRICS):
        metric = retro(shop.yaml, shop.table, shop.period)
        right = atoms(cause["segment"] for cause in metric["causes"]) == atoms(shop.segments)
        scores.append((metric["verdict"] == "moved", right))
    return list(np.mean(scores, axis=0))


def named_in_warehouse(frame: pd.DataFrame) -> list[dict[str, list[Any]]]:
    """The expected values fill each day of the baseline, and the actual ones the period."""
    names, parts = dimensions_of(frame), {"amount": ""} if "actual" in frame else {"amount": "_num", "trials": "_den"}
    days = (
        frame[names].assign(at=DAY - pd.Timedelta(days=age), **{c: frame[side + end] for c, end in parts.items()})
        for age, side in enumerate(["actual"] + 28 * ["expected"])
    )
    sql = " / ".join(f"sum({column})" for column in parts)
    yaml = (
        f"tables:\n  sales: {{source: sales.parquet, time: at, dimensions: {names}}}\n"
        f"metrics:\n  kpi: {{table: sales, sql: {sql}}}\n"
    )
    return [cause["segment"] for cause in retro(yaml, pd.concat(days), str(DAY.date()))["causes"]]


def score_cases(path: Path) -> Iterator[list[int]]:
    """For every third case: twice the hits and the number named or labelled, both ways, and whether they agree."""
    for frame, truth in list(read_cases(path))[::3]:
        answers = named_in_warehouse(frame), [cause.segment for cause in run_fupan(frame)]
        named = [atoms({d: list(map(str, v)) for d, v in s.items()} for s in answer if s) for answer in answers]
        yield [*(n for each in named for n in (2 * len(each & truth), len(each) + len(truth))), named[0] == named[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shops", type=int, default=20, help="for each plant and size; five times as many are quiet")
    parser.add_argument("--seed", type=int, default=10_000, help="an even number")
    parser.add_argument("--bench", type=Path, help="score the folder that holds localize/*.parquet instead")
    options = parser.parse_args()
    if options.bench:
        print_row("set", "cases", "retro F1", "localize F1", "same answer")
        for path in sorted(options.bench.glob("localize/*.parquet")):
            scores = np.array(list(score_cases(path)))
            total = scores.sum(axis=0)
            print_row(path.stem, len(scores), f"{total[0] / total[1]:.2f}", f"{total[2] / total[3]:.2f}", total[4])
        return
    start, stop = options.seed, options.seed + options.shops
    print_row("plant", "moved", "right segments", "right segments, local")
    print_row(PLANTS[0], *score_shops(PLANTS[0], range(start, start + 5 * options.shops // 2)))
    for plant in PLANTS[1:]:
        print_row(plant, *score_shops(plant, range(start, stop, 2)), score_shops(plant, range(start + 1, stop, 2))[1])


if __name__ == "__main__":
    main()

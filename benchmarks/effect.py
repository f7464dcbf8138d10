"""Measure `estimate_effect` on public panels. Usage: python benchmarks/effect.py BENCH_FOLDER [TRIALS]"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fupan.analysis.effect import estimate_effect
from fupan.analysis.effect.sdid import weigh_times, weigh_units

PUBLISHED = -15.60
PANELS = ("flights_by_destination", "geolift_pretest")


@dataclass(frozen=True)
class Design:
    treated: int = 1
    controls: int | None = None
    before: int = 56
    after: int = 14


DESIGNS = {
    "all controls": Design(),
    "8 controls": Design(controls=8),
    "4 controls": Design(controls=4),
    "2 controls": Design(controls=2),
    "no controls": Design(controls=0),
    "6 treated, 14 controls": Design(treated=6, controls=14),
    "the same, 28 days before": Design(treated=6, controls=14, before=28),
    "3 days after": Design(after=3),
}


def reproduce_paper(smoking: pd.DataFrame) -> float:
    """The product's two weight solvers on unindexed values, with the ridges of Arkhangelsky et al. (2021)."""
    wide = smoking.pivot(index="unit", columns="time", values="value")
    california, controls = wide.loc["California"].to_numpy(), wide.drop("California").to_numpy()
    start = int((wide.columns.to_numpy() < 1989).sum())
    before, after = controls[:, :start], controls[:, start:]
    variance = np.diff(before).var(ddof=1)
    units = weigh_units(before, california[:start], np.full(len(controls), after.shape[1] ** 0.5 * variance * start))
    times = weigh_times(before, after.mean(axis=1), np.full(start, 1e-12 * variance * len(controls)))
    misses = california - units @ controls
    return float(misses[start:].mean() - times @ misses[:start])


def run_placebos(panel: pd.DataFrame, design: Design, trials: int) -> dict[str, float]:
    """Call random units treated in a random window: first with no lift, then with 5% added."""
    wide = panel.pivot(index="time", columns="unit", values="value").dropna(axis=1).astype(float)
    random = np.random.default_rng(1)
    days = design.before + design.after
    false = found = 0
    for _ in range(trials):
        first, units = random.integers(len(wide) - days + 1), random.permutation(wide.columns).tolist()
        treated, controls = units[: design.treated], units[design.treated :][: design.controls]
        window = wide.iloc[first : first + days][treated + controls]
        start, lifted = window.index[design.before], window.copy()
        lifted.loc[start:, treated] *= 1.05
        nothing, something = (estimate_effect(lengthen(values), treated, start) for values in (window, lifted))
        false += nothing.conclusive
        found += something.low > 0
    return {"false positives": false / trials, "detects 5%": found / trials}


def lengthen(wide: pd.DataFrame) -> pd.DataFrame:
    return wide.rename_axis(index="time", columns="unit").melt(ignore_index=False).reset_index()


def time_many_controls(controls: int) -> float:
    frame = lengthen(pd.DataFrame(np.random.default_rng(0).poisson(1000, (70, controls + 1))))
    started = time.perf_counter()
    estimate_effect(frame, [0], 56)
    return time.perf_counter() - started


def main(folder: Path, trials: int) -> None:
    smoking = pd.read_csv(folder / "effect/prop99.csv")
    core, whole = reproduce_paper(smoking), estimate_effect(smoking, ["California"], 1989)
    print(f"Proposition 99: published {PUBLISHED:.2f}, core {core:.2f}, estimate_effect {whole.effect:.2f}")
    print(f"1,000 controls: {time_many_controls(1000):.2f} s")
    for name in PANELS:
        panel = pd.read_csv(folder / f"effect/{name}.csv", parse_dates=["time"])
        scores = {label: run_placebos(panel, design, trials) for label, design in DESIGNS.items()}
        print(f"\n{name}, {trials} trials\n{pd.DataFrame(scores).T.round(3)}")
    if abs(core - PUBLISHED) > 0.02:
        raise SystemExit("The core no longer reproduces the published estimate.")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) == 3 else 400)

"""How long a search of 10,000 cases takes, and how often a follow-up gives an action the wrong credit."""

from collections import Counter
from datetime import UTC, date, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import pandas as pd

from fupan.cases import Action, Case, Trouble
from fupan.periods import Period
from fupan.review.outcomes import measure_action
from fupan.review.search import search
from fupan.review.terms import case_terms
from fupan.store.cases import save_case
from fupan.store.database import connect
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace

CASES, WORLDS = 10_000, 20
WEEK = Period.parse("2026-03-02..2026-03-08")
YAML = """
tables:
  days: {source: days.parquet, time: day}
metrics:
  orders: {table: days, sql: "sum(placed)", better: higher}
  cancel_rate: {table: days, sql: "sum(lost) / sum(placed)", better: lower, synonyms: [取消率]}
"""
# The trouble starts with the week under review, and the action is done on 16 March.
ENDS = {"goes on": "2026-12-31", "ends with the action": "2026-03-16", "ends four days before": "2026-03-11"}


def time_search(workspace: Workspace) -> None:
    random = np.random.default_rng(0)
    with connect(workspace) as store, store.begin():
        for number in range(CASES):
            words = [f"w{rank}" for rank in random.zipf(1.3, 30) % 5000]
            text = "".join(
                ["取消率上升，原因是", *map(chr, 0x4E00 + random.zipf(1.3, 40) % 2000), " ", " ".join(words)]
            )
            facts = {"title": "", "scope": {}, "period": WEEK, "approved_by": "", "approved_at": datetime.now(UTC)}
            case = Case(run=str(number), metrics=["cancel_rate"], conclusion=text, **facts)
            save_case(store, case, case_terms(case, workspace.settings))
    for query in ("w400", "cancel rate", "取消率上升的原因 w1 w2 w3"):
        print(f"{query}: {median(repeat(lambda q=query: search(workspace, q), number=1, repeat=9)) * 1000:.0f} ms")


def count_outcomes(workspace: Workspace) -> None:
    days = pd.date_range(end="2026-03-29", periods=112)
    facts = {"run": "", "text": "", "segment": {}, "period": WEEK, "owner": None, "due": WEEK.last}
    for story, end in ENDS.items():
        found: Counter[str] = Counter()
        for seed in range(WORLDS):
            random, bad = np.random.default_rng(seed), (days >= str(WEEK.first)) & (days <= end)
            usual = 500 * np.where(days.day_of_week >= 5, 0.8, 1) * random.lognormal(0, 0.05, len(days))
            placed = random.poisson(usual * np.where(bad, 0.7, 1))
            frame = pd.DataFrame({"day": days, "placed": placed, "lost": random.binomial(placed, 0.1 + 0.1 * bad)})
            frame.to_parquet(workspace.root / "days.parquet")
            with open_warehouse(workspace) as warehouse:
                for metric in workspace.settings.metrics:
                    trouble = Trouble(since=WEEK.first, lasted=True)
                    action = Action(metric=metric, trouble=trouble, done_on=date(2026, 3, 16), **facts)
                    measured = measure_action(warehouse, action, date.today())
                    found[measured.doubt or measured.outcome] += 1
        print(f"the trouble {story}: {dict(found)}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        Path(folder, "fupan.yaml").write_text(YAML, encoding="utf-8")
        count_outcomes(Workspace.open(folder))
        time_search(Workspace.open(folder))

"""A small workspace and a large one, with the same features in use."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
from crowding import crowd
from large import DIMENSIONS, ORDERS
from sqlalchemy import Select, func, select
from timing import until

from fupan import flows
from fupan.review.accounts import add_user
from fupan.store.database import connect
from fupan.store.schema import actions, exchanges, incidents, marks, results
from fupan.workspace import ACCEPTED, FILE, Workspace, serving

WEEK, TODAY = "2026-03-02..2026-03-08", "2026-03-09"
METRICS = ["gmv", "cancel_rate", "response_time"]
PEOPLE, PASSWORD = [f"user{number}" for number in range(20)], "correct horse"
QUESTION = f"cancel rate by channel from {WEEK.replace('..', ' to ')}"
FAULT = {"question": "why did the cancel rate rise yesterday?", "at": "2026-03-08T09:00"}
DIAGNOSE = "diagnose the cancel rate on 2026-03-07"
REPLAY, SEARCH, CONCLUSION = "2026-03-05..2026-03-08", "cancel rate city 7", "It was an ordinary day."
NEVER = "0 0 1 1 *"
"""No scheduled run gets in the way of the timed ones."""
SPRING = {"period": WEEK, "treated": {"city": ["city 3", "city 4"]}, "metrics": ["gmv"], "checkpoints": []}
FIRST_HOUR, BETWEEN_OUTAGES = datetime(2026, 3, 6, 9), 12
# After the first hour, most payments fail for two hours in every twelve.
PAYMENTS = f"""
COPY (
  SELECT paid_at FROM (
    SELECT i, timestamp '2026-01-05' + to_seconds(i * 20) AS paid_at,
      date_diff('hour', timestamp '{FIRST_HOUR}', paid_at) AS hours
    FROM range(63 * 4320) t(i)
  )
  WHERE hash(i) % 10 < if(hours > 0 AND (hours + 2) % {BETWEEN_OUTAGES} < 2, 3, 8)
) TO '{{path}}'
"""


@dataclass(frozen=True)
class Size:
    rows: int
    metrics: int
    runs: int
    """Each approved, with its case and actions."""
    incidents: int
    questions: int
    """Evaluation cases."""
    cells: int
    """Of the frames for `localize`, `detect` and `estimate_effect`."""


SIZES = {
    "small": Size(rows=200_000, metrics=10, runs=10, incidents=10, questions=20, cells=10_000),
    "large": Size(rows=5_000_000, metrics=2_000, runs=10_000, incidents=9_000, questions=200, cells=1_000_000),
}


@dataclass
class World:
    folder: Path
    size: Size
    approved: str = ""
    _hours: Iterator[int] = field(default_factory=lambda: iter(range(60)))

    def hour(self, in_outage: bool = False) -> str:
        """One that has not been inspected. An outage is an incident that no inspection has seen."""
        hours = next(each for each in self._hours if not (in_outage and each % BETWEEN_OUTAGES))
        return (FIRST_HOUR + timedelta(hours=hours, minutes=7)).isoformat()

    def draft(self) -> str:
        return flows.retrospective(["gmv"], "2026-03-07", workspace=self.folder).run

    def answer(self) -> str:
        return self.stored(select(exchanges.c.run).order_by(exchanges.c.at.desc()))[0]

    def action(self) -> str:
        return str(self.stored(select(actions.c.id).where(actions.c.pending).order_by(actions.c.id))[0])

    def incident(self) -> str:
        return self.stored(select(incidents.c.id).order_by(incidents.c.start.desc()))[0]

    def result(self) -> tuple[str, str]:
        return self.stored(select(results.c.run, results.c.id))

    def appointments_kept(self) -> int:
        return self.stored(select(func.count()).where(marks.c.name.startswith("appointment/kept/")))[0]

    def stored(self, wanted: Select) -> tuple:
        """The first row. Where an earlier trial has failed to store one, the trial that needs it fails alone."""
        with connect(Workspace.open(self.folder)) as store:
            return tuple(store.execute(wanted.limit(1)).first() or ["missing"])

    @contextmanager
    def amended(self, **blocks: object) -> Iterator[None]:
        before = (self.folder / FILE).read_text()
        try:
            self._configure(json.dumps(json.loads(before) | blocks, indent=1))
            yield
        finally:
            self._configure(before)

    def redefined(self) -> AbstractContextManager[None]:
        """One metric is written otherwise than in the commit. Its values are the same, so the check passes."""
        metrics = _settings(self.size.metrics)["metrics"]
        return self.amended(
            metrics=metrics | {"response_time": metrics["response_time"] | {"sql": "median(wait_s * 1)"}}
        )

    def _configure(self, text: str) -> None:
        (self.folder / FILE).write_text(text)
        until(lambda: not serving(self.folder) or (self.folder / ACCEPTED).read_text() == text)


def write_world(folder: Path, size: Size) -> World:
    folder.mkdir()
    for name, rows in (("orders", size.rows), ("others", 20_000)):
        with duckdb.connect() as engine:
            engine.execute("SET enable_progress_bar = false")
            engine.execute(ORDERS.format(rows=rows, path=folder / f"{name}.parquet"))
    duckdb.execute(PAYMENTS.format(path=folder / "payments.parquet"))
    (folder / FILE).write_text(json.dumps(_settings(size.metrics), indent=1))
    (folder / "evaluation").mkdir()
    (folder / "evaluation/cases.yaml").write_text(json.dumps({"questions": dict(_questions(size.questions))}, indent=1))
    git = ["git", "-C", folder, "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for command in (["init"], ["add", FILE, "evaluation"], ["commit", "-m", "Start"]):
        subprocess.run([*git, *command], check=True, capture_output=True)

    world = World(folder, size, flows.retrospective(METRICS, WEEK, workspace=folder).run)
    flows.review(world.approved, "bench", approve=True, reason="for the benchmark", workspace=folder)
    crowd(folder, size.runs, size.incidents)
    workspace = Workspace.open(folder)
    for name in PEOPLE:
        add_user(workspace, name, "admin", PASSWORD)
    return world


def _settings(metrics: int) -> dict:
    """Beyond the first six, metrics lie on other tables, 50 to a table, and every third is a ratio."""
    table = {"time": "created_at", "dimensions": DIMENSIONS, "hierarchy": DIMENSIONS[:3]}
    tables = {"orders": table | {"source": "orders.parquet"}}
    tables["payments"] = {"source": "payments.parquet", "time": "paid_at"}
    dictionary = {
        "orders": {"table": "orders", "sql": "count(*)"},
        "gmv": {"table": "orders", "sql": "sum(fare)", "better": "higher"},
        "cancelled": {"table": "orders", "sql": "count(*) filter (status = 'cancelled')"},
        "cancel_rate": {"sql": "cancelled / orders", "unit": "percent", "better": "lower"},
        "response_time": {"table": "orders", "sql": "median(wait_s)", "unit": "s"},
        "paid": {"table": "payments", "sql": "count(*)", "better": "higher"},
    }
    for number in range(metrics - len(dictionary)):
        group, place = divmod(number, 50)
        tables[f"other_{group}"] = table | {"source": "others.parquet"}
        summed = {"table": f"other_{group}", "sql": f"sum(fare) filter (wait_s > {place})"}
        ratio = {"sql": f"measure_{number - 1} / measure_{number - 2}"}
        described = {"synonyms": [f"指标{number}"], "description": f"Measure {number} of business line {group}."}
        dictionary[f"measure_{number}"] = (ratio if place % 3 == 2 else summed) | described
    return {
        "timezone": "Asia/Shanghai",
        "tables": tables,
        "metrics": dictionary,
        "campaigns": {"spring": SPRING},
        "reports": {"weekly": {"metrics": ["gmv"], "cron": NEVER}},
        "monitors": {"cancellations": {"metric": "cancel_rate", "by": ["city"]}, "payments": {"metric": "paid"}},
        "ask": {"score": 0},
        "retention": {"days": 364},
        "serve": {"inspection": NEVER, "digest": NEVER},
        "evaluation": {"target": 0.8},
    }


def _questions(cases: int) -> Iterator[tuple[str, dict]]:
    """Every tenth uses a word that the dictionary lacks, which leaves work for tuning."""
    for number in range(cases):
        day, by = str(date(2026, 3, 8) - timedelta(number % 59)), DIMENSIONS[2 + number % 4]
        metric = "gmv" if number % 2 else "cancel_rate"
        question = f"{'takings' if number % 10 == 9 else metric} by {by} on {day}"
        query = {"metrics": metric, "by": by, "period": day}
        yield f"case_{number}", {"question": question, "today": TODAY, "query": query}

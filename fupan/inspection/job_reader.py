"""Reading many jobs from the Prefect API in few requests.

Replies are read as plain JSON: Prefect's own models take longer to build than the server takes to answer.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from pydantic import TypeAdapter

from fupan.inspection.job_records import KnownJob, LogRecord, Run
from fupan.inspection.jobs import HISTORY

JOBS_AT_ONCE = 250
OPEN_RUNS = 3
Json = dict[str, Any]
_PAGE = TypeAdapter(list[Json])
_OUTCOMES: dict[str, Literal["succeeded", "failed", "cancelled"]] = {
    "COMPLETED": "succeeded",
    "FAILED": "failed",
    "CRASHED": "failed",
    "CANCELLED": "cancelled",
}


class JobReader:
    def __init__(self, post: Callable[[str, Json], object]) -> None:
        """`post` sends a body to a route, and returns the JSON of the reply."""
        self._post = post
        # A server sets its own page size, and refuses a larger one. So none is asked for, and it is learnt.
        self._widest_page = 1

    def jobs(self, wanted_tags: Iterable[str]) -> list[KnownJob]:
        flows = {
            flow["id"]: KnownJob(flow["id"], flow["name"], tags=frozenset(flow["tags"])) for flow in self._all("flows")
        }
        # A flow is seldom tagged itself: its runs are.
        for tag in wanted_tags:
            for flow in self._all("flows", flow_runs={"tags": {"all_": [tag]}, "deployment_id": {"is_null_": True}}):
                if known := flows.get(flow["id"]):
                    flows[known.id] = replace(known, tags=known.tags | {tag})
        deployments = (found for found in self._all("deployments") if found["flow_id"] in flows)
        return [*flows.values(), *(_deployment(found, flows[found["flow_id"]].flow) for found in deployments)]

    def runs(self, jobs: Sequence[KnownJob], at: datetime) -> dict[str, list[Run]]:
        """By job: its latest finished runs, and its oldest that were waiting or running at `at`."""
        by_then = {"before_": at.isoformat()}
        sweeps: list[tuple[Json, int, bool]] = [
            (_states("COMPLETED", "FAILED", "CRASHED") | {"end_time": by_then}, HISTORY, True),
            (_states("SCHEDULED", "PENDING") | {"expected_start_time": by_then}, OPEN_RUNS, False),
            (_states("RUNNING", "CANCELLING"), OPEN_RUNS, False),
            ({"expected_start_time": by_then, "end_time": {"after_": at.isoformat()}}, OPEN_RUNS, False),
        ]
        found: dict[str, dict[str, Run]] = defaultdict(dict)
        for owner in ("deployment_id", "flow_id"):
            ids = [job.id for job in jobs if bool(job.deployment) == (owner == "deployment_id")]
            for start in range(0, len(ids), JOBS_AT_ONCE):
                for sweep in sweeps:
                    for run in self._sweep(owner, ids[start : start + JOBS_AT_ONCE], *sweep):
                        found[run[owner]][run["id"]] = _run(run)
        return {job.id: list(found[job.id].values()) for job in jobs}

    def with_a_run_after(self, at: datetime) -> set[str]:
        later = {"expected_start_time": {"after_": at.isoformat()}}
        return {deployment["id"] for deployment in self._all("deployments", flow_runs=later)}

    def logs(self, run: Run, at: datetime, level: int = logging.INFO) -> list[LogRecord]:
        """One page, newest first."""
        wanted: Json = {"flow_run_id": {"any_": [run.id]}, "level": {"ge_": level}}
        # A run's last words can be stamped after its end.
        if not run.ended or run.ended > at:
            wanted["timestamp"] = {"before_": at.isoformat()}
        page = self._page("logs", logs=wanted, sort="TIMESTAMP_DESC")
        return [LogRecord(record["level"], record["message"]) for record in page]

    def _sweep(self, owner: str, ids: list[str], wanted: Json, depth: int, newest_first: bool) -> Iterator[Json]:
        """Walk through time, and stop asking about each job once it has `depth` runs.

        The API has no "latest of each". This way a job that runs every minute fills one page and then drops out.
        """
        counts: Counter[str] = Counter()
        sort, bound = ("START_TIME_DESC", "before_") if newest_first else ("START_TIME_ASC", "after_")
        cursor: Json = {}
        # The bound includes its own instant, which many runs may share.
        seen_at: dict[str, list[str]] = defaultdict(list)
        while ids := [job for job in ids if counts[job] < depth]:
            owned: Json = {"deployment_id": {"any_": ids} if owner == "deployment_id" else {"is_null_": True}}
            flows = {"id": {"any_": ids}} if owner == "flow_id" else None
            page = self._page("flow_runs", flow_runs=wanted | owned | cursor, flows=flows, sort=sort)
            for run in page:
                moment = run["start_time"] or run["expected_start_time"]
                seen_at[moment].append(run["id"])
                cursor = {"start_time": {bound: moment}, "id": {"not_any_": seen_at[moment]}}
                counts[run[owner]] += 1
                if counts[run[owner]] <= depth:
                    yield run
            if len(page) < self._widest_page:
                return

    def _all(self, kind: str, **filters: Any) -> Iterator[Json]:
        offset = 0
        while True:
            yield from (page := self._page(kind, **filters, sort="ID_DESC", offset=offset))
            if len(page) < self._widest_page:
                return
            offset += len(page)

    def _page(self, kind: str, **body: Any) -> list[Json]:
        page = _PAGE.validate_python(self._post(f"/{kind}/filter", body))
        self._widest_page = max(self._widest_page, len(page))
        return page


def _states(*types: str) -> Json:
    return {"state": {"type": {"any_": types}}}


def _deployment(found: Json, flow: str) -> KnownJob:
    active = [schedule["active"] for schedule in found["schedules"]]
    paused = found["paused"] or (active and not any(active))
    return KnownJob(
        found["id"],
        flow,
        found["name"],
        frozenset(found["tags"]),
        "paused" if paused else "active" if active else None,
        max(datetime.fromisoformat(part["created"]) for part in [found, *found["schedules"]]),
        found["status"] == "READY",
    )


def _run(found: Json) -> Run:
    state = found["state"] or {}
    started, ended, due, rescheduled, changed = (
        text and datetime.fromisoformat(text)
        for text in (
            found["start_time"],
            found["end_time"],
            found["expected_start_time"],
            found["next_scheduled_start_time"],
            state.get("timestamp"),
        )
    )
    # A run that is retried or resumed keeps its first start. What counts is the present attempt.
    if found["state_type"] == "SCHEDULED" and started:
        started, due = None, rescheduled or changed
    elif found["state_type"] == "PENDING" and started:
        started, due = None, changed
    elif not ended and found["total_run_time"]:
        started = changed
    attempts = max(found["run_count"], 1)
    seconds = found["total_run_time"] or ((ended - started).total_seconds() if started and ended else 0)
    return Run(
        id=found["id"],
        outcome=_OUTCOMES.get(found["state_type"]),
        state=found["state_name"],
        due=due or started or datetime.fromisoformat(found["created"]),
        started=started,
        ended=ended,
        seconds=seconds / attempts,
        attempts=attempts,
        message=state.get("message") or "",
        pool=found["work_pool_name"],
    )

"""1,500 jobs with history on a real Prefect server, some faulty, in one inspection.

Usage: python -m benchmarks.jobs [JOBS]
"""

import json
import logging
import os
import random
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.timing import FUPAN, timed
from tests.servers import Prefect, prefect_running

DAYS = 30
FAULTY_ONE_IN = 25
FREQUENT_JOBS, FREQUENT_RUNS = 3, 10_000
FAULTS = ("failed", "late", "stuck", "slow")


def seed(server: Prefect, count: int, now: datetime) -> dict[str, str]:
    """Daily jobs whose lengths vary by 15%, and a few that run every minute. Gives the faults planted."""
    draw, planted = random.Random(0), {}
    names = (f"line-{index // 10}/job-{index}" for index in range(count))
    jobs = {name: server.deployment(name, tags=["etl"]) for name in names}
    for index, (name, job) in enumerate(jobs.items()):
        if index < FREQUENT_JOBS:
            for minute in range(FREQUENT_RUNS):
                server.run(job, now - timedelta(minutes=minute + 1), 0.2)
            continue
        usual, latest = draw.uniform(2, 30), now - timedelta(hours=draw.uniform(4, 24))
        for day in range(1, DAYS):
            server.run(job, latest - timedelta(days=day), usual * draw.lognormvariate(0, 0.15))
        fault = None if index % FAULTY_ONE_IN else planted.setdefault(name, FAULTS[len(planted) % len(FAULTS)])
        match fault:
            case "failed":
                error = f"OperationalError: relation dws.source{index % 3} does not exist"
                server.run(job, latest, 1, "FAILED", f"Flow run encountered an exception: {error}", [(40, error)])
            case "late":
                server.run(job, None, due=latest)
            case "stuck":
                server.run(job, latest, logs=[(20, "merging partitions")])
            case _:
                server.run(job, latest, usual * (5 if fault else draw.lognormvariate(0, 0.15)))
    return planted


class Requests(logging.Handler):
    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += 1


def main(count: int = 1500) -> None:
    with tempfile.TemporaryDirectory() as scratch, prefect_running(folder := Path(scratch)) as server:
        planted = seed(server, count, datetime.now(UTC))
        (folder / "fupan.yaml").write_text("tables: {}\njobs:\n  etl: {tags: etl}\n")
        os.environ.update(server.environment)

        # Prefect reads its settings when it is imported.
        from fupan.tasks.jobs import survey_jobs
        from fupan.workspace import Workspace

        logger = logging.getLogger("httpx")
        logger.addHandler(requests := Requests())
        logger.setLevel(logging.INFO)
        logger.propagate = False
        started = time.perf_counter()
        survey = survey_jobs(Workspace.open(folder), datetime.now(UTC))
        print(f"survey: {len(survey.jobs)} jobs, {time.perf_counter() - started:.1f} s, {requests.count} requests")
        found = {job.job: job.fault for job in survey.jobs if job.fault}
        right = sum(found.get(name) == fault for name, fault in planted.items())
        print(f"faults: {right} of {len(planted)} found, {len(found.keys() - planted)} false")
        print(f"false risks: {sum(bool(job.risks) for job in survey.jobs)}")

        ran = timed(FUPAN, "inspect", "--json", "--workspace", folder)
        kinds = Counter(incident["kind"] for incident in json.loads(ran.output)["incidents"])
        print(f"fupan inspect: {ran.seconds:.1f} s, {ran.gigabytes:.2f} GB, incidents {dict(kinds)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""The retrospective of large.py on a PostgreSQL of its own, against the queries alone of the usual way.

The usual way is one GROUP BY for each combination of up to three dimensions, with the same memory. Seconds of CPU are
those of the client and the server together, and need Linux. Usage: python postgresql.py [MILLION_ROWS]
"""

import json
import os
import sys
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import psycopg
import pyarrow.parquet
from large import DIMENSIONS, ORDERS, PLANTED, YAML
from timing import FUPAN, timed

from fupan.warehouse.remote.postgresql import WORK_MEMORY

sys.path.append(str(Path(__file__).parents[1]))
from tests.engines import Running, postgresql

CITIES = (12, 120, 1200)


def load(server: Running, folder: Path, rows: int, cities: int = 120) -> None:
    folder.mkdir()
    sql = ORDERS.format(rows=rows, path=folder / "orders.parquet").replace("pick(i, 1, 120)", f"pick(i, 1, {cities})")
    duckdb.connect().execute("SET enable_progress_bar = false").execute(sql)
    server.load(folder.name, pyarrow.parquet.read_table(folder / "orders.parquet"))
    yaml = YAML.replace("orders.parquet", f"{{connection: dwh, table: dws.{folder.name}}}")
    (folder / "fupan.yaml").write_text(f"{yaml}connections: {{dwh: '{server.url}'}}\n")


def usual_way(server: Running) -> None:
    with psycopg.connect(server.url, options=f"-c work_mem={WORK_MEMORY}") as session:
        for group in (", ".join(group) for size in (1, 2, 3) for group in combinations(DIMENSIONS, size)):
            session.execute(
                f"""SELECT created_at >= '2026-03-02', {group}, sum(fare),
                    count(*) FILTER (WHERE status = 'cancelled')::float8 / count(*),
                    percentile_cont(0.5) WITHIN GROUP (ORDER BY wait_s)
                FROM dws.orders WHERE created_at >= '2026-02-02' GROUP BY 1, {group}"""
            ).fetchall()


def retrospective(folder: Path) -> None:
    options = ["--json", "--workspace", folder]
    run = timed(FUPAN, "retro", "gmv", "cancel_rate", "response_time", "--period", "2026-03-02..2026-03-08", *options)
    (folder / "result.json").write_text(run.output)


def outcome(folder: Path) -> str:
    queries = json.loads(timed(FUPAN, "log", "--last", "10000", "--json", "--workspace", folder).output)["queries"]
    metrics = json.loads((folder / "result.json").read_text())["metrics"]
    found = sum([cause["segment"] for cause in metric["causes"]] == [PLANTED] for metric in metrics)
    return f"{len(queries)} queries, found the planted cause for {found} of 3"


def measured(server: Running, work: Callable[[], None]) -> tuple[float, float]:
    def processor() -> float:
        assert server.process
        time.sleep(1)  # A session counts once the server has seen it end.
        ticks = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:17]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(os.times()[:4])

    before, started = processor(), time.perf_counter()
    work()
    return time.perf_counter() - started, processor() - before


def main(millions: float) -> None:
    # Sorting by a language's rules would slow the usual way more than fupan.
    with postgresql(locale="--no-locale") as server, TemporaryDirectory() as scratch:
        load(server, folder := Path(scratch, "orders"), int(millions * 1e6))
        theirs = measured(server, lambda: usual_way(server))
        print("usual way: {:.0f} s, {:.0f} s of CPU".format(*theirs), flush=True)
        ours = measured(server, lambda: retrospective(folder))
        print("fupan: {:.0f} s, {:.0f} s of CPU;".format(*ours), outcome(folder))
        print(f"{theirs[0] / ours[0]:.1f} times as fast, {theirs[1] / ours[1]:.1f} by CPU", flush=True)
        for cities in CITIES:
            load(server, folder := Path(scratch, f"cities_{cities}"), int(millions * 3e4), cities)
            retrospective(folder)
            print(f"{cities} cities, {millions * 3e4:,.0f} rows: {outcome(folder)}", flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 10)

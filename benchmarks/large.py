"""A retrospective of a sum, a ratio and a median over a large table, against the queries alone of the usual way.

The usual way is one GROUP BY for each combination of up to three dimensions. Usage: python large.py [MILLION_ROWS...]
"""

import json
import sys
import time
from itertools import combinations
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
from timing import FUPAN, timed

ROUNDS = 3
DIMENSIONS = ["region", "city", "line", "channel", "vehicle", "tier"]
PLANTED = {"city": ["city 7"], "line": ["line 1"]}
YAML = f"""
timezone: Asia/Shanghai
tables:
  orders:
    source: orders.parquet
    time: created_at
    dimensions: [{", ".join(DIMENSIONS)}]
    hierarchy: [region, city, line]
metrics:
  orders: {{table: orders, sql: count(*)}}
  gmv: {{table: orders, sql: sum(fare)}}
  cancelled: {{table: orders, sql: count(*) filter (status = 'cancelled')}}
  cancel_rate: {{sql: cancelled / orders, unit: percent}}
  response_time: {{table: orders, sql: median(wait_s)}}
"""
# Nine weeks of skewed dimensions with noise by day and by city. On two days, one line in one city goes wrong.
ORDERS = """
CREATE MACRO uniform(seed, salt) AS (hash(seed, salt) % 1000000 + 0.5) / 1000000;
CREATE MACRO pick(seed, salt, size) AS floor(size * uniform(seed, salt) ^ 2)::int;
COPY (
  FROM (
    SELECT i, i * 63 // {rows} AS day, pick(i, 1, 120) AS c, pick(i, 2, 8) AS l,
      c = 7 AND l = 1 AND day IN (60, 61) AS wrong
    FROM range({rows}) t(i)
  )
  SELECT
    timestamp '2026-01-05' + to_seconds(i * 63 * 86400 // {rows}) AS created_at,
    'region ' || c % 6 AS region, 'city ' || c AS city, 'line ' || l AS line, 'channel ' || pick(i, 3, 5) AS channel,
    'vehicle ' || pick(i, 4, 12) AS vehicle, 'tier ' || pick(i, 5, 4) AS tier,
    round((40 + 15 * l) * (0.5 + uniform(i, 6)) * if(wrong, 0.4, 1)
      * (0.99 + 0.02 * uniform(day, 7)) * (0.98 + 0.04 * uniform(day * 1000 + c, 8)), 2) AS fare,
    if(uniform(i, 9) < if(wrong, 0.5, 0.08 + 0.004 * l) * (0.97 + 0.06 * uniform(day, 10)), 'cancelled', 'done')
      AS status,
    round(-90 * ln(uniform(i, 11)) * if(wrong, 4, 1) * (0.98 + 0.04 * uniform(day, 12)), 1) AS wait_s
) TO '{path}'
"""


def usual_way(path: Path) -> float:
    started = time.perf_counter()
    with duckdb.connect() as engine:
        engine.execute("SET enable_progress_bar = false")
        for group in (group for size in (1, 2, 3) for group in combinations(DIMENSIONS, size)):
            engine.sql(
                f"""SELECT created_at >= '2026-03-02', {", ".join(group)},
                    sum(fare), count(*) FILTER (status = 'cancelled') / count(*), median(wait_s)
                FROM '{path}' WHERE created_at >= '2026-02-02' GROUP BY ALL"""
            ).to_arrow_table()
    return time.perf_counter() - started


def write_workspace(folder: Path, rows: int) -> None:
    (folder / "fupan.yaml").write_text(YAML)
    duckdb.connect().execute("SET enable_progress_bar = false").execute(
        ORDERS.format(rows=rows, path=folder / "orders.parquet")
    )


def main(sizes: list[float]) -> None:
    print("million rows  fupan s  peak GB  usual way s  times as fast  found the planted cause")
    for millions in sizes:
        with TemporaryDirectory() as scratch:
            write_workspace(folder := Path(scratch), int(millions * 1e6))
            options = ["--period", "2026-03-02..2026-03-08", "--json", "--workspace", folder]
            command = [FUPAN, "retro", "gmv", "cancel_rate", "response_time", *options]
            # Taking turns spreads the machine's moods over both alike.
            rounds = [(timed(*command), usual_way(folder / "orders.parquet")) for _ in range(ROUNDS)]
        ours = sorted((run for run, _ in rounds), key=lambda run: run.seconds)[ROUNDS // 2]
        theirs = median(seconds for _, seconds in rounds)
        found = sum(
            [cause["segment"] for cause in metric["causes"]] == [PLANTED]
            for metric in json.loads(ours.output)["metrics"]
        )
        figures = f"{ours.seconds:8.1f} {ours.gigabytes:8.2f} {theirs:12.1f} {theirs / ours.seconds:14.1f}"
        print(f"{millions:12g} {figures}  {found} of 3")


if __name__ == "__main__":
    main([float(size) for size in sys.argv[1:]] or [5, 50])

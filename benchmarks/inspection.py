"""A whole `fupan inspect` of 10,000 series with eight weeks of history, against Prophet on 200.

Usage: python inspection.py [PYTHON_WITH_PROPHET]
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from timing import FUPAN, timed

SERIES, FOR_PROPHET = 10_000, 200
YAML = """
timezone: Asia/Shanghai
tables:
  sales: {source: sales.parquet, time: hour, dimensions: [store]}
metrics:
  orders: {table: sales, sql: sum(orders), better: higher}
monitors:
  stores: {metric: orders, by: [store]}
"""
# Store 77 falls to a fifth in the last two hours.
SALES = f"""
COPY (
  SELECT hour, 'store ' || n AS store,
    round((50 + n % 200) * (1 + 0.5 * sin(hour(hour) / 24 * 2 * pi()))
      * (1 - 0.2 * (isodow(hour) > 5)::int)
      * exp(0.08 * sqrt(-2 * ln((hash(hour, n, 1) % 999983 + 1) / 999984))
        * cos(2 * pi() * (hash(hour, n, 2) % 9973) / 9973))
      * if(n = 77 AND hour >= '2026-03-18 11:00', 0.2, 1))::int AS orders
  FROM range(timestamp '2026-01-21 12:00', timestamp '2026-03-18 13:00', INTERVAL 1 HOUR) hours(hour),
    range({SERIES}) stores(n)
  ORDER BY hour
) TO '{{path}}'
"""


def main(folder: Path, prophet: str | None) -> None:
    (folder / "fupan.yaml").write_text(YAML)
    duckdb.connect().execute("SET enable_progress_bar = false").execute(SALES.format(path=folder / "sales.parquet"))
    here, logged = ["--json", "--workspace", folder], 0
    print(f"{SERIES:,} series           seconds  peak GB  rows read  incidents")
    for name, at in (("the first run", "2026-03-18T12:07"), ("an hour later", "2026-03-18T13:07")):
        run = timed(FUPAN, "inspect", "--at", at, *here)
        queries = json.loads(timed(FUPAN, "log", "--last", "999", *here).output)["queries"]
        rows, logged = sum(query["row_count"] for query in queries[: len(queries) - logged]), len(queries)
        found = [incident["segment"] for incident in json.loads(run.output)["incidents"]]
        print(f"{name:22} {run.seconds:8.1f} {run.gigabytes:8.2f} {rows:10,}  {found}")
    if prophet:
        script = Path(__file__).with_name("prophet_check.py")
        each = subprocess.run([prophet, script, str(FOR_PROPHET)], capture_output=True, text=True, check=True).stdout
        print(f"Prophet, {FOR_PROPHET} series    {float(each) * FOR_PROPHET:8.1f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), next(iter(sys.argv[1:]), None))

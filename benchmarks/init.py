"""`fupan init` on a large CSV file, against DuckDB's own read of it. Usage: python init.py [GIGABYTES [ROUNDS]]"""

import json
import resource
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
from timing import FUPAN, timed

ROUNDS = 3
ROW_BYTES = 95
ORDERS = """
COPY (
  SELECT
    10000000 + i AS order_id, timestamp '2026-01-05' + to_seconds(i * 63 * 86400 // {rows}) AS created_at,
    hash(i, 1) % 2000000 AS user_id, 'region ' || hash(i, 2) % 120 % 6 AS region, 'city ' || hash(i, 2) % 120 AS city,
    'line ' || hash(i, 3) % 8 AS line, 'channel ' || hash(i, 4) % 5 AS channel,
    if(hash(i, 5) % 10 = 0, 'cancelled', 'completed') AS status, (hash(i, 6) % 50000 / 100)::decimal(8, 2) AS fare,
    1 + hash(i, 7) % 4 AS quantity, hash(i, 8) % 900 AS wait_s, (hash(i, 9) % 41 / 10 + 1)::decimal(2, 1) AS rating
  FROM range({rows}) t(i)
) TO '{file}'
"""
READ = "import duckdb, sys; duckdb.execute('CREATE TABLE orders AS FROM read_csv(?)', sys.argv[1:])"


def measured(*command):
    """Seconds, CPU seconds and gigabytes, and the output."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = timed(*command)
    return (run.seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, run.gigabytes), run.output


def main(gigabytes=1.0, rounds=ROUNDS):
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "orders.csv")
        duckdb.execute(ORDERS.format(rows=int(gigabytes * 1e9 / ROW_BYTES), file=file))
        reads, inits = [], []
        for turn in range(int(rounds)):
            reads.append(measured(sys.executable, "-c", READ, file)[0])
            figures, output = measured(FUPAN, "init", file, "--workspace", Path(scratch, str(turn)), "--json")
            inits.append(figures)
        print(f"{file.stat().st_size / 1e9:.2f} GB; drafted {', '.join(json.loads(output)['metrics'])}\n")
    read, init = ([median(each) for each in zip(*runs, strict=True)] for runs in (reads, inits))
    print("| | seconds | CPU seconds | peak memory, GB |\n|---|--:|--:|--:|")
    ratio = [ours / theirs for ours, theirs in zip(init, read, strict=True)]
    for name, figures in {"DuckDB's read": read, "`fupan init`": init, "ratio": ratio}.items():
        print(f"| {name} | {' | '.join(f'{each:.1f}' for each in figures)} |")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))

"""One staged fault against a real model: a failed job, behind a late table, behind a drop in orders.

Usage: python diagnosis.py BASE_URL NAME [CALLS]. A key, if one is needed, is read from LLM_KEY.
The job's state says only that it failed. Why is in its log, which only a model's own look can find.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import numpy as np
import pandas as pd
from timing import FUPAN, timed

NOW = pd.Timestamp("2026-03-18 12:00")
QUESTION = "Why did orders drop this morning?"
REPLIES = {
    "/jobs/load_orders": {"state": "FAILED", "at": "2026-03-18T08:05:00+00:00"},
    "/jobs/load_orders/log": [
        {"line": "08:05:01 INFO reading 1200 rows from the export"},
        {"line": "08:05:03 ERROR OSError: No space left on device: /data/orders"},
    ],
}
SPECIALIST = """
remit: The loader, whose jobs fill the tables. Whether one failed, and what its log says.
service: loader
operations:
  - {id: state, description: A job's latest run., parameters: {job: {}}, get: "/jobs/{job}"}
  - {id: log, description: A job's log., parameters: {job: {}}, get: "/jobs/{job}/log"}
checks:
  - takes: job
    findings:
      - kind: failed
        read: {operation: state, name: run, given: {job: clue}, where: run.state == 'FAILED'}
        statement: "Job {{ clue }} failed at {{ run.at | time }}."
        at: run.at
"""


class Loader(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200 if self.path in REPLIES else 404)
        self.end_headers()
        self.wfile.write(json.dumps(REPLIES.get(self.path)).encode())

    def log_message(self, *arguments: object) -> None:
        pass


def stage(folder: Path, port: int, model: dict[str, object] | None) -> None:
    random, days = np.random.default_rng(0), 29
    seconds = np.sort(random.uniform(4 * 3600, days * 86400, days * 24 * 200))
    orders = {"at": NOW - pd.to_timedelta(seconds.round(), "s"), "city": random.choice(list("ABC"), len(seconds))}
    pd.DataFrame(orders).rename_axis("id").reset_index().to_parquet(folder / "orders.parquet")
    (home := folder / "specialists/loader").mkdir(parents=True, exist_ok=True)
    (home / "specialist.yaml").write_text(SPECIALIST, encoding="utf-8")
    settings = {
        "tables": {"orders": {"source": "orders.parquet", "time": "at", "key": "id", "dimensions": ["city"]}},
        "metrics": {"orders": {"table": "orders", "sql": "count(*)"}},
        "jobs": {"load_orders": {}},
        "chains": {"main": {"steps": ["load_orders", "table:orders", "metric:orders"]}},
        "services": {"loader": f"http://127.0.0.1:{port}"},
        "diagnosis": {"steps": 3, "seconds": 7200},
    }
    (folder / "fupan.yaml").write_text(json.dumps(settings | ({"model": model} if model else {})), encoding="utf-8")


def main(folder: Path, url: str, name: str, calls: str = "10") -> None:
    # Small local models are slow, and this is no test of patience.
    model: dict[str, object] = {"base_url": url, "name": name, "seconds": 900, "reply_tokens": 300, "attempts": 2}
    model |= {"budget": {"seconds": 7200, "calls": int(calls)}}
    model |= {"api_key": "${LLM_KEY}"} if "LLM_KEY" in os.environ else {}
    here, runs = ["--json", "--workspace", folder], []
    with ThreadingHTTPServer(("127.0.0.1", 0), Loader) as loader:
        Thread(target=loader.serve_forever, daemon=True).start()
        for each in (None, model):
            stage(folder, loader.server_port, each)
            runs.append(json.loads(timed(FUPAN, "diagnose", QUESTION, "--at", NOW.isoformat(), *here).output))
    for who, found in zip(("rules", name), runs, strict=True):
        blamed = found["root_cause"] and found["root_cause"]["subject"]
        print(f"\n{who}: right cause: {blamed == {'kind': 'job', 'name': 'load_orders'}}; {found['seconds']:.1f} s")
        print(
            f"  tool calls: {found['calls']}; refused: {found['refused']}; calls to the model: {found['model_calls']}"
        )
        print(f"  found the full disk: {'space' in str(found['evidence']).lower()}; worded by: {found['worded_by']}")
        print(f"  {found['summary']}")
    for span in json.loads(timed(FUPAN, "trace", runs[-1]["run"], *here).output)["spans"]:
        if span["kind"] == "call":
            print(f"  {span['name']:12} {span['attempt']} {span['error'] or 'accepted'}\n    {span['reply']!r}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])

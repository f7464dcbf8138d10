"""Questions that need a model: right, wrong and refused for a bare prompt, for fupan, and for fupan with voting.

Usage: python spider.py DATA BASE_URL NAME [--cache FILE]. A key, if one is needed, is read from LLM_KEY.
"""

import argparse
import hashlib
import json
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from typing import Any

import httpx2
import sqlglot
from spider_data import Database, Question, Rows, create_statements, is_right, load, run_sqlite, sample, write_workspace

from fupan.ask.generated.briefing import Briefing
from fupan.ask.generated.candidates import Found
from fupan.ask.generated.repairs import Repairs
from fupan.ask.routing import answer
from fupan.llm.door import Rejected
from fupan.llm.tracing import traced
from fupan.replies import Asked
from fupan.warehouse.door import open_warehouse
from fupan.warehouse.guard import Unsafe
from fupan.workspace import Workspace

ARMS = ("gold", "bare", "fupan", "voting")
REPLY_TOKENS = 300
PATIENCE = 7200
"""Small local models are slow, and this is no test of patience."""
TODAY = date(2026, 1, 1)
BARE = (
    "You answer questions about a SQLite database by writing one SQL query. Reply with the query and nothing else. "
    "If the database does not hold what the question asks for, reply with only the words: cannot answer\n\n"
)

Outcome = tuple[Rows | None, str, str]
"""The rows unless there is no answer, the route or the reason, and the SQL or the refusal."""


class Relay(ThreadingHTTPServer):
    """Stands before the endpoint, and answers from its file a request that it has passed on before."""

    def __init__(self, url: str, file: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Relaying)
        self.upstream, self.file, self.lock = f"{url.rstrip('/')}/chat/completions", file, Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        file.touch()
        self.known: dict[str, str] = dict(map(json.loads, file.read_text(encoding="utf-8").splitlines()))
        Thread(target=self.serve_forever, daemon=True).start()

    def reply(self, request: dict[str, Any]) -> tuple[int, str]:
        key = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        if key not in self.known:
            headers = {"Authorization": f"Bearer {os.environ['LLM_KEY']}"} if "LLM_KEY" in os.environ else {}
            response = httpx2.post(self.upstream, json=request, headers=headers, timeout=PATIENCE)
            if not response.is_success:
                return response.status_code, response.text
            with self.lock, self.file.open("a", encoding="utf-8") as file:
                self.known[key] = response.text
                print(json.dumps([key, response.text]), file=file)
        return 200, self.known[key]


class _Relaying(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        status, text = self.server.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments: Any) -> None:
        pass


def ask_bare(relay: Relay, name: str, database: Database, question: Question) -> Outcome:
    system = {"role": "system", "content": BARE + create_statements(database)}
    request = {"model": name, "messages": [system, {"role": "user", "content": question.text}]}
    status, body = relay.reply(request | {"temperature": 0, "max_tokens": REPLY_TOKENS})
    if status != 200:
        raise SystemExit(f"the endpoint answered with status {status}: {body[:300]}")
    text = json.loads(body)["choices"][0]["message"]["content"] or ""
    if not (found := re.search(r"\b(?:with\s+\w+\s+as\s*\(|select\b).*?(?=;|```|\Z)", text, re.I | re.S)):
        return None, "declined", text
    try:
        return run_sqlite(database, found[0]), "sql", found[0]
    except sqlite3.Error:
        # Nobody is misled by a query that fails, so it counts as a refusal.
        return None, "failed", found[0]


def ask_fupan(folder: Path, question: Question) -> Outcome:
    with traced("ask"), open_warehouse(Workspace.open(folder)) as warehouse:
        reply = answer(warehouse, Asked(question=question.text, today=TODAY, language="en"))
    if reply.lack in ("service", "score", "model"):
        raise SystemExit(reply.sentence)
    if not reply.sql:
        return None, reply.lack or reply.tier, " ".join([reply.sentence, *reply.notes[:1]])
    return [tuple(row.values()) for row in reply.rows], reply.tier, reply.written or reply.sql


def ask_gold(folder: Path, question: Question) -> Outcome:
    """No model: the gold query as a first try, to count the right queries that the guard and the checks send back."""
    assert question.gold
    # SQLite reads a name that it does not know as a text.
    sql = sqlglot.transpile(question.gold.replace('"', "'"), "sqlite", "duckdb")[0]
    with open_warehouse(Workspace.open(folder)) as warehouse:
        briefing = Briefing(warehouse, Asked(question=question.text, today=TODAY, language="en"), [])
        try:
            outcome = Repairs(briefing, typed=False).take(sql, None)
        except Rejected as problem:
            return None, "guard or engine" if isinstance(problem.__context__, Unsafe) else "checks", f"{problem} {sql}"
    assert isinstance(outcome, Found)
    return [tuple(row.values()) for row in outcome.rows], "sql", sql


def prepare(arm: str, relay: Relay, name: str, database: Database, folder: Path) -> Callable[[Question], Outcome]:
    if arm == "bare":
        return partial(ask_bare, relay, name, database)
    model = {"base_url": relay.url, "name": name, "seconds": PATIENCE, "reply_tokens": REPLY_TOKENS}
    model |= {"prompt_tokens": 7000, "budget": {"seconds": 10 * PATIENCE}}
    ask = {"score": 0} | ({"voting": {"seconds": PATIENCE}} if arm == "voting" else {})
    write_workspace(database, folder, model=model, ask=ask, limits={"rows": 100_000})
    return partial(ask_gold if arm == "gold" else ask_fupan, folder)


def main(options: argparse.Namespace, scratch: Path) -> None:
    relay = Relay(options.url, options.cache or scratch / "replies.jsonl")
    tally: dict[tuple[str, str], Counter[tuple[str, str]]] = {}

    def run(arm: str, questions: list[Question]) -> list[tuple[Question, str, str]]:
        database, marked = load(options.data, questions[0], scratch), []
        ask = prepare(arm, relay, options.name, database, scratch / arm / questions[0].db)
        for question in questions:
            rows, how, said = ask(question)
            right = rows is not None and question.gold and is_right(database, question.gold, rows)
            marked.append((question, verdict := "refused" if rows is None else "right" if right else "wrong", how))
            print(
                f"{arm} {verdict} ({how}) {question.db}: {question.text}\n    {' '.join(said.split())[:400]}",
                flush=True,
            )
        return marked

    for arm in options.arms:
        asked = [each for each in sample(options.data, options.outside) if each.gold or arm != "gold"]
        groups = sorted((list(group) for _, group in groupby(asked, lambda each: each.db)), key=len, reverse=True)
        with ThreadPoolExecutor(options.jobs) as threads:
            for question, verdict, how in chain.from_iterable(threads.map(partial(run, arm), groups)):
                tally.setdefault(("Spider" if question.gold else "unanswerable", arm), Counter())[verdict, how] += 1
        report(options.name, tally)


def report(name: str, tally: dict[tuple[str, str], Counter[tuple[str, str]]]) -> None:
    print(f"\n| {name} | | right | wrong | refused | of which |\n|---|---|---|---|---|---|")
    for (part, arm), counts in sorted(tally.items()):
        sums = [sum(n for (own, _), n in counts.items() if own == each) for each in ("right", "wrong", "refused")]
        detail = ", ".join(f"{verdict} {how} {count}" for (verdict, how), count in sorted(counts.items()))
        print(f"| {part} | {arm} | {' | '.join(map(str, sums))} | {detail} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds spider/ and defog/")
    parser.add_argument("url", help="any endpoint that speaks OpenAI's chat completions")
    parser.add_argument("name", help="the model")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--cache", type=Path, help="keeps replies by request, so that a run can be resumed")
    parser.add_argument("--jobs", type=int, default=1, help="how many databases are asked about at once")
    parser.add_argument("--outside", type=int, default=0, metavar="N", help="N Spider questions outside the sample")
    with TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))

"""A small workspace with cases, for the tests of evaluation and tuning. Expected values come from pandas."""

import subprocess
from textwrap import dedent

import numpy as np

from tests.marketplace import during, orders

TODAY, WEEK = "2026-03-09", "2026-03-02..2026-03-08"
IN_WEEK = "created >= '2026-03-02' and created < '2026-03-09'"
CITIES = dict(zip("ABCDEF", ["Leeds", "York", "Dover", "Bath", "Cardiff", "Bristol"], strict=True))
YAML = """\
# Kept by the analysts.
timezone: Asia/Shanghai
tables:
  orders:
    source: orders.parquet
    time: created
    dimensions: [region, city, channel]
metrics:
  orders: {table: orders, sql: "count(*)", synonyms: [bookings]}  # every order
  gmv:
    table: orders
    sql: sum(fare)  # before refunds
    synonyms:
      - revenue  # finance says this
  cancelled: {table: orders, sql: "count(*) filter (cancelled)"}
  cancel_rate: {sql: cancelled / orders, unit: percent, better: lower, synonyms: 取消率}
"""


def _orders():
    """Leeds cancels 40% of its orders in the last week."""
    frame = orders(weeks=7, daily=400).replace({"city": CITIES})
    trouble = (frame["city"] == "Leeds") & during(frame)
    frame["cancelled"] = frame["cancelled"].mask(trouble, np.random.default_rng(1).random(len(frame)) < 0.4)
    return frame.assign(week=during(frame)).rename(columns={"at": "created"})


ORDERS = _orders()
LAST_WEEK = ORDERS[ORDERS.pop("week")]


def stock(folder, settings="", **questions):
    folder.write(YAML + settings, orders=ORDERS)
    return with_cases(folder, **questions) if questions else folder


def with_cases(folder, file="cases", **questions):
    entries = (f"  {name}: {{today: {TODAY}, {case}}}\n" for name, case in questions.items())
    return write_cases(folder, "questions:\n" + "".join(entries), file)


def write_cases(folder, text, file="cases"):
    (folder.path / "evaluation").mkdir(exist_ok=True)
    (folder.path / "evaluation" / f"{file}.yaml").write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return folder


def asking(question, metric, more=""):
    return f"question: {question}, query: {{metrics: {metric}, period: {WEEK}, {more}}}"


def edit(folder, old, new):
    text = (file := folder.path / "fupan.yaml").read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def commit(folder):
    git = ["git", "-C", str(folder.path.parent), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", f"{folder.path.name}/fupan.yaml"], ["commit", "--no-gpg-sign", "-m", "Define"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)


def failures(result):
    return {each["case"]: (each["outcome"], each["failure"]) for each in result["failures"]}

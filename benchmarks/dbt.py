"""Put MetricFlow's own cases to `fupan query`, on workspaces that `fupan init` imports, and compare the rows.

Usage: python benchmarks/dbt.py BENCH_FOLDER [--verbose]

A request is refused if fupan says so, or if the command's options cannot say it.
"""

import argparse
import gzip
import io
import json
import math
import re
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from fupan.app.cli import run
from fupan.periods import Grain

Case = dict[str, Any]

_CALL = r"\{\{ (?:Time)?Dimension\('(\w+)'[^}]*\}\}"
_FILTERS = {
    _CALL: r"\1=true",
    rf"NOT {_CALL}": r"\1=false",
    rf"NOT {_CALL} OR \{{\{{ Dimension\('\1'[^}}]*\}}\}} IS NULL": r"\1=false,",
    rf"{_CALL} = '([\w ]*)'": r"\1=\2",
}
_WHOLE = {"week": "W", "month": "M", "quarter": "Q", "year": "Y"}


class Unsayable(Exception):
    pass


def fupan(*arguments: str) -> dict[str, Any]:
    out = io.TextIOWrapper(written := io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(out), redirect_stderr(io.StringIO()):
        run([*arguments, "--json"])
    return dict(json.loads(written.getvalue()))


def request(case: Case) -> tuple[list[str], list[str]]:
    """The options of `fupan query`, and the names in its rows of MetricFlow's columns."""
    if case["limit"] or case["min_max_only"]:
        raise Unsayable("the first rows in an order")
    options, names = list(case["metrics"]), []
    for name in case["columns"]:
        grain = name.removeprefix("metric_time__")
        if name not in case["metrics"]:
            timed = grain in get_args(Grain) and "--grain" not in options
            options += ["--grain", grain] if timed else ["--by", name]
            name = "time" if timed else name
        names.append(name)
    for template in case["where"] or []:
        for piece in " ".join(template.split()).split(" AND "):
            text = piece.removeprefix("(").removesuffix(")").strip()
            said = [match.expand(form) for pattern, form in _FILTERS.items() if (match := re.fullmatch(pattern, text))]
            if not said:
                raise Unsayable("a filter other than a dimension's values")
            options += ["--where", said[0]]
    if case["time_constraint"]:
        ends = [datetime.fromisoformat(end) for end in case["time_constraint"]]
        if any(end.hour or end.minute or end.second for end in ends):
            raise Unsayable("a period that is not whole days")
        options += ["--period", "..".join(str(end.date()) for end in ends)]
    return options, names


def widened(options: list[str]) -> list[str]:
    """The same request over the whole weeks or months that MetricFlow makes of its period."""
    if "--period" not in options or "--grain" not in options:
        return options
    if not (unit := _WHOLE.get(options[options.index("--grain") + 1])):
        return options
    first, last = (pd.Period(day, unit) for day in options[-1].split(".."))
    return [*options[:-1], f"{first.start_time.date()}..{last.end_time.date()}"]


def same(answer: dict[str, Any], names: list[str], expected: list[list[Any]]) -> bool:
    def plain(value: Any) -> Any:
        if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value):
            return datetime.fromisoformat(value).replace(tzinfo=None).isoformat()
        return float(value) if type(value) is int else value

    def equal(one: Any, other: Any) -> bool:
        return math.isclose(one, other, rel_tol=1e-9) if type(one) is type(other) is float else one == other

    ours = sorted(([plain(row[name]) for name in names] for row in answer["rows"]), key=str)
    theirs = sorted(([plain(value) for value in row] for row in expected), key=str)
    return len(ours) == len(theirs) and all(all(map(equal, *pair)) for pair in zip(ours, theirs, strict=True))


def judge(case: Case, workspace: Path) -> tuple[str, str]:
    try:
        options, names = request(case)
    except Unsayable as reason:
        return "refused", f"no option says {reason}"
    answer = fupan("query", *options, "--workspace", str(workspace))
    if "error" in answer or answer["cut"]:
        return "refused", answer.get("error", "the result was cut")
    if same(answer, names, case["rows"]):
        return "right", ""
    if (wide := widened(options)) != options:
        answer = fupan("query", *wide, "--workspace", str(workspace))
        if "rows" in answer and same(answer, names, case["rows"]):
            return "right once the period is widened", wide[-1]
    return "wrong", " ".join(options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--verbose", action="store_true", help="List every case that is not right.")
    arguments = parser.parse_args()
    folder = arguments.bench / "dbt"
    with gzip.open(folder / "cases.jsonl.gz") as lines:
        cases = [case for case in map(json.loads, lines) if case["metrics"]]
    verdicts = Counter({"right": 0, "refused": 0, "wrong": 0})
    with tempfile.TemporaryDirectory() as scratch:
        for name in {case["manifest"] for case in cases}:
            manifest = folder / "manifests" / f"{name}.json"
            made = fupan("init", str(manifest), str(folder / "tables"), "--workspace", str(Path(scratch, name)))
            if "error" in made:
                raise SystemExit(made["error"])
        for case in cases:
            verdict, detail = judge(case, Path(scratch, case["manifest"]))
            verdicts[verdict] += 1
            if verdict != "right" and (arguments.verbose or verdict != "refused"):
                print(f"{verdict}: {case['name']}: {detail}")
    print(f"{len(cases)} cases:", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))


if __name__ == "__main__":
    main()

"""How many public gold queries the SQL guard lets through.

Usage: python benchmarks/guard.py BENCH_FOLDER [--verbose]
"""

import argparse
import gzip
import json
import logging
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import pandas as pd
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from fupan.errors import InputError
from fupan.warehouse.door import Warehouse, open_warehouse
from fupan.warehouse.guard import Unsafe, safe_and_known
from fupan.warehouse.guard.joins import require_declared
from fupan.workspace import Workspace

TYPES = {"number": "double", "time": "timestamp", "others": "varchar"}
"""Spider's own words."""


def settings(schema: dict, keys: dict | None) -> dict:
    """Empty tables, with Spider's foreign keys as the declared joins where they are given."""
    tables = {}
    for table, columns in schema.items():
        values = [exp.cast(exp.null(), TYPES.get(kind, kind)).as_(name, quoted=True) for name, kind in columns.items()]
        tables[table] = {"source": {"sql": exp.select(*values).where("false").sql("duckdb")}}
    for n, pair in enumerate(keys["foreign_keys"] if keys else []):
        (own, column), (other, key) = (keys["column_names_original"][each] for each in pair)
        own, other = (keys["table_names_original"][each] for each in (own, other))
        if tables[other].setdefault("key", [key]) == [key]:
            tables[own].setdefault("joins", {})[f"join_{n}"] = {"table": other, "columns": [column]}
    return {"tables": tables}


def in_duckdb(gold: dict, schema: dict) -> str | None:
    """The query in DuckDB's dialect, over a workspace's table names, which have no schema before them."""
    try:
        tree = sqlglot.parse_one(gold["sql"], gold["dialect"])
    except (SqlglotError, ValueError):
        return None
    names = {name.lower() for columns in schema.values() for name in columns}
    names |= {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    for node in list(tree.find_all(exp.Table, exp.Column)):
        node.set("db", None)
        node.set("catalog", None)
        # SQLite reads a quoted name that is no column as a string.
        quoted = gold["dialect"] == "sqlite" and isinstance(node, exp.Column) and node.this.args.get("quoted")
        if quoted and not node.table and node.name.lower() not in names:
            node.replace(exp.Literal.string(node.name))
    try:
        return tree.sql("duckdb")
    except AttributeError:  # sqlglot fails on SQLite's datetime() with one argument.
        return None


def binds(warehouse: Warehouse, sql: str) -> bool:
    """DuckDB itself says what is valid, with no part of the guard."""
    try:
        with warehouse.engine.plain_errors():
            warehouse.engine.connection.execute(f"DESCRIBE {sql}")
    except InputError:
        return False
    return True


def judge(warehouse: Warehouse, sql: str, keyed: bool) -> dict:
    found, started = {"translated": True, "valid": binds(warehouse, sql)}, process_time()
    try:
        _, lineage = safe_and_known(warehouse, sql)
        found |= {"passed": True, "valid_passed": found["valid"], "seconds": process_time() - started}
        if keyed:
            found |= {"keyed": True, "joining": lineage.query.find(exp.Join) is not None}
            require_declared(lineage)
            found |= {"keyed_passed": True, "joining_passed": found["joining"]}
    except Unsafe as refusal:
        found["refusal"] = str(refusal)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the folder that holds questions/guard and questions/spider")
    parser.add_argument("--verbose", action="store_true", help="list each refusal")
    arguments = parser.parse_args()
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    folder = arguments.bench / "questions"
    schemas = json.loads((folder / "guard/schemas.json").read_bytes())
    keys = {f"spider/{each['db_id']}": each for each in json.loads((folder / "spider/tables.json").read_bytes())}
    by_schema, results = defaultdict(list), []
    for gold in map(json.loads, gzip.decompress((folder / "guard/gold_sql.jsonl.gz").read_bytes()).splitlines()):
        by_schema[gold["schema"]] += [gold] if gold["has_schema"] else []
    with TemporaryDirectory() as scratch:
        for name, golds in ((name, golds) for name, golds in by_schema.items() if golds):
            written = json.dumps(settings(schemas[name], keys.get(name)), ensure_ascii=False)
            with open_warehouse(Workspace.of(Path(scratch), written.encode())) as warehouse:
                for table in schemas[name]:
                    warehouse.catalog.columns(table)
                for gold in golds:
                    sql = in_duckdb(gold, schemas[name])
                    found = judge(warehouse, sql, name in keys) if sql else {}
                    results.append({"source": gold["source"].split("_")[0], "queries": True, **found})
                    if arguments.verbose and "refusal" in found:
                        print(f"{'valid' if found['valid'] else 'invalid'}: {found['refusal']}\n    {sql!r}")
    report(pd.DataFrame(results))


def report(results: pd.DataFrame) -> None:
    counts = results.drop(columns=["seconds", "refusal"]).set_index("source").eq(True).groupby("source").sum()
    counts.loc["all"] = total = counts.sum()
    print(counts[["queries", "translated", "passed", "valid", "valid_passed"]].to_string())
    shares = {
        "safety and schema, of the queries that DuckDB takes": ("valid_passed", "valid"),
        "safety and schema, of all that have a schema": ("passed", "queries"),
        "joins, of those whose keys are known": ("keyed_passed", "keyed"),
        "joins, of those among them that have a join": ("joining_passed", "joining"),
    }
    for title, (some, of) in shares.items():
        print(f"{title}: {total[some]:,} of {total[of]:,}, {total[some] / total[of]:.2%}")
    print(f"median CPU time of safety and schema: {median(results['seconds'].dropna()) * 1000:.1f} ms")
    refused = results[results["valid"].eq(True) & results["passed"].ne(True)]
    for reason, count in Counter(refused["refusal"].str[:70]).most_common(5):
        print(f"{count:5} {reason}")


if __name__ == "__main__":
    main()

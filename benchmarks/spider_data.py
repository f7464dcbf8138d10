"""The sample of spider.py, its databases as workspaces, and when two results are the same answer."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path
from time import monotonic
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import sqlglot
from sqlglot import exp

SEED, ANSWERABLE, UNANSWERABLE = 0, 60, 30
QUERY_SECONDS = 20

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Question:
    db: str
    text: str
    gold: str | None


@dataclass(frozen=True)
class Database:
    tables: dict[str, pa.Table]
    keys: dict[str, str]
    references: list[tuple[str, str, str, str]]
    """A table and its column, and the table and column that it refers to."""
    file: Path


def sample(data: Path, outside: int = 0) -> list[Question]:
    """By database, so that a server can keep a schema's prefix. `outside` gives other questions, to develop on."""
    spider = [
        Question(each["db"], each["question"], each["sql"])
        for each in _lines(data / "spider/dev.jsonl")
        # Any query that finds nothing would match a gold query that finds nothing.
        if each.get("n_rows") and (data / f"spider/db/{each['db']}.sqlite").exists()
    ]
    defog = [Question(each["db"], each["question"], None) for each in _lines(data / "defog/unanswerable.jsonl")]
    chosen = []
    for pool, size in ((spider, ANSWERABLE), (defog, UNANSWERABLE)):
        drawn = random.Random(SEED).sample(pool, len(pool))
        # Spider words most queries twice.
        golds = {each.gold for each in drawn[:size]} - {None}
        rest = [each for each in drawn[size:] if each.gold not in golds]
        chosen += sorted(rest[: outside * size // ANSWERABLE] if outside else drawn[:size], key=lambda each: each.db)
    return chosen


def load(data: Path, question: Question, scratch: Path) -> Database:
    return _spider(data, question.db) if question.gold else _defog(data, question.db, scratch)


def _spider(data: Path, name: str) -> Database:
    schema = next(each for each in json.loads((data / "spider/tables.json").read_bytes()) if each["db_id"] == name)
    file, tables = data / f"spider/db/{name}.sqlite", {}
    with closing(_connect(file)) as connection:
        for (table,) in connection.execute("select name from sqlite_master where type = 'table'").fetchall():
            cursor = connection.execute(f'select * from "{table}"')
            rows = cursor.fetchall()
            tables[table] = pa.table(
                {column: _array([row[at] for row in rows]) for at, (column, *_) in enumerate(cursor.description)}
            )
    spelt = {(t.lower(), c.lower()): (t, c) for t in tables for c in tables[t].column_names}
    owners = schema["table_names_original"]
    columns = [spelt.get((owners[owner].lower(), column.lower())) for owner, column in schema["column_names_original"]]
    references = [(*own, *to) for a, b in schema["foreign_keys"] if (own := columns[a]) and (to := columns[b])]
    # tables.json gives only the first column of a longer key, so a key is declared only where the data bears it out.
    wanted = [*filter(None, (columns[at] for at in schema["primary_keys"])), *(each[2:] for each in references)]
    keys = {table: column for table, column in wanted if _is_unique(tables[table][column])}
    return Database(tables, keys, list(dict.fromkeys(references)), file)


def _defog(data: Path, name: str, scratch: Path) -> Database:
    """It comes without keys. A unique first column is taken for one, and its namesakes for references to it."""
    tables = {file.stem: pq.read_table(file) for file in sorted((data / "defog/db" / name).glob("*.parquet"))}
    keys = {name: table.column_names[0] for name, table in tables.items() if _is_unique(table[0])}
    references = [
        (own, key, other, key)
        for own, (other, key) in product(tables, keys.items())
        if own != other and key in tables[own].column_names
    ]
    with closing(sqlite3.connect(file := scratch / f"{name}.sqlite")) as connection:
        for own, table in tables.items():
            table.to_pandas().map(_storable).to_sql(own, connection, index=False, if_exists="replace")
    return Database(tables, keys, references, file)


def write_workspace(database: Database, folder: Path, **settings: object) -> None:
    """Tables, keys and joins, and nothing that the bare prompt is not told: no description, metric or example."""
    folder.mkdir(parents=True, exist_ok=True)
    tables: dict[str, dict[str, Any]] = {}
    for name, table in database.tables.items():
        pq.write_table(table, folder / f"{name}.parquet")
        tables[name] = {"source": f"{name}.parquet", "joins": {}}
        tables[name] |= {"key": database.keys[name]} if name in database.keys else {}
    for own, column, other, key in database.references:
        if database.keys.get(other) == key:
            alias = f"{other}_by_{column}" if other == own or other in tables[own]["joins"] else other
            tables[own]["joins"][alias] = {"table": other, "columns": column}
    (folder / "fupan.yaml").write_text(json.dumps({"tables": tables, **settings}, indent=1), encoding="utf-8")


def create_statements(database: Database) -> str:
    statements = []
    for name, table in database.tables.items():
        lines = [f"{_quoted(field.name)} {_sqlite_type(field.type)}" for field in table.schema]
        lines += [f"PRIMARY KEY ({database.keys[name]})"] if name in database.keys else []
        lines += [f"FOREIGN KEY ({c}) REFERENCES {to}({key})" for own, c, to, key in database.references if own == name]
        statements.append(f"CREATE TABLE {name} ({', '.join(lines)});")
    return "\n".join(statements)


def run_sqlite(database: Database, sql: str) -> Rows:
    with closing(_connect(database.file)) as connection:
        deadline = monotonic() + QUERY_SECONDS
        connection.set_progress_handler(lambda: monotonic() > deadline, 100_000)
        return connection.execute(sql).fetchall()


def is_right(database: Database, gold: str, rows: Rows) -> bool:
    """The gold rows, in the gold order up to ties. Columns may come in any order, and with others beside them."""
    expected = [tuple(map(_comparable, row)) for row in run_sqlite(database, gold)]
    found = [tuple(map(_comparable, row)) for row in rows]
    if len(found) != len(expected):
        return False
    given = [Counter(column) for column in zip(*found, strict=True)]
    fitting = [[at for at, own in enumerate(given) if own == Counter(each)] for each in zip(*expected, strict=True)]
    ranks = _ranks(database, gold, len(expected))
    wanted = Counter(zip(ranks, expected, strict=True))
    return any(
        Counter((rank, tuple(row[at] for at in picks)) for rank, row in zip(ranks, found, strict=True)) == wanted
        for picks in product(*fitting)
        if len(set(picks)) == len(picks)
    )


def _ranks(database: Database, gold: str, count: int) -> list[int]:
    """For each row of the gold result, its place in the order. Rows that tie share one."""
    tree = sqlglot.parse_one(gold, "sqlite")
    if not (order := tree.args.get("order")):
        return [0] * count
    if not isinstance(tree, exp.Select) or tree.args.get("distinct"):
        return list(range(count))
    by = [each.this for each in order.expressions]
    keys = [row[-len(by) :] for row in run_sqlite(database, tree.select(*by).sql("sqlite"))]
    return [rank for rank, (_, tied) in enumerate(groupby(keys)) for _ in tied]


def _comparable(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return f"{float(value):.6g}" if float(value) % 1 else f"{float(value):.0f}"
    return value


def _array(values: list[Any]) -> pa.Array:
    """SQLite lets a column mix numbers and text."""
    if all(isinstance(value, int | float | None) for value in values) and any(value is not None for value in values):
        return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _is_unique(column: pa.ChunkedArray) -> bool:
    return len(column.unique()) == len(column)


def _storable(value: Any) -> Any:
    return value if isinstance(value, int | float | str | None) else str(value)


def _sqlite_type(kind: pa.DataType) -> str:
    fractional = pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return "INTEGER" if pa.types.is_integer(kind) else "REAL" if fractional else "TEXT"


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f'"{name}"'


def _connect(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro&immutable=1", uri=True)
    connection.text_factory = lambda raw: raw.decode(errors="replace")
    return connection


def _lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]

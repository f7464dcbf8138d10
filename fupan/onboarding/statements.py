"""The SQL statements in saved queries and in query logs, whatever their dialect."""

import csv
import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from fupan.errors import InputError
from fupan.settings.sources import Source
from fupan.warehouse.files.account import Account
from fupan.warehouse.files.kinds import kind_of
from fupan.warehouse.files.texts import CsvFile, TextFile

MOST_BYTES = 50_000_000
HEAD_BYTES = 65_536
DIALECTS = ("duckdb", "mysql", "postgres", "spark", "clickhouse", "bigquery", "snowflake", "trino", "tsql", "oracle")
_LOGS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
_QUERY = re.compile(r"(?is)\s*(?:--[^\n]*\n\s*|/\*.*?\*/\s*)*+\(?\s*(select|with)\s.*\bfrom\b")
_FIELD = re.compile(r"(?i)query|sql|statement|stmt|argument|语句")
_PIECE = re.compile(
    r"""--[^\n]*|/\*.*?\*/|'(?:[^'\n]|'')*'|"[^"\n]*"|`[^`\n]*`|;|\n\s*\n(?=(?i:select|with)\s)|[()]""", re.S
)


def is_query_log(path: Path) -> bool:
    """A table is a log if one of its first rows has a SELECT under a name such as `query`."""
    if path.suffix.lower() not in _LOGS or not path.is_file():
        return path.suffix.lower() == ".sql"
    with path.open("rb") as file:
        if b"select" not in file.read(HEAD_BYTES).replace(b"\0", b"").lower():  # This spares a file of data the rest.
            return False
    head = TextFile(path, Source(), Account()).head()[:HEAD_BYTES]
    if kind_of(path) == "CSV":
        return any(_logged(head, path))
    pairs = re.findall(r'"([^"]*)"\s*:\s*"((?:[^"\\]|\\.)*)', head)
    return any(_FIELD.search(key) and _QUERY.match(re.sub(r"\\[nrt]", "\n", value)) for key, value in pairs)


def read_statements(path: Path) -> Iterator[str]:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MOST_BYTES:,} bytes. Give its latest queries.")
    text = TextFile(path, Source(), Account()).head(MOST_BYTES)
    try:
        scripts = [text] if path.suffix.lower() == ".sql" else list(_logged(text, path))
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path.name} cannot be read as queries: {error}. Save it again.") from None
    for script in scripts:
        yield from _split(script)


def parse_statement(sql: str) -> exp.Expr | None:
    """None if it is broken. What a dashboard fills in becomes a parameter, and its optional clauses go."""
    sql = re.sub(r"\{\{\s*(?:ref|source)\(.*?['\"](\w+)['\"]\s*\)\s*\}\}", r"\1", sql)
    sql = re.sub(r"\[\[.*?\]\]", " ", sql, flags=re.DOTALL)
    sql = re.sub(r"'?(\{\{.*?\}\}|\$\{\w+\})'?|(?<!['%\w])(%s|%\(\w+\)s)", " ? ", sql)
    # sqlglot warns of every statement that it only half understands.
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    # DuckDB's parser would take a quoted name in brackets for a list.
    for dialect in ("tsql", *DIALECTS) if re.search(r"[ (.]\[[^\W\d][\w ]*\]", sql) else DIALECTS["`" in sql :]:
        with suppress(SqlglotError, RecursionError):
            tree = sqlglot.parse_one(sql, read=dialect)
            hollow = isinstance(tree, exp.Condition | exp.Alias) or (isinstance(tree, exp.Select) and not tree.selects)
            return None if hollow else tree
    return None


def _logged(text: str, path: Path) -> Iterator[str]:
    """The fields that hold queries, broken ones too."""
    records: Any
    if kind_of(path) == "CSV":
        csv.field_size_limit(MOST_BYTES)
        file = CsvFile(path, Source(), Account())
        rows = islice(
            csv.reader(StringIO(text), delimiter=file.delimiter, skipinitialspace=True), file.header + 1, None
        )
        records = [dict(zip(file.names, row, strict=False)) for row in rows]
    else:
        try:
            records = json.loads(text)
        except ValueError:
            records = [json.loads(line) for line in text.split("\n") if line.strip()]
    fields = list(_fields(records))
    holding = {key for key, value in fields if _QUERY.match(value)}
    return (value for key, value in fields if key in holding)


def _fields(node: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for name, value in node.items():
            yield from _fields(value, str(name))
    elif isinstance(node, list):
        for value in node:
            yield from _fields(value, key)
    elif isinstance(node, str) and _FIELD.search(key):
        yield key, node


def _split(script: str) -> Iterator[str]:
    """At semicolons, and at a blank line before a new query. A tokenizer would stop at the first unclosed quote."""
    start, depth, pieces = 0, 0, []
    for found in _PIECE.finditer(script):
        depth += (found[0] == "(") - (found[0] == ")")
        continues = found[0].isspace() and (depth or _is_open(script[start : found.start()]))
        if found[0] == ";" or (found[0].isspace() and not continues):
            pieces.append(script[start : found.start()])
            start, depth = found.end(), 0
    for piece in (*pieces, script[start:]):
        if re.sub(r"(?s)--[^\n]*|/\*.*?\*/", "", piece).strip():
            yield piece.strip()


def _is_open(sql: str) -> bool:
    """Whether a SELECT is still to come."""
    return bool(re.search(r"(?is)\b(union|all|except|intersect|as)\s*\Z|\bwith\s.*\)\s*\Z", sql))

"""CSV files as typed Parquet, parsed once.

DuckDB guesses types from a sample, and rounds or misreads what does not fit. So every column is read as text, and
gets a type only if all of its values plainly have it.
"""

import hashlib
import re
from collections.abc import Sequence
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
from sqlglot import exp

from fupan.errors import InputError
from fupan.settings.sources import Source

RULES_VERSION = 1
"""Part of the cache key: raise it when the same file would be read differently."""

_DATE = r"\d{4}[-/]\d{1,2}[-/]\d{1,2}"
_CLOCK = r"[ T]\d{1,2}:\d\d(:\d\d(\.\d+)?)?"
ISO_TIME = rf"{_DATE}({_CLOCK}(Z| UTC|[+-]\d\d(:?\d\d)?)?)?"
_WHOLE = r"[+-]?(0|[1-9]\d{0,17})"  # A leading zero marks a code, and so do more digits than a number can hold.
_PATTERNS = {
    "BIGINT": _WHOLE,
    "DOUBLE": rf"({_WHOLE}(\.\d*)?|[+-]?\.\d+)([eE][+-]?\d+)?",
    "BOOLEAN": "(?i)true|false",
    "DATE": _DATE,
    "TIMESTAMP": rf"{_DATE}({_CLOCK})?",
    "TIMESTAMPTZ": ISO_TIME,
}
_GROUPED = r"-?[1-9]\d{0,2}(\.\d{3})?|0"
MISSING = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", r"\N")
"""Missing values in a column of numbers or times. In a column of text they are text."""


def as_parquet(
    files: Sequence[Path], reading: Source | None, cache: Path, settings: dict[str, str], *, typed: bool
) -> Path:
    """The files' rows, converted again only when they have changed."""
    encoding = reading.encoding if reading else "utf-8"
    stamps = [(file.stat().st_size, file.stat().st_mtime_ns, file.stat().st_ctime_ns) for file in files]
    source = _digest(files, encoding, typed)
    target = cache / f"{source}-{_digest(stamps, settings['TimeZone'], RULES_VERSION)}.parquet"
    if not target.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as scratch, duckdb.connect() as engine:
            for name, value in settings.items():
                engine.execute(f"SET {name} = ?", [value])
            readable = [_in_utf8(file, encoding, Path(scratch, f"{index}.csv")) for index, file in enumerate(files)]
            _convert(engine, readable, Path(scratch, "rows.parquet"), typed)
            for outdated in set(cache.glob(f"{source}-*")) - {target}:
                outdated.unlink(missing_ok=True)
            Path(scratch, "rows.parquet").replace(target)
    return target


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _in_utf8(file: Path, encoding: str, copy: Path) -> str:
    """The file with one kind of line end and no lines of spaces, either of which would derail DuckDB's sniffer."""
    try:
        with TextIOWrapper(pa.input_stream(file), encoding) as text, copy.open("w", encoding="utf-8") as target:
            target.writelines("\n" if line.isspace() else line for line in text)
    except (UnicodeError, LookupError):
        raise InputError(
            f"{file.name} is not {encoding} text. Name its encoding: `source: {{path: ..., encoding: gbk}}` "
            "(or utf-16, cp1252)."
        ) from None
    if not copy.stat().st_size:
        raise InputError(f"{file.name} is empty. It needs at least a header row.")
    return str(copy)


def _convert(engine: duckdb.DuckDBPyConnection, files: list[str], target: Path, typed: bool) -> None:
    # Left to the sniffer, an apostrophe can become the quote, and a row that starts with # a comment.
    options = """header = true, all_varchar = true, quote = '"', escape = '"', comment = ''"""
    reader = f"read_csv({exp.convert(files).sql('duckdb')}, {options}, union_by_name = true)"
    header = [name for name, *_ in engine.execute(f"DESCRIBE FROM {reader}").fetchall()]
    # DuckDB numbers the columns that have no name. One is an exported index; more are a title across the table.
    if sum(bool(re.fullmatch(r"column\d+", name)) for name in header) >= max(2, len(header) / 2):
        raise InputError(f'its first row, "{header[0]}", is no header. Remove the title rows above the column names.')
    names = list(map(_quoted, header))
    trimmed = ", ".join(f"nullif(trim({name}, ' \t\u00a0\u3000'), '') AS {name}" for name in names)
    filled = f"coalesce({', '.join(names)}) IS NOT NULL"
    engine.execute(f"CREATE TABLE cells AS FROM (SELECT {trimmed} FROM {reader}) WHERE {filled}")
    [(delimiter,)] = engine.execute(f"SELECT Delimiter FROM sniff_csv(?, {options})", files[:1]).fetchall()
    columns = ", ".join(f"{_typed(engine, name, delimiter) if typed else name} AS {name}" for name in names)
    engine.sql(f"SELECT {columns} FROM cells").to_parquet(str(target))


def _typed(engine: duckdb.DuckDBPyConnection, name: str, delimiter: str) -> str:
    present = f"{name} NOT IN {exp.convert(MISSING).sql('duckdb')}"

    def any_value(condition: str, *parameters: str) -> bool:
        found = engine.execute(f"SELECT 1 FROM cells WHERE {present} AND ({condition}) LIMIT 1", parameters)
        return bool(found.fetchall())

    def all_match(pattern: str, kind: str) -> bool:
        return not any_value(f"NOT regexp_full_match({name}, ?) OR try_cast({name} AS {kind}) IS NULL", pattern)

    if not any_value("true"):
        [(empty,)] = engine.execute(f"SELECT count({name}) = 0 FROM cells").fetchall()
        return "NULL" if empty else name
    kind = next((kind for kind, pattern in _PATTERNS.items() if all_match(pattern, kind)), None)
    # Where semicolons separate, 1.234 may well be a thousand and more.
    if kind is None or (kind == "DOUBLE" and delimiter == ";" and all_match(_GROUPED, kind)):
        return name
    return f"CAST(CASE WHEN {present} THEN {name} END AS {kind})"


def _quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")

"""DuckDB in memory over the workspace's files, shut off from everything else, and the way to its warehouses."""

import errno
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import duckdb
import pyarrow as pa
from sqlglot import exp

from fupan.errors import DiskError, InputError, Refusal, ServiceError
from fupan.files import sweep
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import DIALECT
from fupan.settings.sources import Source
from fupan.warehouse import sources
from fupan.warehouse.files.cache import as_parquet
from fupan.yaml_values import Place

if TYPE_CHECKING:
    from fupan.warehouse.connections import Connections

LONGEST_CHAIN = 20
_OFFLINE = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}


class Untranslatable(InputError):
    """A warehouse cannot be asked this. It is found from the SQL alone, so its message holds no row."""


class Engine:
    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary, self.workspace = dictionary, dictionary.workspace
        self._cache = self.workspace.state / "files"
        self._spill = self.workspace.state / f"spill-{uuid4().hex}"
        sweep(self.workspace.state, "spill-")
        self._views: dict[str, dict[str, str]] = {}
        self._opening: list[str] = []
        settings = self.workspace.settings
        self._settings = {
            **_OFFLINE,
            "TimeZone": settings.timezone,
            "memory_limit": settings.limits.memory,
            "temp_directory": str(self._spill),
        }
        self.files = sorted(set(self._named_files()))
        """All that it may read."""
        sandbox: dict[str, Any] = {
            "enable_progress_bar": False,
            "max_execution_time": max(1, round(settings.limits.seconds * 1000)),
            "allowed_paths": list(map(str, self.files)),
            "allowed_directories": [str(self._cache)],
            "enable_external_access": False,
            "lock_configuration": True,
        }
        self.connection = duckdb.connect()
        with self.plain_errors():
            for name, value in (self._settings | sandbox).items():
                self.connection.execute(f"SET {name} = {exp.convert(value).sql(DIALECT)}")

    @cached_property
    def connections(self) -> "Connections":
        from fupan.warehouse.connections import Connections  # Here, since a workspace of files needs none of it.

        return Connections(self)

    def fetch(self, query: exp.Query, most: int, ran: list[str]) -> pa.Table:
        """At most so many rows. Each statement is added to `ran` before it runs."""
        for table in sources.table_references(self.workspace, query):
            self.columns(table)
        with self.plain_errors():
            return (self.connections.fetch if self._reaches_out(query) else self.fetch_locally)(query, most, ran)

    def fetch_locally(self, query: exp.Query, most: int, ran: list[str]) -> pa.Table:
        ran.append(query.sql(DIALECT, pretty=True, comments=False))
        return self.connection.sql(ran[-1]).limit(most).to_arrow_table()

    def close(self) -> None:
        if self.workspace.settings.connections:
            self.connections.close()
        self.connection.close()
        shutil.rmtree(self._spill, ignore_errors=True)

    def forget(self) -> None:
        self._views.clear()

    def columns(self, table: str) -> dict[str, str]:
        """The table's columns and their types. Its files are first opened here, so an unused table costs nothing."""
        if table not in self._views:
            place = ("tables", table, "source")
            with self.dictionary.blaming(place, f"table {table}"), self.plain_errors():
                if table in self._opening:
                    raise InputError("its source reads the table itself. Name a file or another table.")
                if len(self._opening) >= LONGEST_CHAIN:
                    raise InputError(f"more than {LONGEST_CHAIN} tables are each read by the next. Use fewer steps.")
                self._opening.append(table)
                try:
                    query = self.source(self.dictionary.tables[table].source, place)
                finally:
                    self._opening.pop()
                view = exp.table_(table, quoted=True)
                self.connection.execute(exp.Create(kind="VIEW", replace=True, this=view, expression=query).sql(DIALECT))
                if self._reaches_out(query):
                    self.connections.declare(table, query)
                self._views[table] = self.describe(exp.select("*").from_(view))
        return self._views[table]

    def source(self, source: Source, place: Place, *, as_written: bool = False) -> exp.Query:
        """`as_written` leaves a CSV file's values as text."""
        if source.connection:
            with self.plain_errors():
                return self.connections.source(source)
        query = sources.source_query(self.workspace, source, place)
        return self.opened(query, source, typed=not (as_written and source.path))

    def opened(self, query: exp.Query, source: Source | None = None, *, typed: bool = True) -> exp.Query:
        """A user's SELECT, ready to run: the tables that it reads are open and its files are found."""
        for table in sources.table_references(self.workspace, query):
            self.columns(table)
        with self.plain_errors():
            return sources.with_files(
                self.workspace,
                query,
                lambda files: as_parquet(files, source, self._cache, self._settings, typed=typed),
            )

    def describe(self, query: exp.Query) -> dict[str, str]:
        with self.plain_errors():
            described = self.connection.execute(f"DESCRIBE {query.sql(DIALECT)}").fetchall()
            if self._reaches_out(query):
                self.connections.require_translation(query)
            return {name: kind for name, kind, *_ in described}

    def parsed(self, sql: str) -> dict[str, Any]:
        """The syntax tree that DuckDB itself makes of a SELECT, or else its error."""
        with self.plain_errors():
            [(text,)] = self.connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
        return dict(json.loads(text))

    def is_remote(self, table: str) -> bool:
        return self._reaches_out(exp.table_(table, quoted=True))

    def _reaches_out(self, query: exp.Expr) -> bool:
        return bool(self.workspace.settings.connections) and self.connections.reaches(query)

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        limits = self.workspace.settings.limits
        try:
            yield
        except duckdb.InterruptException:
            raise Refusal(
                f"a query ran past the limit of {limits.seconds:g} seconds. Narrow the period, or raise limits.seconds."
            ) from None
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # This is what DuckDB makes of Ctrl-C.
                raise KeyboardInterrupt from None
            raise
        except duckdb.OutOfMemoryException:
            raise Refusal(
                f"a query needs more than the limit of {limits.memory}. Narrow the period, or raise limits.memory."
            ) from None
        except (duckdb.InternalException, duckdb.FatalException) as error:
            raise ServiceError(f"DuckDB failed: {_gist(error)}") from None
        except duckdb.Error as error:
            if isinstance(error, duckdb.IOException) and os.strerror(errno.ENOSPC) in str(error):
                raise DiskError(f"the disk of {self.workspace.state} is full. Make room, and try again.") from None
            raise InputError(_gist(error)) from None

    def _named_files(self) -> Iterator[Path]:
        """Every file that the YAML names. A setting that is wrong is reported when it is used."""
        settings = self.workspace.settings
        named = [table.source for table in settings.tables.values()]
        named += [metric.reference.source for metric in settings.metrics.values() if metric.reference]
        watermarks = [table.loaded_through for table in settings.tables.values() if table.loaded_through]
        written: list[Source | str] = [*(source for source in named if not source.connection), *watermarks]
        for each in written:
            with suppress(InputError):
                for pattern in sources.patterns_in(self.workspace, each):
                    yield from sources.matching_files(self.workspace, pattern)


def _gist(error: duckdb.Error) -> str:
    """DuckDB's message in one line, without its advice on options that fupan's users do not set."""
    text = str(error)
    if "sniffing" in text:
        return "the file is not a plain table. Keep one header row and rows of equal length, with no title or footer."
    lines = re.split(r"\n\s*(?:LINE \d|Possible |Candidate func)", text)[0].strip().splitlines()[:3]
    gist = re.sub(r"^[\w ]+ Error: ", "", " ".join(line.strip() for line in lines if line.strip()))
    return f"{gist.rstrip('.!')}. Correct the SQL or the file."

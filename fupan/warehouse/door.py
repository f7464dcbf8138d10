"""The one door to data. Every query passes here: one SELECT, within the limits, and logged."""

import hashlib
import logging
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cache, cached_property, partial
from time import perf_counter
from typing import Any, TypeVar, TypeVarTuple

import pyarrow as pa
from sqlglot import exp

from fupan.claims import Cited
from fupan.errors import FupanError, Refusal
from fupan.periods import Period, Span, hull
from fupan.semantic.binding import Binding, Catalog
from fupan.semantic.compiler import Compiled, Selection, compile_parts, in_order
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import DIALECT, LONGEST
from fupan.semantic.restriction import restricted
from fupan.settings.fields import Value
from fupan.store.database import connect
from fupan.store.engines import keeping_open
from fupan.store.queries import log_query
from fupan.warehouse.engine import Engine
from fupan.warehouse.partitions import partitions_of
from fupan.warehouse.permissions import permitted
from fupan.warehouse.probes import clock_of, duplicated_keys
from fupan.workspace import Workspace

MOST_CITED_ROWS = 4000
LONG_SECONDS = 2
BETWEEN = ";\n\n"
"""A query over several engines runs as several statements."""

T = TypeVar("T")
Of = TypeVarTuple("Of")

progress = logging.getLogger("fupan.progress")


class DuplicatedKey(Refusal):
    """A table that is joined to has two rows for one key."""


@dataclass(frozen=True)
class Written:
    """A person's or a model's SQL that has passed the guard."""

    tree: exp.Query
    joined: frozenset[str]
    columns: frozenset[str]
    """In lower case, every name that may be a column."""


@dataclass(frozen=True)
class Result:
    id: str
    sql: str
    table: pa.Table
    cut: bool

    @cached_property
    def rows(self) -> list[dict[str, Value]]:
        return [{name: plain(value) for name, value in row.items()} for row in self.table.to_pylist()]

    @property
    def cited(self) -> Cited:
        rows = [list(row.values()) for row in self.rows[:MOST_CITED_ROWS]]
        return Cited(id=self.id, sql=self.sql, columns=self.table.column_names, rows=rows, row_count=len(self.table))


Results = dict[tuple[str | None, str, int], Result]
"""For work that asks the same again and again, of tables that are defined alike. By role, SQL and limit."""


class Warehouse:
    def __init__(self, engine: Engine, run: str | None, results: Results | None) -> None:
        self.engine, self.dictionary, self.workspace = engine, engine.dictionary, engine.workspace
        self.limits = self.workspace.settings.limits
        self.catalog = Catalog(engine.columns, cache(partial(clock_of, self)), cache(partial(partitions_of, self)))
        self._run, self._results = run, results
        self._found: dict[Hashable, Any] = {}
        self._cited: dict[str, Result] = {}
        self._unique: dict[str, list[Period | None]] = {}
        """The days in which each table's key was found unique. None is all of them."""

    def table(self, name: str) -> Binding:
        return Binding(self.dictionary, self.catalog, name)

    def compile(self, selection: Selection) -> Compiled:
        self.require_bounded(selection.spans or [])
        return compile_parts(self.dictionary, self.catalog, selection)

    def fetch(self, selection: Selection, most: int | None = None) -> Result:
        """Groups for analysis, in no order. The caller must look at `cut`."""
        return self.run(self.compile(selection), most or self.limits.cells)

    def cite(self, selection: Selection) -> Result:
        """Groups that claims will stand on: whole, in order, and kept with the run."""
        compiled = self.compile(selection)
        result = self.run(Compiled(in_order(compiled.tree, len(selection.keys)), compiled.joined), cited=True)
        if result.cut:
            raise Refusal(
                f"a result has more than {self.limits.cells:,} rows. Narrow the scope, or raise limits.cells."
            )
        return result

    def run(self, query: Compiled | Written | exp.Query, most: int | None = None, *, cited: bool = False) -> Result:
        masked = query.columns if isinstance(query, Written) else None
        if isinstance(query, Compiled | Written):
            self.require_unique(query.joined, query.tree)
            query = query.tree
        query = permitted(self, query, masked)
        asked = query.sql(DIALECT, pretty=True, comments=False)
        if asked in self._cited:
            return self._cited[asked]
        ran: list[str] = []
        most, started = most or self.limits.cells, perf_counter()
        if self._results and (earlier := self._results.get((self.workspace.caller.role, asked, most))):
            return earlier
        try:
            table = self.engine.fetch(query, most + 1, ran)
        except FupanError as error:
            self._log(BETWEEN.join(ran) or asked, perf_counter() - started, error=str(error))
            raise
        sql = BETWEEN.join(ran)
        result = Result(hashlib.sha256(asked.encode()).hexdigest()[:12], sql, table[:most], len(table) > most)
        if (seconds := perf_counter() - started) > LONG_SECONDS:
            progress.info("  a query took %.0f s", seconds)
        kept = result.cited if cited and self._run else None
        self._log(sql, seconds, row_count=len(result.table), cut=result.cut, cited=kept)
        if cited:
            self._cited[asked] = result
        if self._results is not None:
            self._results[self.workspace.caller.role, asked, most] = result
        return result

    def once(self, probe: Callable[["Warehouse", *Of], T], *of: *Of) -> T:
        """What a probe finds stands while this is open. Every case of an evaluation needs the same few."""
        if (probe, of) not in self._found:
            self._found[probe, of] = probe(self, *of)
        found: T = self._found[probe, of]
        return found

    def tables_in(self, connection: str) -> list[str]:
        """What the connection's user may read, each as `table:` takes it."""
        return self.engine.connections.server(connection).names()

    def record(self, request: str, rows: Sequence[Mapping[str, Value]], seconds: float) -> Result:
        """Log rows that came from a service and not from SQL, so that claims can cite them too."""
        result = Result(hashlib.sha256(request.encode()).hexdigest()[:12], request, pa.Table.from_pylist(rows), False)
        self._log(request, seconds, row_count=len(rows), cited=result.cited)
        return result

    def record_refusal(self, sql: str, refusal: Refusal) -> None:
        text = sql[:LONGEST].replace("\0", "").encode(errors="replace").decode()
        self._log(text, 0, error=str(refusal))

    def forget(self) -> None:
        """Read the files anew from here on."""
        self._found.clear()
        self._cited.clear()
        self._results = None
        self._unique.clear()
        self.engine.forget()

    def require_bounded(self, spans: Sequence[Span]) -> None:
        days = sum((end - start).total_seconds() for start, end in spans) / 86400
        if days > self.limits.days:
            raise Refusal(
                f"this would read {math.ceil(days):,} days, and the limit is {self.limits.days:,}. Give a shorter "
                "--period, or raise limits.days."
            )

    def require_unique(self, tables: frozenset[str], query: exp.Query | None = None) -> None:
        """Where the query joins only some partitions of a table, only those are tested."""
        for table in sorted(tables):
            days, tested = _days_joined(query, table) if query else None, self._unique.setdefault(table, [])
            if any(each is None or (days and days.first in each and days.last in each) for each in tested):
                continue
            if example := next(iter(duplicated_keys(self, table, partitions=days).rows), None):
                key = ", ".join(f"{name} = {example[name]!r}" for name in self.dictionary.tables[table].key)
                raise DuplicatedKey(
                    f"{self.workspace.position(('tables', table, 'key'))}: table {table} has more than one row with "
                    f"{key}, so joining it would multiply rows. Remove the duplicates, or declare its whole key."
                )
            tested.append(days)

    def _log(self, sql: str, seconds: float, **outcome: Any) -> None:
        """No connection is held in between, where a query or a model may take minutes."""
        with connect(self.workspace) as store:
            log_query(store, self._run, sql, seconds, **outcome)


def _days_joined(query: exp.Query, table: str) -> Period | None:
    read = [each.meta.get("days") for each in query.find_all(exp.Table) if each.name == table]
    return hull(list(filter(None, read))) if read and all(read) else None


@contextmanager
def open_warehouse(workspace: Workspace, run: str | None = None, results: Results | None = None) -> Iterator[Warehouse]:
    dictionary = Dictionary(restricted(workspace))
    with keeping_open(workspace):
        with connect(workspace):
            pass  # A store that is out of order is told of now, and not after the first query.
        with closing(Engine(dictionary)) as engine:
            yield Warehouse(engine, run, results)


def plain(value: Any) -> Value:
    """A value of any SQL type as one that JSON has."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, date | datetime):
        return value.isoformat()
    return value if value is None or isinstance(value, int | str) else str(value)


def steadied(total: float) -> float:
    """A sum of floats without the last digits, which depend on the order in which threads finish."""
    return total if total.is_integer() else float(f"{total:.13g}")

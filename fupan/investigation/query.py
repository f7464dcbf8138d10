"""`fupan query`: metrics by dimensions and time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, get_args

from sqlglot import exp

from fupan.claims import Frozen
from fupan.errors import InputError, Refusal
from fupan.investigation.loading import find_extent, has_moved_on, local_now, survey
from fupan.investigation.scope import parse_filters, resolve_segment
from fupan.periods import MONTHS_IN, WEEK, Grain, Period, hull, widened
from fupan.semantic import terms
from fupan.semantic.compiler import Compiled, Selection, compile_metrics
from fupan.semantic.dictionary import Measure
from fupan.semantic.sparse import SparseQuery
from fupan.semantic.terms import Term
from fupan.settings.fields import Segment, Value
from fupan.warehouse.door import Warehouse, steadied
from fupan.warehouse.probes import require_computable, require_dimension, type_of


class Answer(Frozen):
    columns: list[str]
    rows: list[dict[str, Value]]
    sql: str
    period: str | None
    cut: bool
    row_count: int
    """How many rows the whole result has, whether or not it was cut."""
    incomplete: dict[str, datetime]
    """Tables that are not loaded to the period's end, with how far they are."""
    overlapping: list[str]
    """Distinct counts, whose rows do not add up to their total."""


@dataclass(frozen=True)
class Query:
    warehouse: Warehouse
    measures: Sequence[Measure]
    by: Mapping[str, Term]
    grain: Grain | None
    period: Period | None
    scope: Segment
    where: Sequence[Term] = ()

    @property
    def keys(self) -> dict[str, Term]:
        return {**({"time": terms.bucket(self.grain)} if self.grain else {}), **self.by}

    @property
    def timed(self) -> list[str]:
        tables = {table for measure in self.measures for table in measure.tables}
        return sorted(table for table in tables if self.warehouse.dictionary.tables[table].time)

    @cached_property
    def sparse(self) -> SparseQuery:
        return SparseQuery(self.warehouse.dictionary, self.keys, self.grain, self.scope)

    def compile(self) -> Compiled:
        def compile_parts(selection: Selection) -> Compiled:
            return self.warehouse.compile(replace(selection, where=[*selection.where, *self.where]))

        for table in self.timed:
            require_whole(table, self._step(table), self.grain, self.period)
        spans = [self.period.span] if self.period else None
        if any(measure.sparse for measure in self.measures):
            return self.sparse.compile([measure.name for measure in self.measures], spans, compile_parts)
        parts = [part for measure in self.measures for part in measure.parts.values()]
        selection = Selection(parts, spans, self.keys, [terms.inside(self.scope)])
        return compile_metrics(compile_parts(selection), self.measures, list(self.keys))

    def _step(self, name: str) -> Grain | None:
        """A column of dates has no hours, whether or not its table says so."""
        table, stated = self.warehouse.table(name), self.warehouse.dictionary.tables[name].grain
        is_dated = self.grain == "hour" and type_of(self.warehouse, table, table.stated_time) == "DATE"
        return stated or ("day" if is_dated else None)

    def answer(self, compiled: Compiled, limit: int | None = None) -> Answer:
        """`compiled` is this query's own, or one that is built on it."""
        warehouse, spine = self.warehouse, self.sparse.spine
        covered = self.period or _whole_extent(warehouse, self.timed)
        result = warehouse.run(compiled, min(limit or warehouse.limits.rows, warehouse.limits.rows))
        if result.cut and spine and not (self.period or limit):
            # A spine runs for decades, so its first rows may all lie before the data.
            raise Refusal(f"the times of {spine} make more than {len(result.table):,} rows. Give a --period.")

        incomplete = find_incomplete(warehouse, self.timed, covered) if covered else {}
        zone, columns = warehouse.workspace.settings.zone, result.table.column_names
        bucketed, shown = self.grain and "time" in columns, [each for each in self.measures if each.name in columns]
        rows, opening = [dict(row) for row in result.rows], covered.span[0] if covered else datetime.min
        for row in rows:
            start = datetime.fromisoformat(str(row["time"])) if bucketed else opening
            start = start.astimezone(zone) if start.tzinfo else start.replace(tzinfo=zone)
            row |= {"time": start.isoformat()} if bucketed else {}
            row |= {measure.name: _value(measure, row[measure.name], start, incomplete) for measure in shown}
        return Answer(
            columns=columns,
            rows=rows,
            sql=result.sql,
            period=str(covered) if covered else None,
            cut=result.cut,
            row_count=_count(warehouse, compiled) if result.cut else len(rows),
            incomplete=incomplete,
            overlapping=[measure.name for measure in shown if measure.overlaps and self.keys],
        )


def answer_query(
    warehouse: Warehouse,
    metrics: Sequence[str],
    *,
    by: Sequence[str] = (),
    grain: Grain | None = None,
    period: str | None = None,
    where: Sequence[str] = (),
    limit: int | None = None,
) -> Answer:
    dictionary, asked = warehouse.dictionary, Period.parse(period) if period is not None else None
    measures = [dictionary.measure(name) for name in dict.fromkeys(map(dictionary.find, metrics))]
    by = [dictionary.find_dimension(measures[0], word) for word in by] if measures else by
    for measure in measures:
        require_computable(warehouse, measure)
        for name in by:
            require_dimension(warehouse, measure, name)
    require_distinct([*(["time"] if grain else []), *dict.fromkeys(by), *(measure.name for measure in measures)])
    scope = resolve_segment(warehouse, measures, parse_filters(where))
    query = Query(warehouse, measures, {name: terms.dimension(name) for name in by}, grain, asked, scope)
    return query.answer(query.compile(), limit)


def require_distinct(columns: Sequence[str]) -> None:
    folded = [name.casefold() for name in columns]
    if twice := [name for name in folded if folded.count(name) > 1]:
        raise InputError(f'the result would have two columns called "{twice[0]}". Rename the metric or the dimension.')


def require_whole(table: str, step: Grain | None, grain: Grain | None, period: Period | None) -> None:
    """A row that stands for a month cannot be shared out among its days."""
    if step and grain and get_args(Grain).index(grain) < get_args(Grain).index(step):
        raise Refusal(f"table {table} is kept by {step}, so it cannot be split by {grain}. Use --grain {step}.")
    if step and period and (whole := widened(period, step)) != period:
        raise Refusal(
            f"table {table} is kept by {step}, and {period} cuts through one. Give whole {step}s, such as {whole}."
        )


def _value(measure: Measure, value: Any, start: datetime, incomplete: Mapping[str, datetime]) -> Value:
    """A table that has not loaded yet adds an unknown, not a zero. Infinity, which comes as text, is one too."""
    if any(incomplete[table] <= start for table in measure.tables if table in incomplete) or isinstance(value, str):
        return None
    return steadied(value) if measure.shape == "sum" and isinstance(value, float) else value


def _whole_extent(warehouse: Warehouse, tables: list[str]) -> Period | None:
    found = []
    for table in tables:
        extent = warehouse.once(find_extent, table)
        if extent.untimed:
            raise Refusal(
                f"{extent.untimed:,} rows of table {table} have no time, and may be total rows. Remove them, or give "
                "--period to leave them out."
            )
        if extent.first and extent.last:
            days, step = Period(extent.first.date(), extent.last.date()), warehouse.dictionary.tables[table].grain
            found.append(widened(days, step) if step in MONTHS_IN else days)
    if not found:
        return None
    warehouse.require_bounded([(period := hull(found)).span])
    return period


def find_incomplete(warehouse: Warehouse, tables: list[str], period: Period) -> dict[str, datetime]:
    # Only the end matters, so only the last weeks are read.
    tail = Period(max(period.first, period.last - 4 * WEEK), period.last)
    return {table: through for table in tables if (through := warehouse.once(_stops_at, table, tail))}


def _stops_at(warehouse: Warehouse, table: str, period: Period) -> datetime | None:
    if has_moved_on(warehouse, table, period, now := local_now(warehouse)):
        return None
    days = Period(period.first - 4 * WEEK, last := period.last).days
    if warehouse.dictionary.tables[table].loaded_through is None:
        # A last day that is whole settles it, and is judged by like weekdays alone: a seventh of the rows.
        end = survey(warehouse, table, Period(last, last), days[::-7], now)
        if end.rows[last] and end.through >= period.span[1]:
            return None
    through = survey(warehouse, table, period, days, now).through
    return through.replace(tzinfo=warehouse.workspace.settings.zone) if through < period.span[1] else None


def _count(warehouse: Warehouse, compiled: Compiled) -> int:
    counted = exp.select(exp.Count(this=exp.Star()).as_("count")).from_(compiled.tree.subquery("result"))
    return int(warehouse.run(counted).table[0][0].as_py())

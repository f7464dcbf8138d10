"""`fupan query`: metrics by dimensions and time."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, get_args

from sqlglot import exp

from fupan.claims import Frozen
from fupan.errors import InputError, Refusal
from fupan.investigation.loading import find_extent, local_now, survey
from fupan.investigation.scope import parse_filters, resolve_segment
from fupan.periods import DAY, WEEK, Grain, Period
from fupan.semantic import terms
from fupan.semantic.compiler import Compiled, Selection, compile_metrics
from fupan.semantic.dictionary import Measure
from fupan.semantic.sparse import SparseQuery
from fupan.settings.fields import Value
from fupan.warehouse.door import Warehouse, steadied
from fupan.warehouse.probes import require_computable, require_dimension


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
    keys = {"time": terms.bucket(grain)} if grain else {}
    for measure in measures:
        require_computable(warehouse, measure)
        for name in by:
            require_dimension(warehouse, measure, name)
    columns = [name.casefold() for name in (*keys, *dict.fromkeys(by), *(measure.name for measure in measures))]
    if twice := [name for name in columns if columns.count(name) > 1]:
        raise InputError(f'the result would have two columns called "{twice[0]}". Rename the metric or the dimension.')
    keys |= {name: terms.dimension(name) for name in by}
    scope = resolve_segment(warehouse, measures, parse_filters(where))

    tables = {table for measure in measures for table in measure.tables}
    timed = sorted(table for table in tables if dictionary.tables[table].time)
    for table in timed:
        require_whole(table, dictionary.tables[table].grain, grain, asked)
    covered = asked or _whole_extent(warehouse, timed)
    spans, names = [asked.span] if asked else None, [measure.name for measure in measures]
    sparse = SparseQuery(dictionary, keys, grain, scope)
    if any(measure.sparse for measure in measures):
        compiled = sparse.compile(names, spans, warehouse.compile)
    else:
        parts = [part for measure in measures for part in measure.parts.values()]
        selection = Selection(parts, spans, keys, [terms.inside(scope)])
        compiled = compile_metrics(warehouse.compile(selection), measures, list(keys))
    result = warehouse.run(compiled, min(limit or warehouse.limits.rows, warehouse.limits.rows))
    if result.cut and sparse.spine and not (asked or limit):
        # A spine runs for decades, so its first rows may all lie before the data.
        raise Refusal(f"the times of {sparse.spine} make more than {len(result.table):,} rows. Give a --period.")

    incomplete = find_incomplete(warehouse, timed, covered) if covered else {}
    zone = warehouse.workspace.settings.zone
    rows = [dict(row) for row in result.rows]
    for row in rows:
        start = datetime.fromisoformat(str(row["time"])) if grain else covered.span[0] if covered else datetime.min
        start = start.astimezone(zone) if start.tzinfo else start.replace(tzinfo=zone)
        row |= {"time": start.isoformat()} if grain else {}
        row |= {measure.name: _value(measure, row[measure.name], start, incomplete) for measure in measures}
    return Answer(
        columns=result.table.column_names,
        rows=rows,
        sql=result.sql,
        period=str(covered) if covered else None,
        cut=result.cut,
        row_count=_count(warehouse, compiled) if result.cut else len(rows),
        incomplete=incomplete,
        overlapping=[measure.name for measure in measures if measure.overlaps and keys],
    )


def require_whole(table: str, step: Grain | None, grain: Grain | None, period: Period | None) -> None:
    """A row that stands for a month cannot be shared out among its days."""
    if step and grain and get_args(Grain).index(grain) < get_args(Grain).index(step):
        raise Refusal(f"table {table} is kept by {step}, so it cannot be split by {grain}. Use --grain {step}.")
    if step and period and not (_starts(step, period.first) and _starts(step, period.last + DAY)):
        raise Refusal(f"table {table} is kept by {step}, and {period} cuts through one. Give whole {step}s.")


def _starts(grain: Grain, day: date) -> bool:
    if months := {"month": 1, "quarter": 3, "year": 12}.get(grain):
        return day.day == 1 and (day.month - 1) % months == 0
    return grain != "week" or day.weekday() == 0


def _value(measure: Measure, value: Any, start: datetime, incomplete: Mapping[str, datetime]) -> Value:
    """A table that has not loaded yet adds an unknown, not a zero. Infinity, which comes as text, is one too."""
    if any(incomplete[table] <= start for table in measure.tables if table in incomplete) or isinstance(value, str):
        return None
    return steadied(value) if measure.shape == "sum" and isinstance(value, float) else value


def _whole_extent(warehouse: Warehouse, tables: list[str]) -> Period | None:
    days = []
    for table in tables:
        extent = find_extent(warehouse, table)
        if extent.untimed:
            raise Refusal(
                f"{extent.untimed:,} rows of table {table} have no time, and may be total rows. Remove them, or give "
                "--period to leave them out."
            )
        days += [end.date() for end in (extent.first, extent.last) if end]
    if not days:
        return None
    warehouse.require_bounded([(period := Period(min(days), max(days))).span])
    return period


def find_incomplete(warehouse: Warehouse, tables: list[str], period: Period) -> dict[str, datetime]:
    # Only the end matters, so only the last weeks are read.
    tail = Period(max(period.first, period.last - 4 * WEEK), period.last)
    context = Period(tail.first - 4 * WEEK, tail.first).days
    now, zone = local_now(warehouse), warehouse.workspace.settings.zone
    found: dict[str, datetime] = {}
    for table in tables:
        through = survey(warehouse, table, tail, context, now).through
        found |= {table: through.replace(tzinfo=zone)} if through < period.span[1] else {}
    return found


def _count(warehouse: Warehouse, compiled: Compiled) -> int:
    counted = exp.select(exp.Count(this=exp.Star()).as_("count")).from_(compiled.tree.subquery("result"))
    return int(warehouse.run(counted).table[0][0].as_py())

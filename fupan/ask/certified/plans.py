"""From a lookup to one SELECT: the metric query, and what is averaged, compared, ranked or counted on top of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

from sqlglot import exp

from fupan.errors import Refusal
from fupan.investigation.query import Answer, Query, require_distinct, require_whole
from fupan.lookups import CALENDAR, HOUR, TIME, WEEKDAY, WEEKEND, Lookup
from fupan.periods import Grain, Period, around
from fupan.semantic import terms
from fupan.semantic.binding import Binding
from fupan.semantic.compiler import Compiled, Selection, in_order
from fupan.semantic.dictionary import Measure
from fupan.semantic.expressions import column
from fupan.semantic.parts import leaf, row_count
from fupan.semantic.terms import Term
from fupan.settings.dictionary import Metric
from fupan.settings.fields import Value
from fupan.warehouse.door import Warehouse
from fupan.warehouse.probes import require_computable

COUNT = "count"
_TESTS = {">": exp.GT, ">=": exp.GTE, "<": exp.LT, "<=": exp.LTE, "=": exp.EQ}
_OWN, _PLACE, _PER = "_own", "_place", "_per"


def weekday(table: Binding) -> exp.Expr:
    return exp.func("isodow", exp.cast(table.local, "timestamp"), dialect="duckdb")


_CALENDAR: dict[str, Term] = {
    WEEKDAY: weekday,
    WEEKEND: lambda table: exp.paren(weekday(table) > 5),
    HOUR: terms.hour_of_day,
}


@dataclass(frozen=True)
class Plan:
    warehouse: Warehouse
    lookup: Lookup
    data: Period | None

    def answer(self) -> Answer:
        lookup, period = self.lookup, _period(self.lookup.period)
        for measure in self.measures:
            require_computable(self.warehouse, measure)
        self._require_fine_rows()
        require_distinct([*lookup.splits, *self.columns])
        query = self._query(lookup, period)
        compiled = self._figures(lookup, period, query)
        if lookup.baseline:
            compiled = self._compared(compiled, period)
        elif lookup.share_of:
            compiled = self._shared(compiled, period)
        return query.answer(replace(compiled, tree=self._chosen(compiled.tree)))

    @cached_property
    def measures(self) -> list[Measure]:
        if not self.lookup.table:
            return [self.warehouse.dictionary.measure(name) for name in self.lookup.metrics]
        rows = replace(row_count(self.lookup.table), name="_rows")
        return [Measure(rows.name, Metric(sql="count(*)", table=rows.table), leaf(rows), {rows.name: rows})]

    @property
    def columns(self) -> list[str]:
        lookup = self.lookup
        return [lookup.column(name, figure) for name in lookup.metrics for figure in lookup.figures]

    def _require_fine_rows(self) -> None:
        """A month's row has a date, but that is not the weekday or the day on which its business was done."""
        lookup = self.lookup
        used = set(filter(self._of_time, [*lookup.by, *lookup.scope, *lookup.excluded, lookup.per or ""]))
        grain: Grain | None = "hour" if HOUR in used else "day" if used else None
        for table in {table for measure in self.measures for table in measure.tables}:
            for days in [None, *map(Period.parse, lookup.days)]:
                require_whole(table, self.warehouse.dictionary.tables[table].grain, grain, days)

    def days_with_rows(self, period: Period | None) -> int | None:
        """None unless a daily average counts the days without rows, of one table that is kept by day or finer."""
        if self.lookup.per != "day" or all(measure.pools for measure in self.measures):
            return None
        table, *others = {table for measure in self.measures for table in measure.tables}
        if others or self.warehouse.dictionary.tables[table].grain not in (None, "hour", "day"):
            return None
        spans, where = [period.span] if period else None, list(self._conditions(self.lookup))
        return len(self.warehouse.fetch(Selection([row_count(table)], spans, {_PER: terms.day}, where)).table)

    def _query(self, lookup: Lookup, period: Period | None) -> Query:
        keys = {name: self._term(name) for name in lookup.by}
        if lookup.per:
            keys[_PER] = terms.bucket(lookup.per) if _is_grain(lookup.per) else self._term(lookup.per)  # type: ignore[arg-type]
        scope = {name: values for name, values in lookup.scope.items() if not self._of_time(name)}
        return Query(self.warehouse, self.measures, keys, lookup.grain, period, scope, list(self._conditions(lookup)))

    def _of_time(self, name: str) -> bool:
        return name in CALENDAR and name not in self.warehouse.dictionary.reachable(self.measures[0].tables[0])

    def _term(self, name: str) -> Term:
        return _CALENDAR[name] if self._of_time(name) else terms.dimension(name)

    def _conditions(self, lookup: Lookup) -> Iterator[Term]:
        def among(name: str, values: list[Value]) -> Term:
            return (
                (lambda table: self._term(name)(table).isin(*values))
                if self._of_time(name)
                else terms.inside({name: values})
            )

        yield from (among(name, values) for name, values in lookup.scope.items() if self._of_time(name))
        yield from (terms.opposite(among(name, values)) for name, values in lookup.excluded.items())
        if lookup.days:
            yield terms.during([Period.parse(each).span for each in lookup.days])

    def _figures(self, lookup: Lookup, period: Period | None, query: Query | None = None) -> Compiled:
        compiled = (query or self._query(lookup, period)).compile()
        if not lookup.per:
            return compiled
        buckets = self.buckets(period)

        def average(measure: Measure) -> exp.Expr:
            own = column(measure.name)
            value = (
                exp.Sum(this=own) / exp.convert(float(buckets)) if buckets and not measure.pools else exp.Avg(this=own)
            )
            return value.as_(lookup.column(measure.name), quoted=True)

        select = exp.select(*map(column, lookup.splits), *map(average, self.measures)).from_(
            _rows(compiled.tree, "each")
        )
        return replace(compiled, tree=in_order(_grouped(select, lookup.splits), len(lookup.splits)))

    def buckets(self, period: Period | None) -> int | None:
        """How many an average is over, those without rows included. None where only the rows can tell."""
        lookup, whole = self.lookup, period or self.data
        if not (whole and self.data and _is_grain(lookup.per)) or lookup.grain or set(CALENDAR) & set(lookup.by):
            return None

        def kept(name: str, value: int) -> bool:
            return value in lookup.scope.get(name, [value]) and value not in lookup.excluded.get(name, [])

        stretches = list(map(Period.parse, lookup.days)) or [whole]
        days = [day for each in stretches for day in each.days if day in self.data and kept(WEEKDAY, day.isoweekday())]
        if lookup.per == "hour":
            return len(days) * sum(kept(HOUR, hour) for hour in range(24))
        return len({around(day, lookup.per) for day in days})  # type: ignore[arg-type]

    def _compared(self, current: Compiled, period: Period | None) -> Compiled:
        """Stacking and grouping again keeps a row that only one side has, and matches null keys."""
        lookup, baseline = self.lookup, Period.parse(str(self.lookup.baseline))
        assert period
        before = self._figures(lookup, baseline)
        moved = {TIME: _laid_over(period, baseline, lookup.grain)} if lookup.grain else {}
        stacked = self._stacked(current, before, [moved.get(name, column(name)) for name in lookup.splits])
        values = []
        for measure in self.measures:
            name = lookup.column(measure.name)
            now, then = (exp.Max(this=column(each)) for each in (name, f"_{name}"))
            # A bucket before the data began is unknown, but a segment without rows has none.
            if measure.shape == "sum" and not measure.pools and not measure.sparse and not lookup.grain:
                now, then = (exp.func("coalesce", each, exp.convert(0)) for each in (now, then))  # type: ignore[assignment]
            growth = exp.case().when(then > 0, _fraction(now, then) - 1)
            figures = zip(lookup.figures, (now, then, now - then, growth), strict=True)
            values += [value.as_(lookup.column(measure.name, figure), quoted=True) for figure, value in figures]
        select = _grouped(exp.select(*map(column, lookup.splits), *values).from_(stacked), lookup.splits)
        select = select.having(exp.Max(this=column(_OWN)).eq(1)) if lookup.grain else select
        return Compiled(in_order(select, len(lookup.splits)), current.joined | before.joined)

    def _shared(self, part: Compiled, period: Period | None) -> Compiled:
        """The whole is a query of its own, since the parts of a distinct count add up to more than it."""
        lookup, told = self.lookup, self.lookup.share_of
        update = {
            "by": [name for name in lookup.by if name not in told],
            "grain": None if TIME in told else lookup.grain,
            "scope": {name: values for name, values in lookup.scope.items() if name not in told},
            "excluded": {
                name: values for name, values in lookup.excluded.items() if name not in told or name in lookup.by
            },
        }
        wider = lookup.model_copy(update=update)
        whole = self._figures(wider, period)
        stacked = self._stacked(
            part, whole, [column(name) if name in wider.splits else exp.null() for name in lookup.splits]
        )
        values = []
        for name in lookup.metrics:
            total = exp.Window(this=exp.Max(this=column(f"_{name}")), partition_by=list(map(column, wider.splits)))
            share = exp.case().when(total.neq(0), _fraction(column(name), total))
            values += [column(name), share.as_(lookup.column(name, "share"), quoted=True)]
        both = exp.select(*map(column, [*lookup.splits, _OWN]), *values).from_(stacked)
        select = exp.select(*map(column, [*lookup.splits, *self.columns])).from_(both.subquery("shares"))
        return Compiled(in_order(select.where(column(_OWN).eq(1)), len(lookup.splits)), part.joined | whole.joined)

    def _stacked(self, own: Compiled, other: Compiled, keys: Sequence[exp.Expr]) -> exp.Subquery:
        """The other side's figures get names that start with an underscore."""
        names = [self.lookup.column(name) for name in self.lookup.metrics]
        labels = [*self.lookup.splits, *names, *(f"_{name}" for name in names), _OWN]
        values, nulls = list(map(column, names)), [exp.null() for _ in names]
        sides = {
            "own": (own, [*map(column, self.lookup.splits), *values, *nulls, exp.convert(1)]),
            "other": (other, [*keys, *nulls, *values, exp.convert(0)]),
        }
        selects = [
            exp.select(*(cell.as_(label, quoted=True) for cell, label in zip(cells, labels, strict=True))).from_(
                _rows(side.tree, alias)
            )
            for alias, (side, cells) in sides.items()
        ]
        return exp.union(*selects, distinct=False).subquery("sides")

    def _chosen(self, tree: exp.Select) -> exp.Select:
        lookup, rank = self.lookup, self.lookup.rank
        if not (rank or lookup.thresholds or lookup.table or lookup.counted):
            return tree
        shown = [*lookup.splits, *self.columns]
        select = exp.select(*map(column, shown)).from_(_rows(tree, "figures"))
        for each in lookup.thresholds:
            tested = column(lookup.column(each.metric, each.figure))
            select = select.where(_TESTS[each.test](this=tested, expression=exp.convert(each.value)))
        for name in lookup.splits if lookup.table else ():
            select = select.where(exp.not_(column(name).is_(exp.null())))
        if lookup.counted:
            count = exp.Count(this=exp.Star()).as_(COUNT, quoted=True)
            select = _grouped(select.select(*map(column, lookup.within), count, append=False), lookup.within)
            return in_order(select, len(lookup.within))
        if not rank:
            return in_order(select, len(lookup.splits))
        figure = column(lookup.column(rank.metric, rank.figure))
        order = exp.Ordered(this=figure, desc=rank.descending, nulls_first=False)
        if rank.count:
            place = exp.Window(
                this=exp.DenseRank() if rank.last_only else exp.Rank(),
                partition_by=list(map(column, lookup.within)),
                order=exp.Order(expressions=[order.copy()]),
            )
            placed = select.select(place.as_(_PLACE, quoted=True)).where(exp.not_(figure.is_(exp.null())))
            kept = column(_PLACE).eq(rank.count) if rank.last_only else column(_PLACE) <= rank.count
            select = exp.select(*map(column, shown)).from_(placed.subquery("placed")).where(kept)
        within, others = (
            [
                exp.Ordered(this=column(name), nulls_first=False)
                for name in lookup.splits
                if (name in lookup.within) == side
            ]
            for side in (True, False)
        )
        return select.order_by(*within, order, *others)


def _period(text: str | None) -> Period | None:
    return Period.parse(text) if text else None


def _is_grain(name: str | None) -> bool:
    return name in get_args(Grain)


def _rows(tree: exp.Select, alias: str) -> exp.Subquery:
    inner = tree.copy()
    inner.set("order", None)
    return inner.subquery(alias, copy=False)


def _grouped(select: exp.Select, keys: Sequence[str]) -> exp.Select:
    return select.group_by(*map(column, keys)) if keys else select


def _fraction(part: exp.Expr, whole: exp.Expr) -> exp.Expr:
    return exp.cast(part, "double") / whole


def _laid_over(period: Period, baseline: Period, grain: Grain) -> exp.Expr:
    """The baseline's buckets at the times of the period's, first on first."""
    unit = "day" if grain == "hour" else grain
    own, other = around(period.first, unit).first, around(baseline.first, unit).first
    months = 12 * (own.year - other.year) + own.month - other.month
    count, step = ((own - other).days, "DAY") if unit in ("day", "week") else (months, "MONTH")
    if count == 0:
        raise Refusal(
            f"the period and its baseline start in the same {unit}. Compare them without splitting by {unit}."
        )
    return column(TIME) + exp.Interval(this=exp.Literal.string(str(count)), unit=exp.var(step))

"""What queries group and filter by. A term gives its SQL once it is bound to a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta

from sqlglot import exp

from fupan.periods import Grain, Span
from fupan.semantic.binding import Binding
from fupan.semantic.expressions import DIALECT
from fupan.settings.fields import Segment, Value

Term = Callable[[Binding], exp.Expr]


def dimension(name: str) -> Term:
    return lambda table: table.dimension(name)


def day(table: Binding) -> exp.Expr:
    return exp.cast(table.local, "date")


def first_day(step: Grain, weekday: int) -> Term:
    """Of the row's step. Weeks start on `weekday`."""

    def bind(table: Binding) -> exp.Expr:
        if step == "day":
            return day(table)
        if step != "week" or not weekday:
            return exp.cast(bucket(step)(table), "date")
        start = exp.TimestampTrunc(this=exp.cast(day(table) - weekday, "timestamp"), unit=exp.var("WEEK"))
        return exp.cast(start, "date") + weekday

    return bind


def hour_of_day(table: Binding) -> exp.Expr:
    return exp.func("hour", exp.cast(table.local, "timestamp"))


def bucket(grain: Grain) -> Term:
    """The start of the row's hour as an instant, or of its longer bucket on the wall clock."""

    def bind(table: Binding) -> exp.Expr:
        local = exp.cast(table.local, "timestamp")
        start = exp.TimestampTrunc(this=local, unit=exp.var(grain.upper()))
        if grain != "hour":
            return start
        if not table.zoned:
            return exp.AtTimeZone(this=start, zone=table.zone)
        # Truncating on the wall clock would merge the two 01:00 hours of autumn, so step back from the instant.
        return table.time - exp.paren(local - start)

    return bind


def during(spans: Sequence[Span]) -> Term:
    """Ranges of the time itself, and not of its day, so that a reader can skip row groups and partitions."""

    def bind(table: Binding) -> exp.Expr:
        time = table.time
        ranges = [exp.and_(time >= table.moment(start), time < table.moment(end), copy=False) for start, end in spans]
        return exp.or_(*ranges, copy=False) if ranges else exp.false()

    return bind


def in_partitions(spans: Sequence[Span]) -> Term:
    """True of every row during the spans, and lets a warehouse skip most others unread."""

    def bind(table: Binding) -> exp.Expr:
        if not table.partition or not spans:
            return exp.true()
        ranges = [table.partitioned(start.date(), (end - timedelta.resolution).date()) for start, end in spans]
        return exp.or_(*ranges, copy=False)

    return bind


def within_hours(hours: range) -> Term:
    return lambda table: hour_of_day(table).between(hours[0], hours[-1])


def inside(segment: Segment) -> Term:
    """True or false for every row, never null."""

    def bind(table: Binding) -> exp.Expr:
        tests = [_among(table.dimension(name), values) for name, values in segment.items()]
        return exp.and_(*tests, copy=False) if tests else exp.true()

    return bind


def opposite(term: Term) -> Term:
    return lambda table: exp.not_(term(table), copy=False)


def all_of(terms: Iterable[Term]) -> Term:
    listed = list(terms)
    return lambda table: exp.and_(*(term(table) for term in listed), copy=False) if listed else exp.true()


def labelled(cases: Mapping[str, Term]) -> Term:
    """The label of the first case that holds. One of them must."""
    *tested, last = cases

    def bind(table: Binding) -> exp.Expr:
        branches = [exp.If(this=cases[label](table), true=exp.convert(label)) for label in tested]
        return exp.Case(ifs=branches, default=exp.convert(last)) if tested else exp.convert(last)

    return bind


def position(name: str, kept: list[Value]) -> Term:
    """The value's place among the kept ones, from 1. All other values give null."""

    def bind(table: Binding) -> exp.Expr:
        subject = table.dimension(name)
        if isinstance(subject, exp.Column) and table.type_of(subject) == "VARCHAR":
            # DuckDB does this once for each distinct text, and CASE once for each row.
            return exp.func("list_position", exp.convert(kept), subject, dialect=DIALECT)
        places = enumerate(kept, 1)
        return exp.Case(ifs=[exp.If(this=_among(subject, [value]), true=exp.convert(place)) for place, value in places])

    return bind


def _among(subject: exp.Expr, values: list[Value]) -> exp.Expr:
    null = subject.is_(exp.null())
    if not (present := [value for value in values if value is not None]):
        return null if values else exp.false()
    listed = subject.isin(*present)
    return exp.or_(listed, null) if None in values else exp.and_(listed, exp.not_(null))

"""The aggregates at the leaves of a metric."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlglot import exp

from fupan.errors import InputError
from fupan.semantic.expressions import DIALECT, column, parse_expression
from fupan.yaml_values import Place

Kind = Literal["sum", "count", "distinct", "shared", "quantile", "min", "max"]
"""`shared` is a distinct count in which each thing is split evenly among the groups that it appears in."""

_NAMED = {"mean": exp.Avg, "fsum": exp.Sum}
_MOMENTS = ("date", "timestamp", "timestampntz")


@dataclass(frozen=True)
class Part:
    """One aggregate over one table. A count without an argument counts rows."""

    name: str
    table: str
    kind: Kind
    argument: exp.Expr | None = None
    condition: exp.Expr | None = None
    level: float = 0.5
    discrete: bool = False
    times: bool = False
    """Whether it counts its table's distinct times or days, which is what a level is averaged over."""
    place: Place = field(default=(), compare=False)

    @property
    def adds(self) -> bool:
        return self.kind in ("sum", "count")

    @property
    def adds_by_day(self) -> bool:
        """Segments share their times, but days do not."""
        return self.adds or self.times

    @property
    def counts(self) -> bool:
        """Whether no rows give zero, rather than no value."""
        return self.kind in ("sum", "count", "distinct", "shared")

    def where(self, condition: exp.Expr | None) -> "Part":
        return replace(self, condition=exp.and_(self.condition, condition)) if condition else self


def row_count(table: str) -> Part:
    return Part(f"{table}.rows", table, "count", place=("tables", table))


def is_aggregate(node: exp.Expr) -> bool:
    named = isinstance(node, exp.Anonymous) and node.name.lower() in _NAMED
    return named or isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup)


def counts_times(part: Part, time: str | None) -> bool:
    """`time` is the table's setting: a column's name, however odd, or else SQL."""
    if not (time and part.kind == "distinct" and part.argument):
        return False
    spellings = {time.casefold()}
    with suppress(InputError):
        spellings.add(_spelling(parse_expression(time)))
    return _spelling(part.argument) in spellings


def _spelling(time: exp.Expr) -> str:
    if isinstance(time, exp.Paren) or (isinstance(time, exp.Cast) and time.to.is_type(*_MOMENTS)):
        return _spelling(time.this)
    return time.sql(DIALECT).replace('"', "").casefold()


def split_aggregate(node: exp.Expr, blank: Part) -> list[Part]:
    """The aggregate as one part, or a mean as its sum and its count. `blank` gives the name, table and place."""
    if isinstance(node, exp.Filter):
        return split_aggregate(node.this, blank.where(node.expression.this))
    written = node.sql(DIALECT)
    if isinstance(node, exp.Anonymous) and node.name.lower() in _NAMED and len(node.expressions) == 1:
        node = _NAMED[node.name.lower()](this=node.expressions[0])
    if isinstance(node, exp.WithinGroup) and not node.expression.expressions[0].args.get("desc"):
        node = type(node.this)(this=node.expression.expressions[0].this, expression=node.this.this)

    argument = node.this
    if isinstance(argument, exp.Expr) and any(map(is_aggregate, argument.walk())):
        raise InputError(f"`{written}` has an aggregate inside an aggregate. Aggregate first in a `source: {{sql}}`.")
    if isinstance(node, exp.Count) and isinstance(argument, exp.Distinct) and argument.expressions:
        [first, *others] = argument.expressions
        return [replace(blank, kind="distinct", argument=exp.tuple_(first, *others) if others else first)]
    if not isinstance(argument, exp.Distinct | exp.Order) and (
        parts := _plain(node, replace(blank, argument=argument))
    ):
        return parts
    raise InputError(
        f"`{written}` is not supported. Use sum, count, count(distinct), avg, median, quantile_cont, quantile_disc, "
        "min or max."
    )


def _plain(node: exp.Expr, part: Part) -> list[Part]:
    match node:
        case exp.Count():
            return [replace(part, kind="count", argument=None if isinstance(node.this, exp.Star) else node.this)]
        case exp.CountIf():
            return [replace(part, kind="count", argument=None).where(node.this)]
        case exp.Sum():
            return [replace(part, kind="sum")]
        case exp.Avg():
            return [replace(part, kind="sum"), replace(part, kind="count")]
        case exp.Min() | exp.Max() if not node.expressions:
            return [replace(part, kind="min" if isinstance(node, exp.Min) else "max")]
        case exp.Median():
            return [replace(part, kind="quantile")]
        case exp.PercentileCont() | exp.PercentileDisc() | exp.Quantile() if not isinstance(node, exp.ApproxQuantile):
            level = node.args.get("quantile") or node.expression
            if not (level and level.is_number and 0 <= float(level.to_py()) <= 1):
                raise InputError(f"`{node.sql(DIALECT)}` needs one level between 0 and 1, such as 0.9.")
            discrete = not isinstance(node, exp.PercentileCont)
            return [replace(part, kind="quantile", level=float(level.to_py()), discrete=discrete)]
    return []


def leaf(part: Part) -> exp.Column:
    """What stands for the part in a metric's tree."""
    return column(part.name)

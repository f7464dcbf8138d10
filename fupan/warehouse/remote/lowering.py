"""A SELECT in DuckDB's dialect as one with the same rows that uses less of the language."""

from sqlglot import exp

from fupan.semantic.expressions import column
from fupan.warehouse.remote.forms import fill
from fupan.warehouse.remote.rules import macro

QUANTILES = (exp.PercentileCont, exp.PercentileDisc)
_LOWER = "floor(:b * (:c - 1)) + 1"


def lower(select: exp.Select, *, ranked: bool) -> exp.Select:
    """`ranked` is for a warehouse without exact quantiles."""
    select = select.copy()
    _spell_out_groups(select)
    for node in _own(select):
        if isinstance(node, exp.Median):
            node.replace(exp.PercentileCont(this=node.this, expression=exp.Literal.number(0.5)))
    for node in _own(select):
        if isinstance(node, exp.Filter):
            node.replace(_filtered(node.this, node.expression.this))
    if ranked and any(isinstance(node, QUANTILES) for node in _own(select)):
        return _ranked(select)
    return select


def is_aggregate(node: exp.Expr) -> bool:
    named = isinstance(node, exp.Anonymous) and node.name.lower() == "fsum"
    return (named or isinstance(node, exp.AggFunc)) and not isinstance(node.parent, exp.Window)


def _own(select: exp.Select) -> list[exp.Expr]:
    """Its nodes without those of its subqueries, inner ones first."""
    return list(select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query)))[::-1]


def _spell_out_groups(select: exp.Select) -> None:
    if (group := select.args.get("group")) and group.args.get("all"):
        plain = [n for n, value in enumerate(select.selects, 1) if not any(map(is_aggregate, value.walk()))]
        select.set("group", exp.Group(expressions=list(map(exp.convert, plain))) if plain else None)


def _filtered(call: exp.Expr, condition: exp.Expr) -> exp.Expr:
    """Aggregates skip nulls, so FILTER is a CASE."""
    holder = call.this if isinstance(call.this, exp.Distinct) else call
    operand = holder.expressions[0] if isinstance(holder, exp.Distinct | exp.Anonymous) else holder.this
    kept = exp.convert(1) if isinstance(operand, exp.Star) else operand.copy()
    operand.replace(exp.Case(ifs=[exp.If(this=condition, true=kept)]))
    return call


def _ranked(select: exp.Select) -> exp.Select:
    """Number each group's rows in a subquery, and pick the quantile's neighbours by their numbers."""
    inner: dict[exp.Expr, str] = {}

    def passed(value: exp.Expr) -> exp.Expr:
        return column(inner.setdefault(value.copy(), f"_{len(inner)}"), "ranked")

    groups = select.args["group"].expressions if select.args.get("group") else []
    keys = [select.selects[int(key.name) - 1].unalias().copy() if key.is_int else key.copy() for key in groups]

    def quantile(call: exp.Expr) -> exp.Expr:
        value, level = call.this, call.expression
        within = [key.copy() for key in keys if key.find(exp.Column)]
        order = exp.Order(expressions=[exp.Ordered(this=value.copy(), nulls_first=False)])
        rank = passed(exp.Window(this=exp.RowNumber(), partition_by=[key.copy() for key in within], order=order))
        size = passed(exp.Window(this=exp.Count(this=value.copy()), partition_by=within))

        def at(place: str) -> exp.Expr:
            picked = exp.Case(ifs=[exp.If(this=rank.eq(fill(macro(place), rank, level, size)), true=passed(value))])
            return exp.Max(this=picked)

        if isinstance(call, exp.PercentileDisc):
            return at("greatest(ceil(:b * :c), 1)")
        share = fill(macro("max(:a * (:b - 1) - floor(:a * (:b - 1)))"), level, size)
        return fill(macro("(:a + (:b - :a) * :c)"), at(_LOWER), at("ceil(:b * (:c - 1)) + 1"), share)

    def outer(node: exp.Expr) -> exp.Expr:
        if isinstance(node, QUANTILES):
            return quantile(node)
        if node in keys and node.find(exp.Column):
            return passed(node)
        if isinstance(node, exp.Column) and (node.table or node.find_ancestor(exp.AggFunc, exp.Anonymous)):
            return passed(node)
        return node

    rows = exp.Select(**{name: select.args.pop(name, None) for name in ("from_", "joins", "where")})
    select.set(
        "expressions", [value.as_(value.name) if isinstance(value, exp.Column) else value for value in select.selects]
    )
    picking = select.transform(outer)
    assert isinstance(picking, exp.Select)
    rows.set("expressions", [value.as_(name) for value, name in inner.items()])
    return picking.from_(rows.subquery("ranked"))

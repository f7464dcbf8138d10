"""The project's SQL, and the Jinja in its filters, as SQL in DuckDB's dialect. Nothing is executed."""

from collections.abc import Sequence
from typing import Any

import sqlglot
from jinja2 import Environment, TemplateSyntaxError, nodes
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from fupan.errors import InputError
from fupan.onboarding.dbt.manifest import Element, Inexact
from fupan.semantic.expressions import DIALECT, LONGEST, parse_expression
from fupan.semantic.paths import OWN

_PARAMETERS = {
    "Dimension": ["name", "entity_path"],
    "TimeDimension": ["time_dimension_name", "time_granularity_name", "entity_path", "descending", "date_part_name"],
    "Entity": ["entity_name", "entity_path"],
}
_METHODS = {"grain": "time_granularity_name", "date_part": "date_part_name"}


def translated(sql: str, dialect: str) -> exp.Expr:
    if len(sql) > LONGEST:
        raise Inexact(f"its SQL is longer than {LONGEST:,} characters")
    try:
        [tree] = filter(None, sqlglot.parse(sql, read=dialect))
        for division in tree.find_all(exp.Div):
            if division.args.get("typed") and not any(map(_fractional, division.iter_expressions())):
                raise Inexact(
                    f"in {dialect}, `{division.sql(dialect)}` drops the remainder if both sides are whole numbers. "
                    "Multiply one by 1.0"
                )
        return parse_expression(tree.sql(DIALECT, comments=False, unsupported_level=ErrorLevel.RAISE))
    except (SqlglotError, InputError, ValueError, RecursionError):
        raise Inexact(f"`{' '.join(sql.split())}` is not a plain expression that DuckDB's dialect can say") from None


def value_of(element: Element, dialect: str) -> exp.Expr:
    return translated(element.expr, dialect) if element.expr else exp.column(element.name)


def condition(templates: Sequence[str], dialect: str) -> exp.Expr | None:
    """All of the filters, with each Dimension, TimeDimension and Entity as the name of a dimension."""
    conditions = [translated(_rendered(template), dialect) for template in dict.fromkeys(templates)]
    return exp.and_(*conditions) if conditions else None


def _fractional(node: exp.Expr) -> bool:
    node = node.unnest()
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.REAL_TYPES)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Neg | exp.Coalesce | exp.Nullif):
        return any(map(_fractional, node.iter_expressions()))
    return node.is_number and not node.is_int


def _rendered(template: str) -> str:
    try:
        body = Environment().parse(template).body
    except (TemplateSyntaxError, RecursionError):
        raise Inexact("a filter is not valid Jinja") from None
    pieces = [piece for node in body for piece in (node.nodes if isinstance(node, nodes.Output) else [node])]
    return "".join(piece.data if isinstance(piece, nodes.TemplateData) else _name(piece) for piece in pieces)


def _name(call: nodes.Node) -> str:
    unknown = Inexact("a filter has Jinja other than Dimension, TimeDimension and Entity with plain arguments")
    given: dict[str, Any] = {}
    while isinstance(call, nodes.Call) and isinstance(call.node, nodes.Getattr) and call.node.attr in _METHODS:
        values = [*call.args, *(keyword.value for keyword in call.kwargs)]
        given.setdefault(_METHODS[call.node.attr], _constant(values[0], unknown) if values else None)
        call = call.node.node
    if not (isinstance(call, nodes.Call) and isinstance(call.node, nodes.Name)) or call.dyn_args or call.dyn_kwargs:
        raise unknown
    if call.node.name == "Metric":
        raise Inexact("it is filtered by another metric")
    parameters = _PARAMETERS.get(call.node.name, [])
    arguments = dict(zip(parameters, call.args, strict=False)) | {each.key: each.value for each in call.kwargs}
    if not parameters or parameters[0] not in arguments or not set(arguments) <= set(parameters):
        raise unknown
    given = {key: _constant(value, unknown) for key, value in arguments.items()} | given
    part, path = given.get("date_part_name"), given.get("entity_path") or []
    suffix = f"extract_{part}" if part else given.get("time_granularity_name")
    steps = [*(path if isinstance(path, list) else [path]), given[parameters[0]]]
    name = "__".join(map(str, steps)).lower()
    if suffix and not name.endswith(f"__{suffix}".lower()):
        name = f"{name}__{suffix}".lower()
    if not name.isidentifier():
        raise unknown
    # A bare name would be taken for a column, if there is one.
    return name if "__" in name or name == "metric_time" else f"{OWN}__{name}"


def _constant(node: nodes.Node, unknown: Inexact) -> Any:
    if isinstance(node, nodes.List | nodes.Tuple):
        return [_constant(item, unknown) for item in node.items]
    if not isinstance(node, nodes.Const):
        raise unknown
    return node.value

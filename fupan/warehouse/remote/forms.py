"""How each warehouse spells the few operations that all translation is reduced to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.parser import Parser

Form = str | Callable[..., exp.Expr]
"""SQL with the operands `:a`, `:b` and `:c`, or a function of them."""

COMMON: dict[str, Form] = {
    **{name: f"{name}(:a)" for name in ("abs", "sign", "floor", "ceil", "sqrt", "exp", "ln", "log10")},
    **{name: f"{name}(:a)" for name in ("sum", "avg", "min", "max", "lower", "upper", "trim", "ltrim", "rtrim")},
    **{name: f"{name}(:a)" for name in ("year", "quarter", "month", "day", "dayofyear", "hour", "minute", "second")},
    **{name: f"{name}(:a, :b)" for name in ("greatest", "least", "left", "right", "concat")},
    **{name: f"{name}(:a, :b, :c)" for name in ("substring", "replace", "split_part")},
    "pow": "power(:a, :b)",
    "fsum": "sum(:a)",
    "length": "char_length(:a)",
    "strposition": "instr(:a, :b)",
    "intdiv": ":a DIV :b",
    "mod": ":a % :b",
    "fmod": ":a % :b",
    "nearest": "round(:a)",
    "without_nan": ":a",
    "in_order": ":a",
    "to_scale": ":a",
    "week": "weekofyear(:a)",
    "isodow": "weekday(:a) + 1",
    "truncate": "date_trunc(:b, :a)",
    "shift": "timestampadd(MICROSECOND, :b, :a)",
    "shift_months": "timestampadd(MONTH, :b, :a)",
    "elapsed": "timestampdiff(MICROSECOND, :a, :b)",
}
"""`shift` and `elapsed` count microseconds. `in_order` makes text sort by its bytes, and `nearest` rounds half to even.

Each warehouse adds `offset`, the seconds by which zone `:b` is ahead at instant `:a`, and may add `local` and `instant`
where it converts as DuckDB does. Without `quantile_cont` and `quantile_disc`, rows are ranked by window functions.
"""


@dataclass(frozen=True)
class Grammar:
    title: str
    dialect: str
    """sqlglot's name for it."""
    types: Mapping[str, str]
    """What to cast to, for each family of DuckDB's types."""
    forms: Mapping[str, Form]
    time_format: str
    """The sqlglot dialect whose codes `strptime` and `strftime` take."""

    def write(self, name: str, *operands: exp.Expr) -> exp.Expr:
        form = self.forms[name]
        return fill(_verbatim(form), *operands) if isinstance(form, str) else form(*operands)

    def cast(self, value: exp.Expr, family: str, digits: str = "") -> exp.Expr:
        """A decimal has `digits`, such as `(10,2)`."""
        if digits:
            value = self.write("to_scale", value, exp.convert(int(digits.strip("()").split(",")[1])))
        kind = exp.var(self.types[family].format(digits))
        return exp.Anonymous(this="CAST", expressions=[exp.Alias(this=enclosed(value), alias=kind)])


def spelled(form: str, *operands: exp.Expr) -> exp.Expr:
    return fill(_verbatim(form), *operands)


def fill(form: exp.Expr, *operands: exp.Expr) -> exp.Expr:
    holder = exp.Paren(this=form.copy())
    for slot in list(holder.find_all(exp.Placeholder)):
        operand = operands["abc".index(slot.name)].copy()
        slot.replace(operand if isinstance(slot.parent, exp.Anonymous) else enclosed(operand))
    filled: exp.Expr = holder.this.pop()
    return filled


def enclosed(value: exp.Expr) -> exp.Expr:
    loose = isinstance(value, exp.Binary | exp.Predicate | exp.Not | exp.Neg | exp.AtTimeZone | exp.Collate)
    return exp.Paren(this=value) if loose else value


class _Verbatim(Parser):
    """It knows no function, so sqlglot does not translate a form a second time."""

    FUNCTIONS = {}
    FUNCTION_PARSERS = {name: Parser.FUNCTION_PARSERS[name] for name in ("CAST", "EXTRACT")}
    NO_PAREN_FUNCTION_PARSERS = {"CASE": Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]}


@cache
def _verbatim(form: str) -> exp.Expr:
    [tree] = _Verbatim().parse(sqlglot.tokenize(form), form)
    assert tree
    return tree

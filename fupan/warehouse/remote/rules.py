"""What translation knows of each function: a rule for it, a shorter way to say it, or the warehouse's own form."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import sqlglot
from sqlglot import exp

from fupan.semantic.expressions import DIALECT

if TYPE_CHECKING:
    from fupan.warehouse.remote.translation import Translator

Rule = Callable[["Translator", Any], exp.Expr]
RULES: dict[str, Rule] = {}

MACROS = {
    "if": "CASE WHEN :a THEN :b ELSE :c END",
    "countif": "count(CASE WHEN :a THEN 1 END)",
    "approxdistinct": "count(DISTINCT :a)",
    "logicalor": "max(CAST(:a AS INT)) = 1",
    "logicaland": "min(CAST(:a AS INT)) = 1",
    "nullsafeeq": "coalesce(:a = :b, :a IS NULL AND :b IS NULL)",
    "nullsafeneq": "NOT coalesce(:a = :b, :a IS NULL AND :b IS NULL)",
    "between": ":a >= :b AND :a <= :c",
    "isnan": "CASE WHEN :a IS NOT NULL THEN nullif(:a, 'NaN') IS NULL END",
    "contains": "strpos(:a, :b) > 0",
    "startswith": "left(:a, length(:b)) = :b",
    "endswith": "right(:a, length(:b)) = :b",
    "regexpfullmatch": "regexp_matches(:a, '^(?:' || :b || ')$')",
    "date": "CAST(:a AS DATE)",
    "dayofmonth": "day(:a)",
    "weekofyear": "week(:a)",
    "dayofweek": "isodow(:a) % 7",
    "timezone": ":b AT TIME ZONE :a",
}
"""In DuckDB's own dialect."""


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(translate: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, translate))
        return translate

    return register


@cache
def macro(sql: str) -> exp.Expr:
    return sqlglot.parse_one(sql, DIALECT)


def name_of(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else node.key


def operands(node: exp.Expr) -> list[exp.Expr]:
    given = [node.args.get(name) for name in node.arg_types]
    flat = [each for entry in given for each in (entry if isinstance(entry, list) else [entry])]
    return [each for each in flat if isinstance(each, exp.Expr)]


def family(kind: str) -> str:
    """Types that translate alike. A timestamp is `local` or `zoned`."""
    if kind.startswith("TIMESTAMP"):
        return "zoned" if "ZONE" in kind else "local"
    if kind.endswith(("INT", "INTEGER")):
        return "integer"
    named = {"DOUBLE": "float", "FLOAT": "float", "VARCHAR": "text", '"NULL"': "null"}
    return named.get(kind) or kind.partition("(")[0].lower()

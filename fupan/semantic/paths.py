"""Dimensions that a table has without listing them: `listing__country` by the way to it, `paid_at__month` by grain."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any, TypeVar

from sqlglot import exp

from fupan.errors import InputError
from fupan.semantic.expressions import DIALECT, column, parse_expression
from fupan.semantic.joins import MOST_ENTITY_HOPS
from fupan.settings.dictionary import Table

OWN = "own"
"""`own__name` is the table's own dimension, even where a column has the same name."""
METRIC_TIME = "metric_time"
GRAINS = (
    "nanosecond",
    "microsecond",
    "millisecond",
    "second",
    "minute",
    "hour",
    "day",
    "week",
    "month",
    "quarter",
    "year",
)
_PARTS = {"year": "year", "quarter": "quarter", "month": "month", "day": "day", "dow": "isodow", "doy": "dayofyear"}


V = TypeVar("V")


class Listing(dict[str, V]):
    """Iterates over the names that are listed, and looks up the others that `find` knows too."""

    def __init__(self, listed: Mapping[str, V], find: Callable[[str], V | None]) -> None:
        super().__init__(listed)
        self._find = cache(find)

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or self._find(name) is not None

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __missing__(self, name: str) -> V:
        if (found := self._find(name)) is None:
            raise KeyError(name)
        return found


def with_paths(tables: Mapping[str, Table]) -> dict[str, Table]:
    """The tables, with `dimensions` that also give the SQL of every attribute and path."""
    return {
        name: table.model_copy(update={"dimensions": Listing(table.dimensions, partial(_find, tables, table))})
        for name, table in tables.items()
    }


def is_short(tables: Iterable[Table], name: str) -> bool:
    """Whether the name is one that some table lists, perhaps with a grain, and so no path."""
    base = name.rpartition("__")[0]
    return base != METRIC_TIME and any(
        name in table.attributes or name in table.dimensions.keys() or (base and _time(table, base))  # noqa: SIM118
        for table in tables
    )


def truncated(grain: str, sql: str) -> str:
    return f"date_trunc('{grain}', {sql})"


def time_suffix(table: Table, name: str) -> str | None:
    """If the name is a form of the table's `time`, what follows the time's name in it: `month`, `extract_dow`."""
    base, _, suffix = _unprefixed(table, name).partition("__")
    if base == METRIC_TIME:
        return suffix
    time = _time(table, base)
    return suffix or time[0] if time and time[1] == table.time else None


def _find(tables: Mapping[str, Table], table: Table, name: str) -> str | None:
    if sql := _own(table, name) or _own(table, _unprefixed(table, name)):
        return sql
    ways = _ways(tables, table, name, MOST_ENTITY_HOPS)
    return ways[0] if len(ways) == 1 else None


def _ways(tables: Mapping[str, Table], table: Table, name: str, hops: int) -> list[str]:
    """The name's first step as a join, and the rest as a name in the joined table. Several ways make it ambiguous."""
    step, _, rest = name.partition("__")
    found = []
    for alias, join in table.joins.items():
        if hops and rest and step == (join.entity or alias):
            other = tables[join.table or alias]
            onward = [rest] * len(_ways(tables, other, rest, hops - 1))
            found += [
                column(each, alias).sql(DIALECT) for each in ([f"{OWN}__{rest}"] if _own(other, rest) else onward)
            ]
    return found


def _unprefixed(table: Table, name: str) -> str:
    step, _, rest = name.partition("__")
    return rest if rest and step in (OWN, *table.entities) else name


def _own(table: Table, name: str) -> str | None:
    if name in (named := table.attributes | table.dimensions):
        return named[name] or column(name).sql(DIALECT)
    base, _, suffix = name.rpartition("__")
    if not base or not (time := _time(table, base)):
        return None
    grain, sql = time
    part = suffix.removeprefix("extract_") if suffix.startswith("extract_") else None
    wanted = "day" if part in ("dow", "doy") else part or suffix
    if wanted not in GRAINS[GRAINS.index(grain) :]:
        return None
    if part:
        return f"{_PARTS[part]}({sql})" if part in _PARTS else None
    return truncated(suffix, sql)


def _time(table: Table, name: str) -> tuple[str, str] | None:
    """The finest grain and the SQL of the table's time, or of a dimension that is a `date_trunc`."""
    if name == METRIC_TIME:
        return (table.grain or GRAINS[0], table.time) if table.time else None
    try:
        tree = parse_expression((table.attributes | table.dimensions).get(name) or "null")
    except InputError:
        return None  # A column's odd name, which is no SQL.
    if isinstance(tree, exp.DateTrunc | exp.TimestampTrunc) and (grain := tree.text("unit").lower()) in GRAINS:
        return grain, tree.this.sql(DIALECT)
    return None

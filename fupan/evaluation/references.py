"""The rows that a case expects. They follow the data, and never a change of the dictionary."""

import csv
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from io import StringIO

from pydantic_core import to_json
from sqlglot import exp

from fupan.claims import Frozen
from fupan.errors import Refusal
from fupan.evaluation.cases import MOST_ROWS, Query, QuestionCase
from fupan.investigation.query import answer_query
from fupan.rows import Row, same_rows
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import parse_query
from fupan.settings.fields import Value
from fupan.warehouse.door import Warehouse
from fupan.warehouse.guard import run_guarded
from fupan.warehouse.sources import table_references

_COMPUTING = {"sql", "table", "where", "sparse", "spine"}
_READING = {"source", "time", "key", "joins"}


class Pin(Frozen):
    """What a reference returned, and under which definitions."""

    definitions: str | None
    rows: list[Row]


@dataclass(frozen=True)
class Expected:
    rows: list[Row]
    pin: Pin | None = None
    redefined: bool = False
    """Whether the dictionary has changed what the reference returns, so that `rows` are the earlier ones."""


def own_pin(case: QuestionCase) -> Pin | None:
    return None if case.rows is None else Pin(definitions=case.definitions, rows=case.rows)


def expect(warehouse: Warehouse, case: QuestionCase, known: Pin | None) -> Expected:
    """`known` is the last that the reference returned."""
    if not case.has_reference:
        return Expected(case.rows or [])
    fresh, zone = run_reference(warehouse, case), warehouse.workspace.settings.zone
    if known and known.definitions != fresh.definitions and not same_rows(known.rows, fresh.rows, zone):
        return Expected(known.rows, known, redefined=known.definitions is not None)
    return Expected(fresh.rows, fresh)


def pinned(warehouse: Warehouse, case: QuestionCase) -> QuestionCase:
    """With what its reference returns now, which is what a person confirms."""
    return case.model_copy(update=dict(run_reference(warehouse, case))) if case.has_reference else case


def run_reference(warehouse: Warehouse, case: QuestionCase) -> Pin:
    if case.query:
        rows = rows_of(warehouse, case.query)
    else:
        rows = (result := run_guarded(warehouse, str(case.sql))).rows
        _require_few(result.cut or len(rows) > MOST_ROWS)
    return Pin(rows=rows, definitions=definitions_of(warehouse.dictionary, case))


def definitions_of(dictionary: Dictionary, case: QuestionCase) -> str:
    """The digest of those that its reference rests on."""
    if query := case.query:
        return digest(dictionary, list(map(dictionary.find, query.metrics)), [], [*query.by, *query.where])
    tree = parse_query(str(case.sql))
    tables, names = table_references(dictionary.workspace, tree), [each.name for each in tree.find_all(exp.Column)]
    return digest(dictionary, [], tables, names)


def rows_of(warehouse: Warehouse, query: Query) -> list[Row]:
    period, where = str(query.period) if query.period else None, as_filters(query.where)
    found = answer_query(
        warehouse, query.metrics, by=query.by, grain=query.grain, period=period, where=where, limit=MOST_ROWS
    )
    _require_few(found.cut)
    return found.rows


def as_filters(segment: Mapping[str, Sequence[Value]]) -> list[str]:
    def written(values: Sequence[Value]) -> str:
        cells = [str(value).lower() if isinstance(value, bool) else value for value in values]
        csv.writer(text := StringIO(), quoting=csv.QUOTE_ALL, lineterminator="").writerow(cells)
        return text.getvalue()

    return [f"{name}={written(values)}" for name, values in segment.items()]


def digest(dictionary: Dictionary, metrics: Sequence[str], tables: Sequence[str], dimensions: Collection[str]) -> str:
    """Of all that decides their values. Labels, synonyms, descriptions and the order of entries do not."""
    workspace = dictionary.workspace
    settings, used = workspace.settings, {other for name in metrics for other in dictionary.related(name)}
    read = list(dict.fromkeys([*tables, *(table for name in metrics for table in dictionary.measure(name).tables)]))
    for name in read:
        table = settings.tables[name]
        onward = [join.table or alias for alias, join in table.joins.items()]
        if table.source.sql and not table.source.connection:
            onward += table_references(workspace, parse_query(table.source.sql))
        read += [other for other in dict.fromkeys(onward) if other not in read]
    facts: list[object] = [settings.timezone]
    facts += [
        (name, settings.metrics[name].model_dump(include=_COMPUTING, exclude_defaults=True)) for name in sorted(used)
    ]
    named = {name.rpartition("__")[2] for name in dimensions}
    for name in sorted(read):
        table = settings.tables[name]
        computed = sorted(
            each for each in (table.dimensions | table.attributes).items() if each[1] and each[0] in named
        )
        facts.append((name, table.model_dump(include=_READING, exclude_defaults=True), computed))
    return sha256(to_json(facts)).hexdigest()[:10]


def _require_few(many: bool) -> None:
    if many:
        raise Refusal(f"the reference returns more than the limit of {MOST_ROWS} rows. Narrow the question.")

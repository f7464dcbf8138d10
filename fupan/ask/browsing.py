"""The dictionary's metrics and tables that fit some words, as far as the caller may see them."""

from collections.abc import Iterable

from fupan.claims import Frozen
from fupan.errors import InputError
from fupan.review.search import LONGEST_QUERY
from fupan.review.terms import Glossary, query_terms, text_terms
from fupan.warehouse.door import Warehouse
from fupan.warehouse.permissions import open_columns


class MetricEntry(Frozen):
    name: str
    label: str | None
    description: str
    synonyms: list[str]
    sql: str
    where: str | None
    table: str | None
    unit: str | None
    better: str | None
    dimensions: list[str]


class TableEntry(Frozen):
    name: str
    description: str
    time: str | None
    partition: str | None
    key: list[str]
    columns: dict[str, str]
    """Each with its type."""
    derived: dict[str, str]
    """Dimensions that are no column, each with its SQL."""
    joins: list[str]


class Entries(Frozen):
    timezone: str
    metrics: list[MetricEntry]
    tables: list[TableEntry]
    more: int
    """How many others fit."""
    problems: list[str]
    """Why an entry that fits is left out."""


def search_dictionary(warehouse: Warehouse, query: str, most: int) -> Entries:
    """The best first, and at most so many of each kind. Without a query, everything fits."""
    if len(query) > LONGEST_QUERY:
        raise InputError(f"the query is longer than the limit of {LONGEST_QUERY} characters. Keep its key words.")
    settings = warehouse.workspace.settings
    glossary, problems = Glossary.of(settings), []
    wanted = query_terms(query, glossary)

    def ranked(texts: dict[str, Iterable[str | None]]) -> list[str]:
        terms = {name: text_terms(" ".join(filter(None, [name, *text])), glossary) for name, text in texts.items()}
        scores = {name: sum(weight for term, weight in wanted.items() if term in terms[name]) for name in texts}
        fitting = [name for name in texts if scores[name] or not query.strip()]
        return sorted(fitting, key=lambda name: (name != query.strip(), -scores[name]))

    metrics, tables = {}, {}
    for name in [*settings.metrics]:
        try:
            metrics[name] = _metric(warehouse, name)
        except InputError as error:
            problems.append(str(error))
    for name in [*settings.tables]:
        try:
            tables[name] = _table(warehouse, name)
        except InputError as error:
            problems.append(str(error))
    best = ranked({name: [each.label, each.description, *each.synonyms] for name, each in metrics.items()})
    labels = {name: list(map(settings.labels.get, [*each.columns, *each.derived])) for name, each in tables.items()}
    named = ranked({name: [t.description, *t.columns, *t.derived, *labels[name]] for name, t in tables.items()})
    read = [table for name in best[:most] for table in warehouse.dictionary.measure(name).tables if table in tables]
    named = list(dict.fromkeys([*read, *named]))
    return Entries(
        timezone=settings.timezone,
        metrics=[metrics[name] for name in best[:most]],
        tables=[tables[name] for name in named[:most]],
        more=len(best[most:]) + len(named[most:]),
        problems=problems[:most],
    )


def _metric(warehouse: Warehouse, name: str) -> MetricEntry:
    dictionary = warehouse.dictionary
    stated = dictionary.metrics[name].model_dump(include=set(MetricEntry.model_fields))
    return MetricEntry(name=name, dimensions=dictionary.dimensions(dictionary.measure(name)), **stated)


def _table(warehouse: Warehouse, name: str) -> TableEntry:
    tables, columns = warehouse.workspace.settings.tables, open_columns(warehouse, name)
    table, partition = tables[name], warehouse.table(name).partition
    joins = [
        " AND ".join(f"{name}.{own} = {to}.{key}" for own, key in zip(join.columns, tables[to].key, strict=True))
        for alias, join in table.joins.items()
        for to in [join.table or alias]
    ]
    return TableEntry(
        name=name,
        description=table.description,
        time=table.time,
        partition=partition.name if partition else None,
        key=table.key,
        columns=columns,
        derived={key: sql for key, sql in (table.dimensions | table.attributes).items() if sql and key not in columns},
        joins=joins,
    )

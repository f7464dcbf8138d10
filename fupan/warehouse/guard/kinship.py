"""What the dictionary says of two tables' columns: that they join, or that they hold the same thing."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from sqlglot import exp

from fupan.errors import InputError
from fupan.semantic.expressions import column, parse_expression
from fupan.warehouse.door import Warehouse
from fupan.warehouse.guard.lineage import Origin, spelled


class Kinship:
    def __init__(self, warehouse: Warehouse, read: Iterable[str]) -> None:
        """Only the tables that a query reads are looked at, since each must be opened."""
        self._warehouse, self._tables, self._read = warehouse, warehouse.dictionary.tables, list(read)

    def key(self, table: str) -> list[Origin]:
        return [self._origin(table, each) for each in self._tables[table].key]

    def references(self, target: str) -> list[list[Origin]]:
        """The columns of each declared join to the table, in the order of its key."""
        return [[self._origin(table, each) for each in columns] for table, to, columns in self._joins() if to == target]

    def are_akin(self, one: Iterable[Origin], other: Iterable[Origin]) -> bool:
        def meanings(origins: Iterable[Origin]) -> set[object]:
            return {meaning for origin in origins for meaning in (origin, *self._meanings.get(origin, ()))}

        return bool(meanings(one) & meanings(other))

    def declared(self) -> list[str]:
        """The joins that start or end at a table that is read, as they would be written."""
        return [
            " AND ".join(f"{table}.{own} = {to}.{key}" for own, key in zip(columns, self._tables[to].key, strict=True))
            for table, settings in self._tables.items()
            for name, join in settings.joins.items()
            for to, columns in [(join.table or name, join.columns)]
            if table in self._read or to in self._read
        ]

    def _joins(self) -> Iterator[tuple[str, str, list[str]]]:
        for table in self._read:
            for name, join in self._tables[table].joins.items():
                yield table, join.table or name, join.columns

    @cached_property
    def _meanings(self) -> dict[Origin, set[tuple[str, ...]]]:
        """Columns are akin that are one dimension, that are their tables' times, or that refer to one key."""
        stated: list[tuple[str, str, tuple[str, ...]]] = []
        for table in self._read:
            settings = self._tables[table]
            named = settings.dimensions | settings.attributes
            stated += [(table, sql or name, ("dimension", name)) for name, sql in named.items()]
            stated += [(table, key, ("key", table, key)) for key in settings.key]
            stated += [(table, settings.time, ("time",))] if settings.time else []
            if partition := self._warehouse.table(table).partition:
                stated.append((table, partition.name, ("time",)))
        for table, to, columns in self._joins():
            stated += [(table, own, ("key", to, key)) for own, key in zip(columns, self._tables[to].key, strict=True)]
        found: dict[Origin, set[tuple[str, ...]]] = {}
        for table, sql, meaning in stated:
            for each in self._tree(table, sql).find_all(exp.Column):
                found.setdefault(Origin(table, spelled(each)), set()).add(meaning)
        return found

    def _origin(self, table: str, sql: str) -> Origin:
        return Origin(table, spelled(self._tree(table, sql)))

    def _tree(self, table: str, sql: str) -> exp.Expr:
        """A setting is a column's name, however odd, or else SQL."""
        if sql.casefold() in map(str.casefold, self._warehouse.catalog.columns(table)):
            return column(sql)
        try:
            return parse_expression(sql)
        except InputError:
            return column(sql)

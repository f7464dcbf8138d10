"""The live tables, as far as the caller may see them, and the values in them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

from fupan.ask.values import known_values
from fupan.errors import InputError, suggest
from fupan.semantic.dictionary import Measure
from fupan.semantic.expressions import DIALECT, column
from fupan.semantic.restriction import hidden_columns
from fupan.warehouse.door import Warehouse
from fupan.warehouse.partitions import near_then_far, recent

MOST_VALUES = 2000
MOST_LISTED, LONGEST_LISTED, REPEATS = 12, 30, 3


@dataclass(frozen=True)
class Field:
    table: str
    name: str

    def __str__(self) -> str:
        return f"{spelt(self.table)}.{spelt(self.name)}"


@dataclass(frozen=True)
class Values:
    counts: dict[str, int]
    whole: bool

    @property
    def are_few(self) -> bool:
        """Whether they are categories, and so worth listing, and not names or free text."""
        short = all(len(value) <= LONGEST_LISTED for value in self.counts)
        return short and 0 < len(self.counts) <= min(MOST_LISTED, sum(self.counts.values()) / REPEATS)


class Schema:
    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse, self.tables = warehouse, warehouse.dictionary.tables
        self._values: dict[Field, Values] = {}

    @cached_property
    def columns(self) -> dict[str, dict[str, str]]:
        """By table, each with its type. The catalog itself knows nothing of roles."""
        role = self.warehouse.workspace.caller.access
        assert role
        return {
            table: {
                name: kind
                for name, kind in self.warehouse.catalog.columns(table).items()
                if name.casefold() not in hidden_columns(role, table)
            }
            for table in self.tables
        }

    def derived(self, table: str) -> dict[str, str]:
        """The dimensions and attributes that are SQL, and no column."""
        named = self.tables[table].attributes | self.tables[table].dimensions
        return {name: sql for name, sql in named.items() if sql and name not in self.columns[table]}

    def table(self, written: str) -> str:
        if found := _among(written, self.tables):
            return found
        raise InputError(f'there is no table "{written}". {suggest(written, self.tables)}')

    def field(self, written: str, near: Iterable[str] = ()) -> Field:
        """From `table.column`, or from a column that only one table has, or only one of those `near`."""
        table, _, name = written.replace('"', "").rpartition(".")
        tables = [self.table(table)] if table else list(self.tables)
        known = {each: [*self.columns[each], *self.derived(each)] for each in tables}
        found = [Field(each, own) for each in tables if (own := _among(name, known[each]))]
        found = [each for each in found if each.table in near] or found
        if len(found) > 1:
            raise InputError(f'"{written}" could be {" or ".join(map(str, found))}. Name its table.')
        if not found:
            raise InputError(f'there is no column "{written}". {suggest(name, (c for t in tables for c in known[t]))}')
        return found[0]

    def read_by(self, tree: exp.Query) -> list[str]:
        read = {node.name.casefold() for node in tree.find_all(exp.Table)}
        return [name for name in self.tables if name.casefold() in read]

    def is_text(self, field: Field) -> bool:
        return self.columns[field.table].get(field.name) == "VARCHAR"

    def values(self, field: Field) -> Values:
        if field not in self._values:
            self._values[field] = self._kept(field) or self._search(field, recent(self.warehouse.table(field.table)))
        return self._values[field]

    def occurring(self, field: Field, text: str) -> list[str]:
        """The values that are somewhere in the text, if only inside a word."""
        if not (values := self.values(field)).whole:
            inside = exp.func("contains", exp.Literal.string(text.lower()), _lowered(field))
            values = self._search(field, exp.and_(recent(self.warehouse.table(field.table)), inside))
        return [value for value in values.counts if value.strip() and value.strip().lower() in text.lower()]

    def spellings(self, field: Field, text: str) -> list[str]:
        """The values that are this text but for case and padding."""
        table, wanted = self.warehouse.table(field.table), text.strip().lower()
        values = Values({}, False) if table.partition else self.values(field)
        if values.whole and (known := [value for value in values.counts if value.strip().lower() == wanted]):
            return known
        searches = (self._search(field, exp.and_(among, _lowered(field).eq(wanted))) for among in near_then_far(table))
        return next((list(found.counts) for found in searches if found.counts), [])

    def qualified(self, tree: exp.Query) -> exp.Query:
        """A copy in which each column names its table and, under `meta["field"]`, knows it if it is a real one."""
        kinds: dict[str, object] = {table: dict.fromkeys(own, "text") for table, own in self.columns.items()}
        try:
            tree = qualify(tree.copy(), dialect=DIALECT, schema=kinds, validate_qualify_columns=False, identify=False)
            scopes = traverse_scope(tree)
        except SqlglotError:
            return tree.copy()
        for scope in scopes:
            for node in scope.columns:
                source = scope.sources.get(node.table)
                table = _among(source.name, self.tables) if isinstance(source, exp.Table) else None
                if table and (name := _among(node.name, self.columns[table])):
                    node.meta.setdefault("field", Field(table, name))
        return tree

    def _kept(self, field: Field) -> Values | None:
        """A plain dimension's values are kept between questions, which spares a scan of each."""
        dimensions = self.tables[field.table].dimensions
        plain = field.name in dimensions and not dimensions[field.name] and self.is_text(field)
        if not (plain and (known := self.warehouse.once(known_values, field.table, field.name))):
            return None
        counts = sorted(
            (value, rows) for value, rows in zip(known.values, known.rows, strict=True) if isinstance(value, str)
        )
        return Values(dict(counts[:MOST_VALUES]), len(counts) <= MOST_VALUES)

    def _search(self, field: Field, condition: exp.Expr) -> Values:
        value = column(field.name, field.table)
        query = self.warehouse.table(field.table).select(value.as_("value"), exp.Count(this=exp.Star()).as_("count"))
        query = query.where(condition, exp.not_(value.is_(exp.null()))).group_by(value).order_by(value)
        result = self.warehouse.run(query, MOST_VALUES)
        return Values(dict(zip(*result.table.to_pydict().values(), strict=True)), not result.cut)


def field_of(node: exp.Expr) -> Field | None:
    found: Field | None = node.meta.get("field")
    return found


def columns_of(measure: Measure) -> set[str]:
    trees = [tree for part in measure.parts.values() for tree in (part.argument, part.condition) if tree]
    return {node.name.casefold() for tree in trees for node in tree.find_all(exp.Column)}


def spelt(name: str) -> str:
    return name if name.isidentifier() else exp.to_identifier(name, quoted=True).sql(DIALECT)


def _lowered(field: Field) -> exp.Expr:
    return exp.Lower(this=exp.Trim(this=column(field.name, field.table)))


def _among(name: str, known: Iterable[str]) -> str | None:
    return next((each for each in known if each.casefold() == name.strip().casefold()), None)

"""The values of dimensions, as far as reading a text needs them."""

from dataclasses import dataclass

from sqlglot import exp

from fupan.ask.vocabulary import fold
from fupan.semantic.binding import Binding
from fupan.semantic.compiler import Selection
from fupan.semantic.parts import row_count
from fupan.semantic.terms import dimension
from fupan.settings.fields import Value
from fupan.warehouse.door import Warehouse
from fupan.warehouse.partitions import recent

MOST_VALUES = 5000


@dataclass(frozen=True)
class Values:
    found: list[Value]
    whole: bool
    """If not, the dimension has too many, and these are those that occur in the text."""


def find_values(warehouse: Warehouse, table: str, name: str, text: str) -> Values:
    def occurs(binding: Binding) -> exp.Expr:
        value = exp.Lower(this=exp.cast(binding.dimension(name), "varchar"))
        return exp.func("contains", exp.Literal.string(fold(text)), value)

    count, keys = [row_count(table)], {"_value": dimension(name)}
    every = warehouse.fetch(Selection(count, None, keys, [recent]), MOST_VALUES)
    result = warehouse.fetch(Selection(count, None, keys, [recent, occurs]), MOST_VALUES) if every.cut else every
    return Values(sorted((row["_value"] for row in result.rows), key=str), not every.cut)

"""Which column a warehouse's table is partitioned by. It is found first, so that only recent rows are profiled."""

from contextlib import suppress

from sqlglot import exp

from fupan.errors import InputError
from fupan.onboarding import names
from fupan.semantic.expressions import column
from fupan.warehouse.door import Warehouse
from fupan.warehouse.partitions import day_of, partitions_by


def declared(warehouse: Warehouse, name: str) -> list[str]:
    """The columns that the engine's own catalogue partitions the table by."""
    return warehouse.engine.connections.partition_columns(warehouse.dictionary.tables[name].source)


def find_partition(warehouse: Warehouse, name: str) -> str | None:
    """A view has no entry in the catalogue, so a column with a partition's usual name is tried too."""
    table = warehouse.table(name)
    usual = filter(names.PARTITION, warehouse.catalog.columns(name))
    for candidate in dict.fromkeys([*declared(warehouse, name), *usual]):
        value = column(candidate, name)
        first = table.select(value).limit(1)
        with suppress(InputError):
            day_of(next(iter(warehouse.run(first).rows), {}).get(candidate))
            # No filter would find a row that has no partition.
            if not warehouse.run(first.where(value.is_(exp.null()))).rows:
                partitions_by(warehouse, table, value)
                return candidate
    return None

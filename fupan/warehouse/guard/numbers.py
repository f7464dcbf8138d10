"""NaN in a file is a missing value to written SQL, as it is to a metric."""

from sqlglot import exp

from fupan.semantic.binding import FLOATS
from fupan.semantic.expressions import column
from fupan.warehouse.door import Warehouse
from fupan.warehouse.permissions import open_columns


def without_nan(warehouse: Warehouse, query: exp.Query, used: frozenset[str]) -> exp.Query:
    """This also keeps DuckDB from taking a maximum from statistics that allow for NaN, which gives NaN for any file."""
    for table in list(query.find_all(exp.Table)):
        if table.name not in warehouse.dictionary.tables or warehouse.engine.is_remote(table.name):
            continue
        columns = open_columns(warehouse, table.name)
        if floats := [name for name, kind in columns.items() if kind in FLOATS and name.casefold() in used]:
            nan = exp.Literal.string("NaN")
            cleaned = [exp.Nullif(this=column(name), expression=nan.copy()).as_(name, quoted=True) for name in floats]
            rows = exp.select(exp.Star(replace=cleaned)).from_(exp.table_(table.name, quoted=True))
            source = rows.subquery(exp.to_identifier(table.alias_or_name, quoted=True))
            source.set("joins", table.args.get("joins"))
            table.replace(source)
    return query

"""Where a table's rows are, and how its files are read."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from fupan.errors import InputError
from fupan.settings.fields import Block


class Source(Block):
    path: str | None = Field(None, description="A Parquet or CSV file, or a glob. `source: PATH` is short for this.")
    sql: str | None = Field(None, description="A SELECT over files or other tables, in place of `path`.")
    connection: str | None = Field(None, description="One of `connections`, for a `table` or `sql` in a warehouse.")
    table: str | None = Field(None, description="The table there, such as `dws.orders`.")
    encoding: str = Field("utf-8", description="The encoding of a CSV file, such as `gbk` or `utf-16`.")


def _source(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


def _one_origin(source: Source) -> Source:
    if [source.path, source.sql, source.table].count(None) != 2:
        raise InputError("a source needs one of path, sql and table, and no more.")
    if (source.table and not source.connection) or (source.path and source.connection):
        raise InputError("`table` needs a `connection`, and a file takes none.")
    return source


AnySource = Annotated[Source, BeforeValidator(_source), AfterValidator(_one_origin)]

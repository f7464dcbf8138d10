"""Where a table's rows are, and how its files are read."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fupan.errors import InputError
from fupan.settings.fields import Block, Names

_LOGIN = re.compile(
    "|".join(
        [
            r"://[^\s/:@'%]*+:[^\s/'@]++@",
            r"\bread_\w++\s*+\([\s\[]*+'\w++://[^'?]*+\?",  # A signed address.
            r"\bdblink\s*+\(\s*+'[^']*\bpassword\s*+=",
            r"""\b(?:files|s3|hdfs)\s*+\([^()]*(?:secret|shared_key|sas_token|password)\w{0,20}["']\s*+=""",
            # ClickHouse takes a login by position: after the database and table, or after a bucket's address.
            r"\b(?:mysql|postgresql|mongodb|remote|remoteSecure)\s*+\(\s*+'[^']*+'\s*+(?:,[^,()]*+){4}",
            r"\b(?:s3|gcs|iceberg|deltaLake)\s*\(\s*'[^']*'\s*,\s*'(?-i:[A-Z0-9]{16,})'",
        ]
    ),
    re.IGNORECASE,
)


class Source(Block):
    path: str | None = Field(None, description="A file or a glob. `source: PATH` is short for this.")
    sql: str | None = Field(None, description="A SELECT over files or other tables, in place of `path`.")
    connection: str | None = Field(None, description="One of `connections`, for a `table` or `sql` in a warehouse.")
    table: str | None = Field(None, description="The table there, such as `dws.orders`.")
    partition: str | None = Field(
        None, description="Its column with the day of `time`: a date, 2026-03-02 or 20260302; or the month, 202603."
    )
    encoding: str | None = Field(None, description="A text file's encoding, such as `gbk`. By default, detected.")
    delimiter: str | None = Field(None, min_length=1, max_length=1, description="What separates a CSV file's fields.")
    sheet: str | None = Field(None, description="The sheet to read, where a workbook has several tables.")
    header: int | None = Field(None, ge=1, le=200, description="The number of the row with the column names.")
    decimal: Literal["point", "comma"] | None = Field(None, description="The decimal mark. Settles `1.234`.")
    dates: Literal["day-first", "month-first", "year-first"] | None = Field(None, description="Settles `01/02/2026`.")
    totals: Literal["keep", "drop"] | None = Field(
        None, description="Settles rows labelled as totals that do not add up. `keep` leaves out no total at all."
    )
    text: Names = Field([], description="Columns that stay text, whatever they look like.")


def _source(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


def _one_origin(source: Source) -> Source:
    if [source.path, source.sql, source.table].count(None) != 2:
        raise InputError("a source needs one of path, sql and table, and no more.")
    if (source.table and not source.connection) or (source.path and source.connection):
        raise InputError("`table` needs a `connection`, and a file takes none.")
    if source.partition and not source.connection:
        raise InputError("`partition` is for a table in a warehouse. Give its `connection`, or leave it out.")
    return source


AnySource = Annotated[Source, BeforeValidator(_source), AfterValidator(_one_origin)]


def require_no_login(sql: str | None) -> None:
    if _LOGIN.search(sql or ""):
        raise InputError(
            "this SQL holds a password or key, which every report would keep. "
            "Put it in a view in the warehouse, or add that database to `connections`."
        )

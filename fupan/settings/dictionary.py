"""Tables and metrics: the dictionary."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from fupan.errors import InputError
from fupan.periods import Grain, parse_duration
from fupan.settings.fields import Block, Duration, Names, Text, Values, listed
from fupan.settings.sources import AnySource, Source, require_no_login


class Join(Block):
    columns: Names = Field(description="This table's columns, in the order of the other table's `key`.")
    table: str | None = Field(None, description="The other table, where it differs from the join's name.")
    entity: str | None = Field(
        None, description="What the columns identify: `listing` makes `listing__country` the other table's `country`."
    )
    within: Duration | None = Field(
        None, description="How far apart the two rows' times can be, such as `3d`. Other partitions are then not read."
    )


def _join(value: Any) -> Any:
    return value if isinstance(value, dict | Join) else {"columns": value}


class Table(Block):
    source: AnySource = Field(description="Where the rows are.")
    description: str = Field("", description="What one row is.")
    time: str | None = Field(None, description="A column or SQL expression. A lookup table has none.")
    grain: Grain | None = Field(None, description="The step of `time`. A query that needs a finer one is refused.")
    delay: Duration | None = Field(None, description="How late rows may arrive, such as `30m`.")
    loaded_through: Text | None = Field(
        None, description="SQL for the time up to which the table is complete. A date means that whole day."
    )
    key: Names = Field([], description="The columns that identify a row. Needed to be joined to.")
    joins: dict[str, Annotated[Join, BeforeValidator(_join)]] = Field(
        {}, description="Many-to-one joins: `{cities: city}`. The other table's dimensions become this table's too."
    )
    dimensions: dict[str, str | None] = Field({}, description="A list of columns, and of `{name: SQL}` entries.")
    attributes: dict[str, str | None] = Field(
        {},
        description="As `dimensions`, for what can be asked for and explains nothing, such as identifiers and dates.",
    )
    searched: Names = Field([], description="The dimensions that are searched for causes. By default, all.")
    entities: Names = Field([], description="What a row is: `order` makes `order__city` a name of `city`.")
    hierarchy: Names = Field([], description="Dimensions from coarse to fine: the path of the drill-down.")
    coordinates: dict[str, tuple[str, str]] = Field(
        {}, description="`{dimension: [latitude, longitude]}`, as columns or SQL. Adds a bubble map."
    )
    ranges: dict[str, tuple[float | None, float | None]] = Field(
        {}, description="`{column: [lowest, highest]}`. A value outside gives a warning."
    )

    @field_validator("source")
    @classmethod
    def _no_address(cls, source: Source) -> Source:
        """Refused here and not on use, since every report keeps every table's source, and so would keep its key."""
        if "://" in (source.path or ""):
            raise InputError("a table cannot be read from an address. Download the file, or use `connections`.")
        require_no_login(source.sql)
        return source

    @field_validator("loaded_through")
    @classmethod
    def _no_login(cls, sql: str | None) -> str | None:
        require_no_login(sql)
        return sql

    @field_validator("dimensions", "attributes", mode="before")
    @classmethod
    def _by_name(cls, entries: Any) -> Any:
        named = [entry if isinstance(entry, dict) else {str(entry): None} for entry in listed(entries)]
        return {name: sql for entry in named for name, sql in entry.items()}

    @property
    def lateness(self) -> timedelta:
        return parse_duration(self.delay) if self.delay else timedelta()


class Reference(Block):
    source: AnySource = Field(
        description="A file, a table's name, or a URL that returns JSON or CSV. `{start}` and `{end}` in a URL "
        "become the first and last day."
    )
    time: str = Field(description="The column with the day.")
    value: str = Field(description="The column with the platform's figure.")
    numerator: str | None = Field(None, description="The column with a ratio's numerator.")
    denominator: str | None = Field(None, description="The column with a ratio's denominator.")
    scale: float = Field(1, gt=0, description="Multiplies `value`: 0.01 where the platform gives percent.")
    scope: dict[str, Values] = Field({}, description="The part of the data that the platform's figure covers.")
    tolerance: float = Field(0.02, ge=0, lt=1, description="The relative gap that is still a match.")
    rounding: float | None = Field(
        None, gt=0, description="The step that `value` is rounded to. By default, its last decimal place."
    )
    headers: dict[str, str] = Field({}, description="HTTP headers. Write secrets as `${NAME}`.")
    label: str | None = Field(None, description="What the report calls this source.")


class Retired(Block):
    sql: str = Field(description="The old definition. It is shown and never run.")
    until: Text | None = Field(None, description="When it was retired.")
    reason: str = Field("", description="Why.")


class Metric(Block):
    sql: str = Field(description="Aggregates over `table`, other metrics, and arithmetic, in DuckDB's dialect.")
    table: str | None = Field(None, description="The table that the aggregates read.")
    where: str | None = Field(None, description="A condition on the rows of every aggregate in the metric.")
    sparse: bool = Field(False, description="In `fupan query`, no rows give null and not 0, and no row by themselves.")
    spine: Names = Field([], description="With `sparse`: calendar tables, one per grain, whose times a query lists.")
    formula: str | None = Field(None, description="An identity over other metrics: checked, then decomposed.")
    label: str | None = Field(None, description="What reports call the metric.")
    description: str = Field("", description="What it means.")
    owner: str | None = Field(None, description="Who answers for the definition.")
    synonyms: Names = Field([], description="Other names that commands accept.")
    unit: str | None = Field(None, description="Shown after values. `percent` shows a fraction as a percentage.")
    better: Literal["higher", "lower"] | None = Field(None, description="The good direction.")
    evidence: Names = Field([], description="Metrics to cross-validate with, matched on shared dimensions and days.")
    reference: Reference | None = Field(None, description="The metric platform's daily figure, to reconcile with.")
    retired: Annotated[list[Retired], BeforeValidator(listed)] = Field([], description="Earlier definitions.")

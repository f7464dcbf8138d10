"""What is read of `semantic_manifest.json`. The fields are those of MetricFlow's semantic interfaces."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError, model_validator

from fupan.errors import InputError

MOST_BYTES = 100_000_000
_DIALECTS = {"sqlserver": "tsql", "synapse": "tsql", "mariadb": "mysql", "postgresql": "postgres", "glue": "spark"}


class Inexact(Exception):
    """The reason why something cannot be imported as it is meant."""


class Entry(BaseModel, coerce_numbers_to_str=True, defer_build=True):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: Any) -> Any:
        """dbt writes null for whatever is not set, and older versions write an input as its bare name."""
        if isinstance(value, str):
            return {"name": value}
        return {key: each for key, each in value.items() if each is not None} if isinstance(value, dict) else value


def _templates(value: Any) -> Any:
    filters = value.get("where_filters", value) if isinstance(value, dict) else value
    filters = filters if isinstance(filters, list) else [filters]
    return [each.get("where_sql_template") if isinstance(each, dict) else each for each in filters]


Filters = Annotated[list[str], BeforeValidator(_templates)]


class Element(Entry):
    name: str
    expr: str | None = None
    label: str | None = None
    description: str = ""


class Entity(Element):
    type: str


class TimeParameters(Entry):
    time_granularity: str = "day"
    validity_params: dict[str, Any] = {}


class Dimension(Element):
    type: str
    is_partition: bool = False
    type_params: TimeParameters = TimeParameters()

    @property
    def grain(self) -> str | None:
        return self.type_params.time_granularity.lower() if self.type.lower() == "time" else None


class Percentile(Entry):
    percentile: float = 0.5
    use_discrete_percentile: bool = False
    use_approximate_percentile: bool = False


class Aggregation(Entry):
    agg: str
    agg_params: Percentile = Percentile()
    agg_time_dimension: str | None = None
    non_additive_dimension: dict[str, Any] = {}


class Measure(Element, Aggregation):
    create_metric: bool = False


class ModelAggregation(Aggregation):
    """In the newer layout, a simple metric says this itself, in place of naming a measure."""

    semantic_model: str


class Relation(Entry):
    alias: str
    schema_name: str


class Defaults(Entry):
    agg_time_dimension: str | None = None


class Model(Entry):
    name: str
    node_relation: Relation
    description: str = ""
    defaults: Defaults = Defaults()
    primary_entity: str | None = None
    entities: list[Entity] = []
    dimensions: list[Dimension] = []
    measures: list[Measure] = []


class Filling(Entry):
    join_to_timespine: bool = False
    fill_nulls_with: int | None = None


class Input(Filling):
    name: str
    filter: Filters = []
    alias: str | None = None
    offset_window: Any = None
    offset_to_grain: str | None = None


class Parameters(Filling):
    measure: Input | None = None
    metric_aggregation_params: ModelAggregation | None = None
    expr: str | None = None
    numerator: Input | None = None
    denominator: Input | None = None
    metrics: list[Input] = []
    is_private: bool = False


class Metric(Entry):
    name: str
    type: str
    type_params: Parameters
    filter: Filters = []
    label: str | None = None
    description: str = ""
    time_granularity: str | None = None


class SpineColumn(Entry):
    name: str
    time_granularity: str = "day"


class CustomGrain(Entry):
    name: str
    column_name: str | None = None


class Spine(Entry):
    node_relation: Relation
    primary_column: SpineColumn
    custom_granularities: list[CustomGrain] = []


class OldSpine(Entry):
    location: str
    column_name: str
    grain: str = "day"


class Project(Entry):
    time_spines: list[Spine] = []
    time_spine_table_configurations: list[OldSpine] = []

    @property
    def spines(self) -> dict[str, Spine]:
        """By grain. The newer setting wins."""
        spines = []
        for old in self.time_spine_table_configurations:
            schema, name = ["", *(part.strip('"`') for part in old.location.split("."))][-2:]
            column = SpineColumn(name=old.column_name, time_granularity=old.grain)
            spines.append(Spine(node_relation=Relation(alias=name, schema_name=schema), primary_column=column))
        return {spine.primary_column.time_granularity.lower(): spine for spine in (*spines, *self.time_spines)}


class Manifest(Entry):
    semantic_models: list[Model]
    metrics: list[Metric]
    project_configuration: Project = Project()


def read_manifest(path: Path) -> Manifest:
    remedy = "Give the target/semantic_manifest.json that `dbt parse` writes."
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_BYTES // 10**6} MB. {remedy}")
        return Manifest.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. {remedy}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the file"
        raise InputError(f"{path} is not a semantic manifest ({place}: {problem['msg']}). {remedy}") from None


def dialect_of(path: Path, engine: str | None) -> str:
    """The dialect of the project's SQL. Only `manifest.json` names the adapter, in the metadata that it starts with."""
    if (sibling := path.with_name("manifest.json")).is_file():
        with sibling.open("rb") as file:
            if named := re.search(rb'"adapter_type":\s*"(\w+)"', file.read(100_000)):
                engine = named[1].decode()
    return _DIALECTS.get(engine or "", engine or "duckdb")

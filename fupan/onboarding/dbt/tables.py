"""Semantic models as tables. A table has one time and one key, so a model that needs more becomes several."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from sqlglot import exp

from fupan.onboarding.dbt.manifest import Dimension, Element, Entity, Inexact, Manifest, Model, Spine
from fupan.onboarding.dbt.sources import Sources
from fupan.onboarding.dbt.sql import value_of
from fupan.periods import Grain
from fupan.semantic.expressions import DIALECT
from fupan.semantic.paths import METRIC_TIME, truncated

UNIQUE = ("primary", "unique")


class Tables:
    """Makes each table when a metric or a join first needs it."""

    def __init__(self, manifest: Manifest, sources: Sources, dialect: str, left_out: dict[str, str]) -> None:
        self.models = {model.name: model for model in manifest.semantic_models}
        self.made: dict[str, dict[str, Any]] = {}
        self._sources, self._dialect, self._left_out = sources, dialect, left_out
        self._spines = {
            grain: spine for grain, spine in manifest.project_configuration.spines.items() if grain in get_args(Grain)
        }
        self._unjoined: list[tuple[str, Model]] = []

    def measured(self, model: Model, time: str | None) -> str:
        """The table for metrics of the model that take this dimension as their time."""
        time = time or model.defaults.agg_time_dimension
        if not (dimension := next((each for each in model.dimensions if each.name == time and each.grain), None)):
            raise Inexact(f"model {model.name} has no time dimension {time or 'to aggregate by'}")
        default = model.defaults.agg_time_dimension or next(each.name for each in model.dimensions if each.grain)
        name = model.name if time == default else f"{model.name}_by_{time}"
        sql = self._sql(dimension)
        table = self._table(name, model)
        if "time" not in table:
            table |= {"time": sql} | ({"grain": dimension.grain} if dimension.grain in get_args(Grain) else {})
            if dimension.is_partition and isinstance(table["source"], dict):
                day = value_of(dimension, self._dialect)
                table["source"] |= {"partition": day.name} if isinstance(day, exp.Column) else {}
            self._add_custom_grains(table, dimension, METRIC_TIME)
        while self._unjoined:
            self._add_joins(*self._unjoined.pop())
        return name

    def spines(self, table: str) -> list[str]:
        """The time spines that are no finer than the table's time."""
        grains = get_args(Grain)
        usable = grains[grains.index(self.made[table].get("grain", "hour")) :]
        fitting = [grain for grain in self._spines if grain in usable or grain == "day"]
        if not fitting:
            raise Inexact("it joins a time spine, and the project has none by hour or day")
        return [self._spine(self._spines[grain]) for grain in fitting]

    def _table(self, name: str, model: Model) -> dict[str, Any]:
        if name not in self.made:
            unique = [entity.name for entity in model.entities if entity.type.lower() in UNIQUE]
            self.made[name] = table = {
                "source": self._sources.of(model.node_relation),
                "description": model.description.strip(),
                "entities": list(dict.fromkeys(filter(None, [model.primary_entity, *unique]))),
                "joins": {},
                "dimensions": {},
                "attributes": {},
            }
            for element in (*model.dimensions, *model.entities):
                with self._leaving_out(f"{model.name}.{element.name}"):
                    self._add_element(table, element)
            self._unjoined.append((name, model))
        return self.made[name]

    def _add_element(self, table: dict[str, Any], element: Element) -> None:
        searched = isinstance(element, Dimension) and not element.grain
        table["dimensions" if searched else "attributes"][element.name] = self._value(element)
        if isinstance(element, Dimension) and element.grain:
            self._add_custom_grains(table, element, element.name)

    def _add_custom_grains(self, table: dict[str, Any], time: Dimension, name: str) -> None:
        """A custom grain, such as a fiscal quarter, is a column of a time spine."""
        grains = get_args(Grain)
        for grain, spine in self._spines.items():
            if time.grain in grains[grains.index(grain) + 1 :]:
                continue
            for custom in spine.custom_granularities:
                with self._leaving_out(f"grain {custom.name}"):
                    join = f"{time.name}_{grain}"
                    table["joins"][join] = {"table": self._spine(spine), "columns": truncated(grain, self._sql(time))}
                    value = exp.column(custom.column_name or custom.name, join)
                    table["attributes"][f"{name}__{custom.name}"] = value.sql(DIALECT)

    def _spine(self, spine: Spine) -> str:
        name, column = spine.node_relation.alias, spine.primary_column
        name += "_spine" if name in self.models else ""
        customs = {f"{METRIC_TIME}__{each.name}": each.column_name or each.name for each in spine.custom_granularities}
        self.made[name] = {
            "source": self._sources.of(spine.node_relation),
            "description": "The time spine.",
            "time": column.name,
            "grain": column.time_granularity.lower(),
            "key": [column.name] if customs else [],
            "attributes": customs,
        }
        return name

    def _add_joins(self, name: str, model: Model) -> None:
        for entity in model.entities:
            for other in self.models.values():
                key = next((each for each in other.entities if each.name == entity.name), None)
                if other is not model and key and key.type.lower() != "foreign":
                    with self._leaving_out(f"{model.name} -> {other.name}"):
                        self._add_join(name, model, entity, other, key)

    def _add_join(self, name: str, model: Model, entity: Entity, other: Model, key: Entity) -> None:
        if key.type.lower() not in UNIQUE or any(each.type_params.validity_params for each in other.dimensions):
            raise Inexact(f"{other.name} is a slowly changing dimension, joined by the time at which a row was valid")
        # MetricFlow also matches the partitions that two models share, so these are part of the key.
        joining = [
            each
            for each in self.models.values()
            if each is not other and any(own.name == key.name for own in each.entities)
        ]
        shared = [part for part in _partitions(other) if any(part in _partitions(each) for each in joining)]
        ours, theirs = _partitions(model), _partitions(other)
        if lacking := [part for part in shared if part not in ours or ours[part].grain != theirs[part].grain]:
            raise Inexact(f"{other.name} has a row per {key.name} and partition, and {model.name} lacks {lacking[0]}")
        columns = [self._sql(entity), *(self._value(ours[part]) for part in shared)]
        keys = [self._sql(key), *(self._value(theirs[part]) for part in shared)]
        unique = [each for each in other.entities if each.type.lower() in UNIQUE]
        first = min(unique, key=lambda each: each.type.lower() != "primary")
        target = other.name if key is first else f"{other.name}_by_{key.name}"
        self._table(target, other)["key"] = keys
        self.made[name]["joins"][target] = {"columns": columns if shared else columns[0], "entity": entity.name}

    def _sql(self, element: Element) -> str:
        return value_of(element, self._dialect).sql(DIALECT)

    def _value(self, element: Element) -> str:
        grain = element.grain if isinstance(element, Dimension) else None
        return truncated(grain, self._sql(element)) if grain else self._sql(element)

    @contextmanager
    def _leaving_out(self, name: str) -> Iterator[None]:
        try:
            yield
        except Inexact as reason:
            self._left_out[name] = str(reason)


def _partitions(model: Model) -> dict[str, Dimension]:
    return {dimension.name: dimension for dimension in model.dimensions if dimension.is_partition}

"""Whether a table, a metric or a campaign in the YAML fits the data. Each failure names its line."""

import re
from collections.abc import Collection, Iterable, Sequence

from fupan.checks.reference import require_reference
from fupan.errors import InputError, Refusal, suggest
from fupan.investigation.scope import resolve_segment
from fupan.semantic.algebra import MOST_FACTORS
from fupan.semantic.dictionary import Measure
from fupan.settings.calendar import Campaign
from fupan.warehouse.door import Warehouse
from fupan.warehouse.probes import require_computable, require_dimension, require_numeric, type_of
from fupan.yaml_values import Place


def require_table(warehouse: Warehouse, name: str) -> None:
    dictionary, table = warehouse.dictionary, warehouse.table(name)
    settings, reachable = dictionary.tables[name], dictionary.reachable(name)
    warehouse.catalog.columns(name)
    if settings.time:
        warehouse.catalog.clock(name)
    for key in settings.key:
        table.written(key, ("tables", name, "key"))
    for column in settings.ranges:
        with dictionary.blaming(place := ("tables", name, "ranges", column), f"the range of {column}"):
            require_numeric(warehouse, table, table.written(column, place), column)
    _require_dimensions(warehouse, ("tables", name, "hierarchy"), settings.hierarchy, reachable)
    # A lookup table may locate the values of a dimension that the tables which join it declare.
    _require_dimensions(warehouse, ("tables", name, "coordinates"), settings.coordinates, _all_dimensions(warehouse))
    for dimension, ways in reachable.items():
        if len(ways) == 1:
            with dictionary.blaming(("tables", ways[0].table, "dimensions"), f"dimension {dimension}"):
                for value in (table.dimension(dimension), *table.coordinates(dimension)):
                    if re.search(r"\[|STRUCT|MAP", kind := type_of(warehouse, table, value)):
                        raise InputError(f"it is {kind}, and must be one value a row. Pick one, or add ::varchar.")


def require_metric(warehouse: Warehouse, name: str) -> list[str]:
    """Check the metric and all that a retrospective of it will use. Returns the metrics that this takes."""
    dictionary = warehouse.dictionary
    needed = require_definition(warehouse, name)
    for other in needed:
        require_computable(warehouse, dictionary.measure(other))
    for table in dict.fromkeys(table for other in needed for table in dictionary.measure(other).tables):
        require_table(warehouse, table)
    for dimension in dictionary.dimensions(measure := dictionary.measure(name)):
        require_dimension(warehouse, measure, dimension)
    return needed


def require_definition(warehouse: Warehouse, name: str) -> list[str]:
    """Check what the metric names, short of columns. Returns it, and the metrics that it leads to."""
    dictionary = warehouse.dictionary
    metric, measure = dictionary.metrics[name], dictionary.measure(name)
    if len(measure.components) > MOST_FACTORS:
        message = f"metric {name} has more than {MOST_FACTORS} factors. Define it by fewer, larger metrics."
        raise warehouse.workspace.error(("metrics", name, "sql"), message)
    for other in metric.evidence:
        dictionary.require(other, ("metrics", name, "evidence"), f"the evidence of {name}")
    needed = list(dict.fromkeys(other for each in (name, *metric.evidence) for other in dictionary.related(each)))
    if metric.reference:
        require_reference(warehouse, measure)
        with dictionary.blaming(("metrics", name, "reference", "scope"), f"the reference of {name}"):
            resolve_segment(warehouse, [measure], metric.reference.scope)
    return needed


def is_reviewable(warehouse: Warehouse, name: str) -> bool:
    """For metrics that fupan picks by itself: a broken one is no reason to refuse the others."""
    dictionary = warehouse.dictionary
    try:
        require_metric(warehouse, name)
    except (InputError, Refusal):
        return False
    return all(dictionary.tables[table].time for table in dictionary.measure(name).tables)


def require_campaign(warehouse: Warehouse, name: str, measures: Sequence[Measure]) -> Campaign:
    """The campaign, with its segments in the data's own values and its guardrails by their own names."""
    campaign, segments = warehouse.workspace.settings.campaigns[name], {}
    for setting in ("treated", "scope"):
        with warehouse.dictionary.blaming(("campaigns", name, setting), f"campaign {name}"):
            segments[setting] = resolve_segment(warehouse, measures, getattr(campaign, setting))
    guardrails = [warehouse.dictionary.find(word) for word in campaign.guardrails]
    return campaign.model_copy(update={**segments, "guardrails": guardrails})


def campaign_measures(warehouse: Warehouse, name: str) -> list[Measure]:
    dictionary, campaign = warehouse.dictionary, warehouse.workspace.settings.campaigns[name]
    with dictionary.blaming(("campaigns", name, "metrics"), f"campaign {name}"):
        return [dictionary.measure(dictionary.find(word)) for word in (*campaign.metrics, *campaign.guardrails)]


def require_event(warehouse: Warehouse, name: str) -> None:
    scope = warehouse.workspace.settings.events[name].scope
    _require_dimensions(warehouse, ("events", name, "scope"), scope, _all_dimensions(warehouse))


def require_owner(warehouse: Warehouse, name: str) -> None:
    owner = warehouse.workspace.settings.owners[name]
    _require_dimensions(warehouse, ("owners", name, "segment"), owner.segment, _all_dimensions(warehouse))
    for metric in owner.metrics:
        warehouse.dictionary.require(metric, ("owners", name, "metrics"), f"owner {name}")


def _all_dimensions(warehouse: Warehouse) -> list[str]:
    return [dimension for table in warehouse.dictionary.tables.values() for dimension in table.dimensions]


def _require_dimensions(warehouse: Warehouse, place: Place, named: Iterable[str], known: Collection[str]) -> None:
    for name in named:
        if name not in known:
            message = f'the {place[2]} of {place[1]} names "{name}", which is no dimension. {suggest(name, known)}'
            raise warehouse.workspace.error(place, message)

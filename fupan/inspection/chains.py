"""A business line's jobs, tables and metrics in order. A fault upstream absorbs what it causes downstream."""

from collections.abc import Iterable, Mapping, Sequence

from fupan.errors import InputError, suggest
from fupan.incidents import Incident, Signal
from fupan.outlook import Risk
from fupan.periods import HOUR
from fupan.semantic.dictionary import Dictionary
from fupan.settings import Settings
from fupan.workspace import Workspace
from fupan.yaml_values import Place

LEAD = 2 * HOUR
"""An anomaly that began so long before the fault upstream is not its effect."""


def resolve_chain(dictionary: Dictionary, name: str) -> list[str]:
    """Each step as `job:NAME`, `table:NAME` or `metric:NAME`."""
    settings = dictionary.workspace.settings
    known = [f"job:{job}" for job in settings.jobs]
    known += [f"table:{table}" for table, each in settings.tables.items() if each.time]
    known += [f"metric:{metric}" for metric in settings.metrics]
    steps: list[str] = []
    for index, step in enumerate(settings.chains[name].steps):
        with dictionary.blaming(("chains", name, "steps", index), f"chain {name}"):
            meant = [place for place in known if step in (place, place.partition(":")[2])]
            if not meant:
                names = [place.partition(":")[2] for place in known]
                raise InputError(f'"{step}" is no job, metric or table with a `time`. {suggest(step, names)}')
            # A table and its row count often share a name. A chain may then list it twice, in that order.
            steps.append(next((place for place in meant if place not in steps), meant[0]))
    return steps


def require_channels(workspace: Workspace, place: Place, names: Iterable[str]) -> None:
    for name in names:
        if name not in workspace.settings.channels:
            remedy = suggest(name, workspace.settings.channels)
            raise workspace.error(place, f'`notify` names channel "{name}", which is not defined. {remedy}')


def places(incident: Incident) -> set[str]:
    return {place for strand in incident.strands for place in strand.places}


def audience(concerns: Sequence[Signal | Risk], chains: Mapping[str, list[str]], settings: Settings) -> list[str]:
    """Their own channels, and those of the chains that they stand in."""
    touched = {place for each in concerns for place in each.places}
    wanted = [channel for each in concerns for channel in each.notify]
    for name, steps in chains.items():
        wanted += settings.chains[name].notify if touched.intersection(steps) else []
    return [channel for channel in dict.fromkeys(wanted) if channel in settings.channels]


def upstream_of(incident: Incident, others: Iterable[Incident], chains: Mapping[str, list[str]]) -> Incident | None:
    """The furthest upstream of the incidents that account for all of this one."""
    found = []
    for other in others:
        if other.id != incident.id and _covers(other, incident):
            causing = places(other)
            after = [
                (min(positions), steps[min(positions) + 1 :])
                for steps in chains.values()
                if (positions := [steps.index(place) for place in causing.intersection(steps)])
            ]
            reached = {place for _, steps in after for place in steps}
            # Of one anomaly in several metrics, any may show the link. Of many jobs, each must be downstream.
            linked = [not reached.isdisjoint(strand.places) for strand in incident.strands]
            if any(linked) if incident.kind == "anomaly" else all(linked):
                found.append((min(position for position, _ in after), other.start, other.id, other))
    return min(found)[-1] if found else None


def _covers(upstream: Incident, incident: Incident) -> bool:
    if all(strand.job and strand.job.fault == "slow" for strand in upstream.strands):
        return False
    if incident.kind == "anomaly" and incident.start + incident.lead.step < upstream.start - LEAD:
        return False
    if upstream.closed_at is None:
        return incident.closed_at is None or incident.end > upstream.start
    # What is still wrong a whole bucket after the fault was mended is a problem of its own.
    return incident.start < upstream.closed_at and incident.end - incident.lead.step < upstream.closed_at

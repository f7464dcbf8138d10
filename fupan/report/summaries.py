"""Incidents in plain values, under the names that programs rely on."""

from collections.abc import Sequence
from datetime import datetime, timezone

from fupan.claims import Frozen
from fupan.incidents import Ending, Incident, Kind, State, absorbed_by, gravity
from fupan.settings import Settings
from fupan.settings.fields import Segment


class Cause(Frozen):
    segment: Segment
    kind: str
    current: float | None
    baseline: float | None


class Summary(Frozen):
    id: str
    monitor: str | None
    kind: Kind
    segment: Segment
    start: datetime
    end: datetime | None
    """None while it goes on."""
    state: State
    ending: Ending | None
    subjects: list[str]
    """The monitors, tables or jobs in it."""
    metric: str | None
    direction: str | None
    actual: float | None
    expected: float | None
    causes: list[Cause]
    urgent: bool
    error: str | None
    absorbed: list["Summary"]


def with_offset(moment: datetime, settings: Settings) -> datetime:
    """Local, with a fixed offset: times of one zone compare by their wall clocks, which repeat in autumn."""
    offset = moment.astimezone(settings.zone).utcoffset()
    assert offset is not None
    return moment.astimezone(timezone(offset))


def summarise(incident: Incident, absorbed: Sequence[Incident], now: datetime, settings: Settings) -> Summary:
    lead = incident.lead
    return Summary(
        id=incident.id,
        monitor=lead.monitor,
        kind=incident.kind,
        segment=incident.segment,
        start=with_offset(incident.start, settings),
        end=None if incident.live else with_offset(incident.end, settings),
        state=incident.state(now),
        ending=incident.ending,
        subjects=incident.subjects,
        metric=lead.metric or None,
        direction={1: "up", -1: "down", 0: None}[lead.direction],
        actual=lead.actual,
        expected=lead.expected,
        causes=[
            Cause(segment=each.segment, kind=each.kind, current=each.current.value, baseline=each.baseline.value)
            for each in (incident.drill.causes if incident.drill else [])
        ],
        urgent=incident.urgent,
        error=lead.error,
        absorbed=[summarise(each, [], now, settings) for each in absorbed],
    )


def families(incidents: Sequence[Incident], *, by_time: bool = False) -> list[tuple[Incident, list[Incident]]]:
    """Each incident with those that it absorbs, gravest first. One whose absorber is not here stands by itself."""
    below, present = absorbed_by(incidents), {each.id for each in incidents}
    heads = [each for each in incidents if each.part_of not in present]
    return [(each, below[each.id]) for each in sorted(heads, key=(lambda each: (each.start,)) if by_time else gravity)]

"""What is wrong, since when, and who has been told. Times are in UTC, so that autumn's two 01:00 hours differ."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from fupan.claims import Cited, Claim, Frozen, Number
from fupan.jobs import JobHealth
from fupan.judgement import Author
from fupan.periods import DAY, HOUR
from fupan.prose import Prose
from fupan.segments import lies_within
from fupan.settings.fields import Segment

Kind = Literal["anomaly", "stale", "job", "broken"]
State = Literal["open", "acknowledged", "muted", "recovered"]
Ending = Literal["back", "faded", "new_normal", "gap", "revised", "unwatched", "merged"]
Event = Literal["opened", "worsened", "relapsed", "recovered", "missed"]
"""`missed` was over by the time that it was found."""
Subject = tuple[Kind, str]


@dataclass(frozen=True, slots=True)
class Signal:
    """One thing seen wrong for a stretch of time: a series, a table, a job, or a monitor itself."""

    kind: Kind
    subject: str
    start: datetime
    end: datetime
    over_at: datetime | None = None
    """When the data showed that it had passed."""
    ending: Ending = "back"
    step: timedelta = HOUR
    monitor: str | None = None
    notify: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    """Where it can stand in a chain, such as `metric:orders`."""
    error: str | None = None
    job: JobHealth | None = None

    segment: Segment = field(default_factory=dict)
    direction: int = 0
    tables: tuple[str, ...] = ()
    depth: int = 0
    """How many dimensions its monitor watches by. Of two that see one problem, the deeper knows better where it is."""
    impact: float = 1
    """How far it moves the whole metric. Only one monitor's impacts compare."""
    strength: float = 1
    """In thresholds."""
    share: float = 1
    """Of the monitor's volume."""
    began: datetime | None = None
    """Before `start`, if it was plainly under way by then."""
    stirred: datetime | None = None
    """When it first came near the threshold. A weaker sibling may cross it hours after the first."""
    lasted: datetime | None = None
    """After `end`, if it went on once the detector had accepted it."""
    worst: datetime | None = None
    actual: float | None = None
    expected: float | None = None

    @property
    def key(self) -> tuple[object, ...]:
        values = tuple((name, tuple(values)) for name, values in self.segment.items())
        return self.kind, self.subject, self.direction, values

    @property
    def metric(self) -> str:
        return self.places[0].removeprefix("metric:") if self.kind == "anomaly" else ""

    @property
    def relapse(self) -> timedelta:
        """How soon it must come back to be the same problem."""
        return DAY if self.step >= DAY else 6 * HOUR


class Located(Frozen):
    """A segment in the incident's latest buckets, against like buckets of earlier weeks."""

    segment: Segment
    kind: str = ""
    current: Claim
    baseline: Claim
    share: Number = None
    """Of the change, by the search's reckoning."""


class Trace(Frozen):
    """One series as the detector saw it."""

    segment: Segment
    times: list[datetime]
    actual: list[Number]
    expected: list[Number]
    low: list[Number]
    high: list[Number]


class Drill(Frozen):
    start: datetime
    end: datetime
    actual: Claim
    expected: Claim
    trace: Trace
    whole: Located | None = None
    causes: list[Located] = []
    searched: list[str] = []
    occasions: list[str] = []
    queries: dict[str, Cited] = {}
    """Kept here, since an incident outlives the run that made them."""


class Handling(Frozen):
    state: Literal["acknowledged", "muted"]
    by: str
    at: datetime
    until: datetime | None = None
    segment: Segment = {}
    """What the person saw. An incident that worsens beyond it is news again."""


class Triage(Frozen):
    """What came of putting an incident to the model."""

    author: Author
    now: bool | None = None
    note: Prose | None = None


class Told(Frozen):
    event: Event
    at: datetime
    sizes: dict[str, tuple[float, float]] = {}
    strands: int = 1


class Incident(Frozen):
    id: str
    strands: list[Signal]
    """One for each series, table or job, over its whole stretch. The first leads."""
    closed_at: datetime | None = None
    """The inspection that found it over."""
    ending: Ending | None = None
    relapses: int = 0
    part_of: str | None = None
    """The incident upstream that absorbs it, or the one that it was merged into."""
    urgent: bool = False
    triage: Triage | None = None
    drill: Drill | None = None
    told: list[Told] = []
    heard: dict[str, bool] = {}
    """The channels that know of it, and whether they take it to be going on."""
    handling: Handling | None = None

    @property
    def lead(self) -> Signal:
        """The leading subject's greatest strand, or a lone part that holds most of it and is plainer to see."""
        strands = sorted(self.strands_of(self.strands[0].subject), key=lambda each: (-each.impact, -each.strength))
        greatest = strands[0]
        for each in strands:
            holds_most = each.impact >= greatest.impact * 2 / 3 and lies_within(each.segment, greatest.segment)
            if holds_most and each.strength > greatest.strength:
                alone = sum(other.segment.keys() == each.segment.keys() for other in strands) == 1
                return each if alone else greatest
        return greatest

    def strands_of(self, subject: str) -> list[Signal]:
        return [strand for strand in self.strands if strand.subject == subject]

    @property
    def kind(self) -> Kind:
        return self.strands[0].kind

    @property
    def live(self) -> bool:
        return self.closed_at is None

    @property
    def start(self) -> datetime:
        """An hourly monitor knows better than a daily one when in the day it began."""
        first = min(self.strands, key=lambda strand: ((strand.began or strand.start) + strand.step, strand.step))
        return first.began or first.start

    @property
    def end(self) -> datetime:
        return max(strand.end for strand in self.strands)

    @property
    def lasted(self) -> datetime:
        return max(strand.lasted or strand.end for strand in self.strands)

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(strand.subject for strand in self.strands))

    @property
    def sizes(self) -> dict[str, tuple[float, float]]:
        """Each monitor's greatest impact and strength. For other kinds, how many tables or jobs it has."""
        if self.kind != "anomaly":
            return {"": (len(self.strands), len(self.strands))}
        own = {subject: self.strands_of(subject) for subject in self.subjects}
        return {
            subject: (max(each.impact for each in strands), max(each.strength for each in strands))
            for subject, strands in own.items()
        }

    @property
    def watched(self) -> Segment:
        """The leading series with its siblings."""
        lead = self.lead
        alike = [each.segment for each in self.strands_of(lead.subject) if each.segment.keys() == lead.segment.keys()]
        return {name: list(dict.fromkeys(value for each in alike for value in each[name])) for name in lead.segment}

    @property
    def segment(self) -> Segment:
        """Narrower than what is watched, where the drill-down finds nearly all of the change in one place."""
        causes = self.drill.causes if self.drill else []
        if len(causes) != 1 or (causes[0].share or 0) < 0.8:
            return self.watched
        # A monitor's `where` may be narrowed, but not siblings that were each seen to be wrong.
        siblings = {name: values for name, values in self.watched.items() if values != self.lead.segment[name]}
        return self.watched | causes[0].segment | siblings

    def held(self, now: datetime) -> Handling | None:
        """What a person has done about it, while that holds."""
        handling = self.handling
        return (
            None if not handling or (handling.until and handling.until <= now) or self.overtook(handling) else handling
        )

    def overtook(self, handling: Handling) -> bool:
        return any(told.event == "worsened" for told in self.told) and self.outgrew(handling)

    def outgrew(self, handling: Handling) -> bool:
        return not lies_within(self.watched, handling.segment)

    def state(self, now: datetime) -> State:
        return "recovered" if not self.live else handling.state if (handling := self.held(now)) else "open"


class News(Frozen):
    """An incident as it stood when there was something to say."""

    event: Event
    at: datetime
    incident: Incident
    absorbed: list[Incident]
    channels: list[str]


def absorbed_by(incidents: Iterable[Incident]) -> dict[str, list[Incident]]:
    found: dict[str, list[Incident]] = defaultdict(list)
    for incident in incidents:
        if incident.part_of and incident.ending != "merged":
            found[incident.part_of].append(incident)
    return found


def gravity(incident: Incident) -> tuple[object, ...]:
    """Sorts the gravest first."""
    kinds = ["stale", "job", "anomaly", "broken"]
    lead = incident.lead
    return not incident.live, not incident.urgent, kinds.index(incident.kind), -lead.share * lead.strength, incident.id

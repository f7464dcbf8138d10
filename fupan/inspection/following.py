"""From what a round saw to incidents, and to the news about them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from fupan.errors import FupanError
from fupan.incidents import Event, Incident, News, Signal, Told, absorbed_by, gravity
from fupan.inspection.chains import audience, places, upstream_of
from fupan.inspection.drill import Driller
from fupan.inspection.grouping import Sight, group_signals
from fupan.inspection.observation import Observation
from fupan.inspection.rounds import Round
from fupan.judge.oncall import ask_on_call
from fupan.judge.triage import is_urgent, what_is_new
from fupan.periods import DAY, HOUR
from fupan.prose import Prose
from fupan.segments import lies_within
from fupan.warehouse.door import Warehouse

MOST_DRILLED = 20
"""In one round. The rest have their turn in the next."""
ORDER: list[Event] = ["opened", "relapsed", "worsened", "missed", "recovered"]


def group_incidents(round: Round, seen: Observation, stored: Sequence[Incident]) -> list[Incident]:
    settings = round.settings

    def judged_from(strand: Signal) -> datetime | None:
        if strand.kind in ("job", "broken"):
            return None if strand.kind == "job" and strand.monitor in seen.unseen else strand.start
        return seen.judged_from.get((strand.kind, strand.subject))

    def watched(strand: Signal) -> bool:
        if strand.kind == "stale":
            return ("stale", strand.subject) in seen.judged_from
        return strand.kind == "broken" or strand.monitor in (settings.jobs if strand.job else settings.monitors)

    incidents = group_signals(stored, seen.signals, Sight(round.at, judged_from, watched, seen.since))
    return _absorbing(_inheriting_mutes(incidents, round.at), seen, round.at)


def drill_down(warehouse: Warehouse, seen: Observation, incidents: Sequence[Incident], now: datetime) -> list[Incident]:
    """Locate the anomalies that are new or have gone on, the largest first."""

    def is_due(incident: Incident) -> bool:
        if incident.kind != "anomaly" or incident.lead.subject not in seen.watches or incident.ending == "merged":
            return False
        end = max(strand.end for strand in incident.strands_of(incident.lead.subject))
        return incident.closed_at in (None, now) and (
            not incident.drill or incident.drill.end != end or not incident.live
        )

    due = sorted(filter(is_due, incidents), key=lambda each: (each.drill is not None, -each.lead.share))
    drilled = {}
    for incident in due[:MOST_DRILLED]:
        with suppress(FupanError):  # The alert matters more than its details.
            if drill := Driller(warehouse, seen.watches[incident.lead.subject], incident, now).drill():
                drilled[incident.id] = incident.model_copy(update={"drill": drill})
    return [drilled.get(incident.id, incident) for incident in incidents]


def judge_incidents(round: Round, incidents: Sequence[Incident]) -> tuple[list[Incident], Prose | None]:
    """Triage with the model's help, if there is one, and its summary."""
    decided, summary = ask_on_call(round.workspace, incidents, round.at) if round.mode == "live" else ({}, None)
    judged = [
        each.model_copy(update={"triage": decided[each.id]}) if each.id in decided else each for each in incidents
    ]
    return triage(round, judged), summary


def triage(round: Round, incidents: Sequence[Incident]) -> list[Incident]:
    """What has been worth a message stays so, or its end would go untold."""
    below = absorbed_by(incidents)
    return [
        each.model_copy(update={"urgent": bool(each.told) or is_urgent(each, below[each.id], round.settings)})
        for each in incidents
    ]


def gather_news(
    round: Round, seen: Observation, incidents: Sequence[Incident], now: datetime
) -> tuple[list[Incident], list[News]]:
    """The news, gravest first, and the incidents once it is told."""
    below, settings = absorbed_by(incidents), round.settings
    after, news = [], []
    for incident in incidents:
        event, absorbed = what_is_new(incident, now), below[incident.id]
        channels = audience(
            [strand for each in (incident, *absorbed) for strand in each.strands], seen.chains, settings
        )
        if event == "recovered":
            channels = [channel for channel, live in incident.heard.items() if live and channel in settings.channels]
        elif event is None and incident.live and not incident.part_of and incident.state(now) != "muted":
            # It has reached another monitor, whose channels have not heard of it.
            channels = [channel for channel in channels if incident.told and not incident.heard.get(channel)]
            event = "opened" if channels else None
        if event:
            told = Told(event=event, at=now, sizes=incident.sizes, strands=len(incident.strands))
            heard = incident.heard | dict.fromkeys(channels, incident.live)
            incident = incident.model_copy(update={"told": [*incident.told, told], "heard": heard})
            news.append(News(event=event, at=now, incident=incident, absorbed=absorbed, channels=channels))
        after.append(incident)
    return after, sorted(news, key=lambda each: (ORDER.index(each.event), gravity(each.incident)))


def replay(warehouse: Warehouse, round: Round, seen: Observation) -> tuple[list[Incident], list[News]]:
    """Hour by hour, each with only the signals that were known by then."""
    signals = sorted((_awaited(round, seen, each) for each in seen.signals), key=lambda pair: pair[0], reverse=True)
    incidents: list[Incident] = []
    finished: list[Incident] = []
    news: list[News] = []
    for now in (round.opens + HOUR * step for step in range((round.at - round.opens) // HOUR + 1)):
        arrived = []
        while signals and signals[-1][0] <= now:
            arrived.append(signals.pop()[1])
        if not (arrived or incidents):
            continue
        sight = Sight(now, lambda _: None, lambda _: True, seen.since)
        incidents = triage(round, _absorbing(group_signals(incidents, arrived, sight), seen, now))
        telling = [each for each in incidents if what_is_new(each, now) or each.closed_at == now or now == round.at]
        drilled = {each.id: each for each in drill_down(warehouse, seen, telling, now)}
        incidents, told = gather_news(round, seen, [drilled.get(each.id, each) for each in incidents], now)
        news += told
        old = {each.id for each in incidents if each.closed_at and now - each.closed_at > 2 * DAY}
        finished += [each for each in incidents if each.id in old]
        incidents = [each for each in incidents if each.id not in old]
    return sorted([*finished, *incidents], key=lambda incident: incident.start), news


def _awaited(round: Round, seen: Observation, signal: Signal) -> tuple[datetime, Signal]:
    """When the tables' `delay` would have let the signal be seen, and its passing too."""
    tables = (signal.subject,) if signal.kind == "stale" else signal.tables
    delay = max((round.settings.tables[name].lateness for name in tables), default=timedelta())

    def shown(moment: datetime) -> datetime:
        whole = max((seen.tables[name].whole_at(moment) for name in tables if name in seen.tables), default=moment)
        return min(whole + delay, round.at)

    return shown(signal.end), replace(signal, over_at=signal.over_at and shown(signal.over_at))


def _absorbing(incidents: list[Incident], seen: Observation, now: datetime) -> list[Incident]:
    chained = {place for steps in seen.chains.values() for place in steps}
    linked = [each for each in incidents if each.ending != "merged" and places(each) & chained]
    above = {each.id: each.part_of for each in incidents if each.ending != "merged"}
    for incident in incidents:
        if incident.id in above and incident.closed_at in (None, now):
            upstream = upstream_of(incident, linked, seen.chains) if places(incident) & chained else None
            above[incident.id] = upstream.id if upstream else None

    def root(name: str, passed: Collection[str] = ()) -> str | None:
        """None where chains lead in a circle, so that no one is silenced by its own effect."""
        following = above.get(name)
        return name if following is None else None if following in passed else root(following, {*passed, name})

    roots = {name: root(name) for name in above}
    return [
        each.model_copy(update={"part_of": None if roots[each.id] == each.id else roots[each.id]})
        if each.id in roots
        else each
        for each in incidents
    ]


def _inheriting_mutes(incidents: list[Incident], now: datetime) -> list[Incident]:
    """A mute for a set time also holds for the same problem coming again."""
    muted = [each for each in incidents if (held := each.held(now)) and held.state == "muted" and held.until]

    def inherited(incident: Incident) -> Incident:
        for other in muted if incident.live and not (incident.handling or incident.told) else ():
            if set(incident.subjects) <= set(other.subjects) and lies_within(incident.watched, other.watched):
                return incident.model_copy(update={"handling": other.handling})
        return incident

    return list(map(inherited, incidents))

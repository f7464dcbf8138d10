"""Signals that share a cause become one incident.

Each round lays all the signals of its window over the stored incidents, so doing that twice changes nothing, and an
hour that late rows have revised is judged anew.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import chain

from fupan.incidents import Ending, Incident, Signal, Subject
from fupan.periods import HOUR
from fupan.segments import lies_within, may_overlap

FOREVER = datetime.max.replace(tzinfo=UTC) - 100 * HOUR
TOGETHER = 3 * HOUR
"""Anomalies of different monitors, or late tables, that begin this close together have one cause."""


@dataclass
class Group:
    stored: Incident | None
    known: dict[tuple[object, ...], Signal] = field(default_factory=dict)
    """The stored strands and this round's signals together, for recognising what belongs."""
    signals: list[Signal] = field(default_factory=list)
    merged: list[Incident] = field(default_factory=list)

    def goes_on_with(self, signal: Signal, key: tuple[object, ...]) -> bool:
        """A series that is already in it may pause for as long as the others go on."""
        strands = chain([self.known[key]], self.known.values() if signal.kind == "anomaly" else ())
        return any(_continues(strand, signal) for strand in strands)

    def add(self, signal: Signal, key: tuple[object, ...]) -> None:
        self.signals.append(signal)
        self.known[key] = _joined(self.known[key], signal) if key in self.known else signal


@dataclass(frozen=True)
class Sight:
    """What a round could see."""

    now: datetime
    judged_from: Callable[[Signal], datetime | None]
    """From when the strand's subject has been judged anew. None if it could not be judged."""
    watched: Callable[[Signal], bool]
    since: dict[Subject, datetime]


def group_signals(incidents: Iterable[Incident], signals: Sequence[Signal], sight: Sight) -> list[Incident]:
    groups = [Group(each, _remembered(each)) for each in incidents if each.ending != "merged"]
    owners: dict[tuple[object, ...], list[Group]] = defaultdict(list)
    for group in groups:
        for key in group.known:
            owners[key].append(group)

    for signal in sorted(signals, key=lambda signal: (signal.end, len(signal.segment), -signal.strength)):
        key = signal.key
        own = next((group for group in reversed(owners[key]) if group.goes_on_with(signal, key)), None)
        if own is None:
            own = _place(signal, groups, owners)
            owners[key] += [own] * (key not in own.known)
        own.add(signal, key)
    return [incident for group in groups for incident in _settle(group, sight)]


def _remembered(incident: Incident) -> dict[tuple[object, ...], Signal]:
    """Whether an anomaly went on after it was last seen is for this round's signals to say."""
    return {
        strand.key: replace(strand, over_at=strand.over_at or strand.end) if strand.kind == "anomaly" else strand
        for strand in incident.strands
    }


def _place(signal: Signal, groups: list[Group], owners: dict[tuple[object, ...], list[Group]]) -> Group:
    """The group that the signal belongs to. If it ties several together that are going on, they become one."""
    related = [group for group in groups if any(_related(strand, signal) for strand in group.known.values())]
    going_on = [group for group in related if any(_during(strand, signal) for strand in group.known.values())]
    if not related:
        groups.append(Group(None))
        return groups[-1]
    keeper, *others = sorted(going_on, key=lambda group: not (group.stored and group.stored.told)) or related[-1:]
    for other in others:
        groups[:] = [group for group in groups if group is not other]
        keeper.signals += other.signals
        keeper.merged += [*other.merged, *filter(None, [other.stored])]
        for key, strand in other.known.items():
            keeper.known[key] = _joined(keeper.known[key], strand) if key in keeper.known else strand
            owners[key] = [keeper if group is other else group for group in owners[key]]
    if keeper.stored is None and keeper.merged:
        keeper.stored = keeper.merged.pop(0)
    return keeper


def _continues(strand: Signal, signal: Signal) -> bool:
    """Whether the signal comes soon enough after the strand, or within it."""
    return signal.end >= strand.start and signal.start <= (strand.over_at or FOREVER) + strand.relapse


def _during(strand: Signal, signal: Signal) -> bool:
    return signal.end >= strand.start and signal.start <= (strand.over_at or FOREVER)


def _related(strand: Signal, signal: Signal) -> bool:
    if strand.kind != signal.kind or not _continues(strand, signal):
        return False
    together = signal.start - TOGETHER <= strand.start <= signal.start + signal.step + TOGETHER
    match signal.kind:
        case "stale":
            return together and _during(strand, signal)
        case "broken":
            return strand.error == signal.error
        case "job":
            return bool(strand.job and signal.job and signal.job.cause and signal.job.cause == strand.job.cause)
    if strand.subject == signal.subject:
        if strand.direction != signal.direction:
            return False
        onsets = (abs(onset - strand.start) for onset in (signal.start, signal.stirred or signal.start))
        if strand.segment.keys() == signal.segment.keys() and min(onsets) <= signal.step:
            return True  # Siblings that moved together.
        return may_overlap(strand.segment, signal.segment) and (_during(strand, signal) or _nested(strand, signal))
    if set(strand.tables).isdisjoint(signal.tables) or not _during(strand, signal):
        return False
    return strand.segment == signal.segment or (together and _nested(strand, signal))


def _nested(first: Signal, second: Signal) -> bool:
    return lies_within(first.segment, second.segment) or lies_within(second.segment, first.segment)


def _joined(earlier: Signal, later: Signal) -> Signal:
    """One strand, with the figures of its worst bucket and the state of its last."""
    worst = earlier if earlier.kind == "anomaly" and earlier.strength > later.strength else later
    last = earlier if earlier.end > later.end else later
    return replace(
        worst,
        start=min(earlier.start, later.start),
        began=min(each.began or each.start for each in (earlier, later)),
        end=last.end,
        lasted=last.lasted,
        over_at=last.over_at,
        ending=last.ending,
        notify=later.notify,
        impact=max(earlier.impact, later.impact),
        share=max(earlier.share, later.share),
    )


def _settle(group: Group, sight: Sight) -> list[Incident]:
    stored = group.stored
    if stored and not stored.live and not group.signals:
        return [stored]
    before = [strand for incident in [*filter(None, [stored]), *group.merged] for strand in incident.strands]
    strands = _strands(before, _with_siblings(group.signals), sight)
    over_at, ending = _outcome(strands, bool(stored and stored.relapses), sight)
    if stored is None:
        first = strands[0]
        if over_at and all(over_at <= sight.since.get((each.kind, each.subject), first.start) for each in strands):
            return []
        name = hashlib.sha256(repr((first.key, first.start.timestamp())).encode()).hexdigest()[:10]
        stored = Incident(id=name, strands=strands)
    relapsed = not stored.live and over_at is None
    heard = {channel: live for incident in group.merged for channel, live in incident.heard.items()}
    update = {
        "strands": strands or [replace(strand, over_at=strand.over_at or sight.now) for strand in before],
        "closed_at": over_at and (stored.closed_at or sight.now),
        "ending": over_at and (stored.ending or ending),
        "relapses": stored.relapses + relapsed,
        "heard": heard | stored.heard,
    }
    gone = {"closed_at": sight.now, "ending": "merged", "part_of": stored.id, "heard": {}}
    return [stored.model_copy(update=update), *(incident.model_copy(update=gone) for incident in group.merged)]


def _with_siblings(signals: list[Signal]) -> list[Signal]:
    """Siblings that are wrong in one bucket move the metric together."""
    totals: dict[tuple[object, ...], list[float]] = defaultdict(lambda: [0, 0])
    keys = [(signal.subject, signal.start, *signal.segment) for signal in signals]
    for key, signal in zip(keys, signals, strict=True):
        totals[key][0] += signal.impact
        totals[key][1] += signal.share
    return [
        replace(signal, impact=totals[key][0], share=totals[key][1]) if signal.kind == "anomaly" else signal
        for key, signal in zip(keys, signals, strict=True)
    ]


def _strands(before: list[Signal], signals: list[Signal], sight: Sight) -> list[Signal]:
    """Of the stored strands, what the round has judged anew gives way to what it found."""
    strands: dict[tuple[object, ...], Signal] = {}
    found = {signal.key for signal in signals}
    for strand in before:
        judged_from = sight.judged_from(strand)
        if judged_from is None or (strand.kind != "anomaly" and strand.key in found):
            kept = strand
        elif strand.kind != "anomaly":
            kept = replace(strand, over_at=min(strand.over_at or sight.now, sight.now))
            kept = kept if strand.over_at and strand.end <= judged_from else replace(kept, ending="back")
        elif strand.start < judged_from:
            end = min(strand.end, judged_from)
            kept = replace(strand, end=end, over_at=strand.over_at if end == strand.end and strand.over_at else end)
        else:
            continue
        strands[kept.key] = _joined(strands[kept.key], kept) if kept.key in strands else kept
    for signal in signals:
        key = signal.key
        if key in strands and signal.kind != "anomaly":
            strands[key] = replace(signal, start=min(signal.start, strands[key].start))
        else:
            strands[key] = _joined(strands[key], signal) if key in strands else signal
    leader = before[0].subject if before else None
    return sorted(strands.values(), key=lambda strand: (strand.subject != leader, -strand.depth, strand.start))


def _outcome(strands: list[Signal], relapsed: bool, sight: Sight) -> tuple[datetime | None, Ending]:
    """When it was over, if it is, and how it ended."""
    if not strands:
        return sight.now, "revised"
    watched = list(filter(sight.watched, strands))
    if not watched:
        return sight.now, "unwatched"
    # A daily monitor confirms a storm after the hourly ones have seen it pass.
    finest = min(strand.step for strand in watched)
    passed = max(strand.end for strand in watched if strand.step == finest)
    deciding = [strand for strand in watched if strand.step == finest or strand.end - strand.step >= passed]
    leads = {strand.subject: strand for strand in sorted(deciding, key=lambda strand: strand.impact)}
    # A thin segment at the storm's edge may not show for a day that it has passed.
    deciding = [
        strand
        if strand.segment.keys() == leads[strand.subject].segment.keys()
        else replace(strand, over_at=min(strand.over_at or FOREVER, strand.end + 3 * strand.step), ending="back")
        for strand in deciding
    ]
    last = max(deciding, key=lambda strand: strand.over_at or FOREVER)
    # Having come back once, it must stay away for longer.
    over_at = max(last.over_at or FOREVER, last.end + last.relapse if relapsed else last.end)
    return (over_at if over_at <= sight.now else None), last.ending

"""Whether a metric moved in a window, and where. Hours whose rows are not in are told apart from a drop."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import groupby

import numpy as np

from fupan.claims import Claim, growth
from fupan.errors import InputError, Refusal
from fupan.evidence import Clue
from fupan.incidents import Drill, Incident, Signal
from fupan.inspection.anomalies import find_anomalies
from fupan.inspection.calendar import unusual_buckets
from fupan.inspection.drill import Driller
from fupan.inspection.grid import STEPS, Grain, Grid, floor
from fupan.inspection.monitors import Aim, Watch, take_aim, watch_monitor
from fupan.periods import DAY, MONTHS_IN, WEEK
from fupan.team.builtin.looking import Found, Look, Rows
from fupan.team.builtin.stretches import LIKE_STRETCHES, Reading, Stretches

WHOLE = ""
"""Names the monitor of the metric as it was asked about. The others are the workspace's own."""
LONG = 2 * DAY
"""A longer window is judged by day."""
TELLING_SHARE = 0.2


class Movement:
    def __init__(self, look: Look, metric: str) -> None:
        self.look, self.voice, self.subject = look, look.voice, Clue(kind="metric", name=metric)
        self.aim, self.asked_way = take_aim(look.warehouse, WHOLE), look.assignment.ways.get(metric)
        self.tables = {table: look.freshness(table) for table in self.aim.measure.tables}
        for name, fresh in self.tables.items():
            if fresh.step in MONTHS_IN:
                step = self.voice.say(f"window.{fresh.step}")
                raise Refusal(self.voice.say("diagnosis_metric.seldom", table=name, step=step))
        start, end, zone = look.assignment.start, look.assignment.end, look.round.settings.zone
        hourly = all(table.hourly for table in self.tables.values())
        grain: Grain = "hour" if hourly and end - start <= LONG else "day"
        self.aim = replace(self.aim, monitor=self.aim.monitor.model_copy(update={"grain": grain}))
        # A window too young to hold a whole bucket is judged by the latest one.
        end = floor(min(end, *(table.due for table in self.tables.values())), grain, zone)
        self.start = min(floor(start, grain, zone), floor(end - STEPS[grain] / 2, grain, zone))
        self.grid = Grid.between(self.start - WEEK * LIKE_STRETCHES, end, grain, zone)
        self.known = np.logical_and.reduce([table.known_on(self.grid) for table in self.tables.values()])
        self.holes = [(name, hole) for name, table in self.tables.items() for hole in look.holes(table)]

    def check(self) -> Iterator[Found]:
        if self.holes:
            yield self._incomplete()
        first, end = self._complete_stretch()
        stretches = self._stretches(first, end) if first < end else None
        total = stretches.whole() if stretches else Reading(self.aim.scope, np.nan)
        whole, shift = self._watch(self.aim), [self._signal(first, end, total)] if total.shifted else []
        for watch in self._watches(whole):
            if (signals := self._anomalies(watch)) and not self._dwarfs(total, signals):
                drill = self._drill(watch, signals)
                # The worst few hours may have too few rows to show the segment that the whole window shows.
                if shift and watch is whole and not (drill and drill.causes):
                    wider = self._drill(watch, shift)
                    signals, drill = (shift, wider) if wider and wider.causes else (signals, drill)
                yield from self._moved(signals, drill)
                return
        if shift:
            yield from self._moved(shift, self._drill(whole, shift) if whole else None)
        elif stretches and (part := stretches.shifted_segment()):
            words, _ = self._compared(self.grid.edges[first], self.grid.edges[end], total)
            in_all = self.voice.say("diagnosis_metric.in_all", **words)
            yield from self._moved([self._signal(first, end, part)], None, in_all)
        elif not self.holes:
            yield self._steady(whole, first, end, total)

    def drill(self) -> Drill | None:
        """Over the window's complete buckets, whether or not the metric moved."""
        first, end = self._complete_stretch()
        watch, signal = self._watch(self.aim), self._signal(first, end, Reading(self.aim.scope, 0, 0))
        return self._drill(watch, [signal]) if watch and first < end else None

    def _watch(self, aim: Aim) -> Watch | None:
        return watch_monitor(self.look.warehouse, self.look.round, aim, list(self.tables.values()))

    def _watches(self, whole: Watch | None) -> Iterator[Watch]:
        """The workspace's monitors see a small segment that the whole hides."""
        yield from [whole] if whole else []
        for name in sorted(self.look.round.settings.monitors.keys() - {WHOLE}):
            with suppress(InputError, Refusal):  # It may go by a dimension that is hidden from the caller.
                watch = self._watch(take_aim(self.look.warehouse, name))
                yield from [watch] if watch else []

    def _anomalies(self, watch: Watch) -> list[Signal]:
        """Those that go the way that was asked about, or else the way in which the metric moved most."""
        found = [each for each in find_anomalies(watch) if each.end > self.start and each.start < self.grid.edges[-1]]
        way = max((1, -1), key=lambda way: sum(abs(each.impact) for each in found if each.direction == way))
        way = self.asked_way if self.asked_way and any(each.direction == self.asked_way for each in found) else way
        return [each for each in found if each.direction == way] or found

    def _dwarfs(self, total: Reading, signals: list[Signal]) -> bool:
        """On a holiday the detector flags only extremes, and one city's worst hour is not what happened to the week."""
        flagged = sum(abs((each.actual or 0) - (each.expected or 0)) for each in signals)
        return self.aim.scales and total.shifted and flagged < TELLING_SHARE * abs(total.current - total.usual)

    def _complete_stretch(self) -> tuple[int, int]:
        """The longest in the window."""
        buckets = range(self.grid.index(self.start), len(self.grid))
        runs = [list(run) for known, run in groupby(buckets, key=lambda bucket: self.known[bucket]) if known]
        longest = max(runs, key=len, default=[])
        return (longest[0], longest[-1] + 1) if longest else (0, 0)

    def _stretches(self, first: int, end: int) -> Stretches:
        ordinary = self.known & ~unusual_buckets(self.look.round.workspace, self.grid, [self.aim.scope])[0]
        return Stretches(self.look.warehouse, self.aim, self.grid, ordinary, first, end)

    def _signal(self, first: int, end: int, reading: Reading) -> Signal:
        start, stop, way = self.grid.edges[first], self.grid.edges[end], 1 if reading.current > reading.usual else -1
        signal = Signal("anomaly", WHOLE, start, stop, step=self.grid.step, segment=reading.segment, direction=way)
        return replace(signal, actual=reading.current, expected=reading.usual)

    def _drill(self, watch: Watch, signals: list[Signal]) -> Drill | None:
        return Driller(self.look.warehouse, watch, Incident(id="", strands=signals), self.look.round.at).drill()

    def _incomplete(self) -> Found:
        table, hole = self.holes[0]
        first, end = min(self.grid.index(max(hole.start, self.start)), len(self.grid) - 1), len(self.grid)
        end = max(self.grid.index(hole.end), first + 1) if hole.over_at else end
        total = self._stretches(first, end).whole()
        words, rows = self._compared(self.grid.edges[first], self.grid.edges[end], total)
        key = "incomplete" if np.isfinite(total.current - total.usual) else "uncounted"
        said = self.voice.say(f"diagnosis_metric.{key}", table=table, **words)
        late = [Clue(kind="table", name=name) for name in dict.fromkeys(name for name, _ in self.holes)]
        timing = {"at": hole.start, "until": hole.over_at}
        return self.look.evidence(self.subject, "movement", "fault", "incomplete", said, upstream=late, **timing), rows

    def _moved(self, signals: list[Signal], drill: Drill | None, *more: str) -> Iterator[Found]:
        incident = Incident(id="", strands=signals)
        lead, last = incident.lead, max(signals, key=lambda each: each.end)
        # The detector's signals hold one bucket each, so the drill-down gives the figures of them all.
        if lead.worst and drill and drill.whole and drill.whole.baseline.value is not None:
            start, end, figures = drill.start, drill.end, (drill.whole.current, drill.whole.baseline)
            reading = Reading(incident.watched, *map(float, figures))
        else:
            start, end = lead.start, lead.end
            reading = Reading(lead.segment, float(lead.actual or 0), float(lead.expected or 0))
        words, rows = self._compared(start, end, reading)
        way = "rose" if reading.current > reading.usual else "fell"
        said = [self.voice.say(f"diagnosis_metric.{way}", **words), *more]
        # A fault that is small in the table may be large in one segment.
        sized = self.aim.scales and reading.usual and not reading.segment
        if drill and drill.occasions:
            said.append(self.voice.say("incident.occasions", names=self.voice.listed(drill.occasions)))
        cut_off = any(hole.start >= last.end - last.step for _, hole in self.holes)
        moved = self.look.evidence(
            self.subject,
            "movement",
            "fault",
            "moved",
            self.voice.phrase("value.between_sentences").join(said),
            at=incident.start,
            until=last.end if last.over_at or cut_off else None,
            direction=lead.direction if self.aim.scales else 0,
            size=abs(reading.current / reading.usual - 1) if sized else None,
            upstream=self.look.lineage.upstream(self.subject),
        )
        yield moved, rows
        if self.asked_way == (-1 if way == "rose" else 1):
            contrary = self.voice.say(f"diagnosis_metric.{way}_instead", metric=words["metric"])
            yield self.look.evidence(self.subject, "movement", "fact", "contrary", contrary), []
        if drill and drill.searched:
            yield self._located(drill, words["metric"])

    def _located(self, drill: Drill, metric: str) -> Found:
        voice = self.voice
        places = [
            voice.say(
                "diagnosis_metric.place",
                segment=voice.segment(cause.segment),
                current=voice.number(cause.current),
                usual=voice.number(cause.baseline),
            )
            for cause in drill.causes
        ]
        said = voice.say(
            "diagnosis_metric.located" if places else "diagnosis_metric.broad",
            metric=metric,
            places=voice.phrase("diagnosis.between_clauses").join(places),
            dimensions=voice.dimensions(drill.searched),
        )
        return self.look.evidence(self.subject, "drill_down", "fact", "reach", said), drill_rows(drill, self.look)

    def _steady(self, watch: Watch | None, first: int, end: int, total: Reading) -> Found:
        judged = watch and not np.isnan(watch.levels[0].judged.score[:, first - watch.first :]).all()
        start, stop = (self.grid.edges[first], self.grid.edges[end]) if first < end else (self.start, self.start)
        (words, rows), ranged = self._compared(start, stop, total), np.isfinite(total.low)
        if np.isfinite(total.current - total.usual) and (judged or ranged):
            state, kind, keys = "healthy", "steady", ["steady", "within"] if ranged else ["steady"]
        else:
            state, kind, keys = "unknown", "unjudged", ["unjudged"]
        said = (self.voice.say(f"diagnosis_metric.{key}", **words) for key in keys)
        statement, upstream = (
            self.voice.phrase("value.between_sentences").join(said),
            self.look.lineage.upstream(self.subject),
        )
        return self.look.evidence(self.subject, "movement", state, kind, statement, upstream=upstream), rows

    def _compared(self, start: datetime, end: datetime, reading: Reading) -> tuple[dict[str, str], Rows]:
        """The words of a comparison, and the row behind them."""
        unit, zone = self.aim.measure.definition.unit, self.look.round.settings.zone
        figures = {"current": reading.current, "usual": reading.usual, "low": reading.low, "high": reading.high}
        if self.aim.counts:
            figures |= {"low": np.ceil(reading.low), "high": np.floor(reading.high)}
        claims = {name: Claim(value=each, style="value", unit=unit, method="stretch") for name, each in figures.items()}
        change = growth(claims["current"], claims["usual"])
        words = {
            **{name: self.voice.number(claim) for name, claim in claims.items()},
            "metric": self.voice.scoped(self.subject.name, reading.segment),
            "stretch": self.voice.between(start, end),
            "growth": self.voice.say("diagnosis_metric.growth", growth=self.voice.number(change)) * bool(change.value),
        }
        times = {"start": start.astimezone(zone).isoformat(), "end": end.astimezone(zone).isoformat()}
        known = {name: claim.value for name, claim in claims.items() if claim.value is not None}
        return words, [{**times, **known, "growth": change.value}]


def drill_rows(drill: Drill, look: Look) -> Rows:
    return [
        {
            "segment": look.voice.segment(each.segment),
            "current": each.current.value,
            "usual": each.baseline.value,
            "share_of_change": each.share,
        }
        for each in filter(None, [drill.whole, *drill.causes])
    ]

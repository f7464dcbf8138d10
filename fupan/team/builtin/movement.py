"""Whether a metric moved in a window, and where. Hours whose rows are not in are told apart from a drop."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import groupby

import numpy as np
from scipy.special import stdtrit

from fupan.claims import Claim, growth
from fupan.errors import InputError, Refusal
from fupan.evidence import Clue
from fupan.incidents import Drill, Incident, Signal
from fupan.inspection.anomalies import find_anomalies
from fupan.inspection.calendar import unusual_buckets
from fupan.inspection.drill import Driller
from fupan.inspection.grid import STEPS, Grain, Grid, floor
from fupan.inspection.monitors import Watch, take_aim, watch_monitor
from fupan.periods import DAY, WEEK, Span
from fupan.semantic import terms
from fupan.semantic.algebra import evaluate
from fupan.semantic.compiler import Selection
from fupan.team.builtin.looking import Found, Look

WHOLE = ""
"""Names the monitor of the metric as it was asked about. The others are the workspace's own."""
LIKE_STRETCHES, FEWEST_LIKE = 8, 3
LEAST_GROWTH, LEAST_SPREAD, CONFIDENCE = 0.05, 0.01, 0.995
LONG = 2 * DAY
"""A longer window is judged by day."""


class Movement:
    def __init__(self, look: Look, metric: str) -> None:
        self.look, self.voice, self.subject = look, look.voice, Clue(kind="metric", name=metric)
        self.aim = take_aim(look.warehouse, WHOLE)
        self.tables = {table: look.freshness(table) for table in self.aim.measure.tables}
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
        current, earlier = self._figures(first, end) if first < end else (np.nan, [])
        whole = watch_monitor(self.look.warehouse, self.look.round, self.aim, list(self.tables.values()))
        for watch in self._watches(whole):
            if signals := self._anomalies(watch) or (watch is whole and self._shifted(first, end, current, earlier)):
                yield from self._moved(watch, signals)
                return
        if not self.holes:
            yield self._steady(whole, first, end, current, earlier)

    def drill(self) -> Drill | None:
        """Over the window's complete buckets, whether or not the metric moved."""
        first, end = self._complete_stretch()
        watch = watch_monitor(self.look.warehouse, self.look.round, self.aim, list(self.tables.values()))
        return self._drill(watch, [self._signal(first, end, None, None)]) if watch and first < end else None

    def _watches(self, whole: Watch | None) -> Iterator[Watch]:
        """The workspace's monitors see a small segment that the whole hides."""
        yield from [whole] if whole else []
        for name in sorted(self.look.round.settings.monitors.keys() - {WHOLE}):
            with suppress(InputError, Refusal):  # It may go by a dimension that is hidden from the caller.
                aim = take_aim(self.look.warehouse, name)
                watch = watch_monitor(self.look.warehouse, self.look.round, aim, list(self.tables.values()))
                yield from [watch] if watch else []

    def _anomalies(self, watch: Watch) -> list[Signal]:
        """Those that go the way in which the metric moved most."""
        found = [each for each in find_anomalies(watch) if each.end > self.start and each.start < self.grid.edges[-1]]
        way = max((1, -1), key=lambda way: sum(abs(each.impact) for each in found if each.direction == way))
        return [each for each in found if each.direction == way] or found

    def _complete_stretch(self) -> tuple[int, int]:
        """The longest in the window."""
        buckets = range(self.grid.index(self.start), len(self.grid))
        runs = [list(run) for known, run in groupby(buckets, key=lambda bucket: self.known[bucket]) if known]
        longest = max(runs, key=len, default=[])
        return (longest[0], longest[-1] + 1) if longest else (0, 0)

    def _figures(self, first: int, end: int) -> tuple[float, list[float]]:
        """The metric over these buckets, and over like ones of earlier weeks or, with too few of those, days."""
        grid, measure, like = self.grid, self.aim.measure, list[Span]()
        ordinary = self.known & ~unusual_buckets(self.look.round.workspace, grid, [self.aim.scope])[0]
        for period in (WEEK, DAY):
            stride = period * -(-(end - first) * grid.step // period)
            earlier = (grid.earlier(first, end, stride * back) for back in range(1, LIKE_STRETCHES + 1))
            found = [grid.span(*each) for each in earlier if each and each[0] < each[1] if ordinary[slice(*each)].all()]
            if len(like := max(like, found, key=len)) >= FEWEST_LIKE:
                break
        spans = [grid.span(first, end), *like]
        when = terms.labelled({str(back): terms.during([span]) for back, span in enumerate(spans)})
        selection = Selection(measure.parts.values(), sorted(spans), {"_when": when}, [terms.inside(self.aim.scope)])
        rows = {int(str(row["_when"])): row for row in self.look.warehouse.cite(selection).rows}
        parts = {
            name: np.array([rows.get(back, {}).get(name, 0 if part.counts else None) for back in range(len(spans))])
            for name, part in measure.parts.items()
        }
        current, *before = evaluate(measure.tree, {name: each.astype(float) for name, each in parts.items()}).tolist()
        return current, [value for value in before if np.isfinite(value)]

    def _shifted(self, first: int, end: int, current: float, earlier: Sequence[float]) -> list[Signal]:
        """A change too mild for any one bucket to show, by Student's t over the like stretches."""
        if len(earlier) < FEWEST_LIKE or not np.isfinite(current):
            return []
        usual, count = float(np.mean(earlier)), len(earlier)
        spread = max(float(np.std(earlier, ddof=1)), LEAST_SPREAD * abs(usual), self.aim.counts * max(usual, 1) ** 0.5)
        margin = max(stdtrit(count - 1, CONFIDENCE) * spread * (1 + 1 / count) ** 0.5, LEAST_GROWTH * abs(usual))
        return [self._signal(first, end, current, usual)] if abs(current - usual) > margin else []

    def _signal(self, first: int, end: int, current: float | None, usual: float | None) -> Signal:
        start, stop, way = self.grid.edges[first], self.grid.edges[end], int(np.sign((current or 0) - (usual or 0)))
        signal = Signal("anomaly", WHOLE, start, stop, step=self.grid.step, segment=self.aim.scope, direction=way)
        return replace(signal, actual=current, expected=usual)

    def _drill(self, watch: Watch, signals: list[Signal]) -> Drill | None:
        return Driller(self.look.warehouse, watch, Incident(id="", strands=signals), self.look.round.at).drill()

    def _incomplete(self) -> Found:
        table, hole = self.holes[0]
        first, end = min(self.grid.index(max(hole.start, self.start)), len(self.grid) - 1), len(self.grid)
        end = max(self.grid.index(hole.end), first + 1) if hole.over_at else end
        current, earlier = self._figures(first, end)
        words, rows = self._compared(self.grid.edges[first], self.grid.edges[end], current, earlier)
        key = "incomplete" if earlier and np.isfinite(current) else "uncounted"
        said = self.voice.say(f"diagnosis_metric.{key}", table=table, **words)
        late = [Clue(kind="table", name=name) for name in dict.fromkeys(name for name, _ in self.holes)]
        timing = {"at": hole.start, "until": hole.over_at}
        return self.look.evidence(self.subject, "movement", "fault", "incomplete", said, upstream=late, **timing), rows

    def _moved(self, watch: Watch, signals: list[Signal]) -> Iterator[Found]:
        incident, drill = Incident(id="", strands=signals), self._drill(watch, signals)
        lead, last = incident.lead, max(signals, key=lambda each: each.end)
        if drill and drill.whole and drill.whole.baseline.value is not None:
            figures = drill.start, drill.end, float(drill.whole.current), [float(drill.whole.baseline)]
        else:
            figures = lead.start, lead.end, float(lead.actual or 0), [float(lead.expected or 0)]
        words, rows = self._compared(*figures)
        words["metric"] = self._named(incident)
        said = [self.voice.say("diagnosis_metric.rose" if lead.direction > 0 else "diagnosis_metric.fell", **words)]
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
            upstream=self.look.lineage.upstream(self.subject),
        )
        yield moved, rows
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

    def _steady(self, watch: Watch | None, first: int, end: int, current: float, earlier: list[float]) -> Found:
        judged = watch and not np.isnan(watch.levels[0].judged.score[:, first - watch.first :]).all()
        start, stop = (self.grid.edges[first], self.grid.edges[end]) if first < end else (self.start, self.start)
        words, rows = self._compared(start, stop, current, earlier)
        state, kind = ("healthy", "steady")
        if not (earlier and np.isfinite(current) and (judged or len(earlier) >= FEWEST_LIKE)):
            state, kind = ("unknown", "unjudged")
        said, upstream = self.voice.say(f"diagnosis_metric.{kind}", **words), self.look.lineage.upstream(self.subject)
        return self.look.evidence(self.subject, "movement", state, kind, said, upstream=upstream), rows

    def _named(self, incident: Incident | None = None) -> str:
        segment, name = incident.watched if incident else self.aim.scope, self.voice.metric(self.subject.name)
        return (
            self.voice.say("diagnosis_metric.scoped", metric=name, segment=self.voice.segment(segment))
            if segment
            else name
        )

    def _compared(
        self, start: datetime, end: datetime, current: float, earlier: Sequence[float]
    ) -> tuple[dict[str, str], list[dict[str, object]]]:
        """The words of a comparison, and the row behind them."""
        unit, zone = self.aim.measure.definition.unit, self.look.round.settings.zone
        now, usual = (
            Claim(value=value, style="value", unit=unit, method="stretch")
            for value in (current, np.mean(earlier) if earlier else None)
        )
        change = growth(now, usual)
        words = {
            "metric": self._named(),
            "stretch": self.look.stretch(start, end),
            "current": self.voice.number(now),
            "usual": self.voice.number(usual),
            "growth": self.voice.say("diagnosis_metric.growth", growth=self.voice.number(change)) * bool(change.value),
        }
        times = {"start": start.astimezone(zone).isoformat(), "end": end.astimezone(zone).isoformat()}
        return words, [{**times, "current": now.value, "usual": usual.value, "growth": change.value}]


def drill_rows(drill: Drill, look: Look) -> list[dict[str, object]]:
    return [
        {
            "segment": look.voice.segment(each.segment),
            "current": each.current.value,
            "usual": each.baseline.value,
            "share_of_change": each.share,
        }
        for each in filter(None, [drill.whole, *drill.causes])
    ]

"""Where an anomaly lies, along all of its metric's dimensions, against like buckets of earlier weeks."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fupan.analysis.localize import localize
from fupan.analysis.panel import Floats
from fupan.claims import Citation, Cited, Claim, growth
from fupan.incidents import Drill, Incident, Located, Signal, Trace
from fupan.inspection.calendar import occasions_between
from fupan.inspection.history import BUCKET
from fupan.inspection.monitors import Level, Watch
from fupan.investigation.reading import driver_of
from fupan.periods import DAY, WEEK, Span
from fupan.segments import may_overlap
from fupan.semantic import terms
from fupan.semantic.algebra import evaluate
from fupan.semantic.compiler import Selection
from fupan.semantic.parts import Part, row_count
from fupan.settings.fields import Segment
from fupan.warehouse.door import Result, Warehouse, plain

LATEST = {"hour": 24, "day": 7}
"""The buckets of a long incident that are searched."""
TRACED = {"hour": 72, "day": 28}
LIKE_STRETCHES, MOST_CAUSES, MOST_CELLS = 4, 3, 500_000
RANKED_IN_A_CAUSE = 10
WHEN, NOW = "_when", "now"


class Driller:
    def __init__(self, warehouse: Warehouse, watch: Watch, incident: Incident, now: datetime) -> None:
        self.warehouse, self.watch, self.measure, self.lead = warehouse, watch, watch.aim.measure, incident.lead
        self.segment, self.queries = incident.watched, dict[str, Cited]()
        grid, strands = watch.grid, incident.strands_of(self.lead.subject)
        self.end = max(grid.index(max(strand.end for strand in strands)), 1)
        self.first = max(grid.index(min(strand.start for strand in strands)), self.end - LATEST[grid.grain])
        self.seen, self.rows = grid.index(now), row_count(self.measure.tables[0])

    def drill(self) -> Drill | None:
        """None if the monitor no longer has the incident's series."""
        if (found := self.watch.find(self.lead.segment)) is None:
            return None
        start, end = self.watch.grid.edges[self.first], self.watch.grid.edges[self.end]
        like = self._like_stretches()
        whole, totals = self._located(self.segment, like) if like else (None, [])
        dimensions = self.warehouse.dictionary.dimensions(self.measure)
        searched = [name for name in dimensions if len(self.segment.get(name, ())) != 1] if like else []
        causes = []
        for segment, kind, share in self._search(searched, like, totals)[:MOST_CAUSES]:
            cause, (_, now) = self._located(self.segment | segment, like)
            thin = self.measure.shape == "quantile" and now[self.rows.name][0] < RANKED_IN_A_CAUSE
            if whole and not thin and (kind not in ("rate", "volume") or _stands_out(cause, whole)):
                causes.append(cause.model_copy(update={"segment": segment, "kind": kind, "share": share}))
        occasions = occasions_between(self.warehouse.workspace, start, end)
        return Drill(
            start=start,
            end=end,
            actual=self._actual(self.lead),
            expected=self._claim(self.lead.expected, "limit" if self.watch.aim.monitor.fixed else "learned"),
            trace=self._trace(*found),
            whole=whole,
            causes=causes,
            searched=searched,
            occasions=[each.name for each in occasions if each.name and may_overlap(each.scope, self.segment)],
            queries=self.queries,
        )

    def _like_stretches(self) -> list[Span]:
        """Nearest first. Earlier days stand in for weeks where the history is short."""
        grid, found = self.watch.grid, []
        for period, reach in ((WEEK, 8), (DAY, 7)):
            earlier = (grid.earlier(self.first, self.end, period * back) for back in range(1, reach + 1))
            found += [
                grid.span(*each)
                for each in earlier
                if each and each[0] < each[1] <= self.first and self.watch.ordinary[slice(*each)].all()
            ]
            if found:
                break
        return found[:LIKE_STRETCHES]

    def _selection(self, parts: Sequence[Part], segment: Segment, like: list[Span], apart: bool) -> Selection:
        now = self.watch.grid.span(self.first, self.end)
        earlier = {f"{span[0]:%Y-%m-%d}": [span] for span in like} if apart else {"before": like}
        when = terms.labelled({label: terms.during(spans) for label, spans in ({NOW: [now]} | earlier).items()})
        return Selection(parts, sorted([*like, now]), {WHEN: when}, [terms.inside(segment)])

    def _located(self, segment: Segment, like: list[Span]) -> tuple[Located, list[dict[str, Floats]]]:
        """With the parts' totals before and now. A rate pools its earlier rows; an amount is their mean."""
        parts, pools = self.measure.parts | {self.rows.name: self.rows}, self.measure.pools
        result = self._cite(self._selection(list(parts.values()), segment, like, apart=not pools))

        def side(labels: list[str]) -> dict[str, Floats]:
            rows = {row[WHEN]: row for row in result.rows}
            return {
                name: np.array([rows.get(label, {}).get(name, 0 if part.counts else None) for label in labels], float)
                for name, part in parts.items()
            }

        labels = ["before"] if pools else [f"{span[0]:%Y-%m-%d}" for span in like]
        before, now = side(labels), side([NOW])
        earlier = evaluate(self.measure.tree, before)
        earlier = earlier[~np.isnan(earlier)]
        current = self._claim(evaluate(self.measure.tree, now)[0], "stretch", result, {WHEN: [NOW]})
        method = "like_pooled" if pools else "like_averaged"
        baseline = self._claim(earlier.mean() if len(earlier) else None, method, result, {WHEN: list(labels)})
        return Located(segment=segment, current=current, baseline=baseline), [before, now]

    def _search(
        self, dimensions: list[str], like: list[Span], totals: list[dict[str, Floats]]
    ) -> list[tuple[Segment, str, float]]:
        """Segments that moved as the anomaly did, each with its kind and its share of the change."""
        components = [each for each in self.measure.components if each.shape != "extreme"] if dimensions else []
        drivers = [driver_of(component, self.measure, *totals) for component in components]
        if not drivers:
            return []
        parts = [part for driver in drivers for part in driver.parts.values()]
        selection = self._selection(parts, self.segment, like, apart=False)
        keys = {**selection.keys, **{name: terms.dimension(name) for name in dimensions}}
        result = self.warehouse.fetch(Selection(parts, selection.spans, keys, selection.where), MOST_CELLS)
        if result.cut or not len(result.table):
            return []
        cells = result.table.select(dimensions).to_pandas(integer_object_nulls=True)
        now = pc.equal(result.table[WHEN], NOW).to_numpy()
        values = {part.name: pc.cast(result.table[part.name], pa.float64(), safe=False).to_numpy() for part in parts}
        found: list[tuple[Segment, str, float]] = []
        for driver in drivers:
            stack = driver.known(values)
            sides = {"_actual": stack * now, "_expected": stack * ~now / len(like)}
            columns = {side: [f"{side}{n}" for n in range(len(stack))] for side in sides}
            frame = cells.assign(
                **{name: row for side in sides for name, row in zip(columns[side], sides[side], strict=True)}
            )
            frame = frame.groupby(dimensions, dropna=False, as_index=False, sort=False).sum()
            change = _whole(sides["_actual"]) - _whole(sides["_expected"])
            actual, expected = (names if len(names) > 1 else names[0] for names in columns.values())
            for cause in localize(frame, dimensions, actual, expected):
                segment = {name: list(map(plain, chosen)) for name, chosen in cause.segment.items()}
                if segment and cause.contribution * change > 0 and all(segment != other for other, *_ in found):
                    found.append((segment, cause.kind, cause.contribution / change / len(drivers)))
        return found

    def _trace(self, level: Level, row: int) -> Trace:
        watch = self.watch
        end = min(self.seen, self.end + TRACED[watch.grid.grain] // 4) - watch.first
        shown = slice(max(end - TRACED[watch.grid.grain], 0), end)
        judged = level.judged
        lines = {"actual": level.actual, "expected": judged.expected, "low": judged.low, "high": judged.high}
        return Trace(
            segment=self.lead.segment,
            times=watch.grid.edges[watch.first : -1][shown],
            **{name: line[row, shown].tolist() for name, line in lines.items()},
        )

    def _actual(self, strand: Signal) -> Claim:
        grid = self.watch.grid
        worst = grid.index(strand.worst or strand.start)
        keys = {BUCKET: terms.bucket(grid.grain)}
        parts = list(self.measure.parts.values())
        result = self._cite(Selection(parts, [grid.span(worst, worst + 1)], keys, [terms.inside(strand.segment)]))
        return self._claim(strand.actual, "bucket", result)

    def _cite(self, selection: Selection) -> Result:
        result = self.warehouse.cite(selection)
        self.queries[result.id] = result.cited
        return result

    def _claim(
        self, value: float | None, method: str, result: Result | None = None, match: Segment | None = None
    ) -> Claim:
        return Claim(
            value=value,
            style="value",
            unit=self.measure.definition.unit,
            method=method,
            expression=self.measure.expression if result and self.measure.shape in ("ratio", "derived") else None,
            sources=(Citation(query=result.id, match=match or {}),) if result else (),
        )


def _stands_out(cause: Located, whole: Located) -> bool:
    """By the exact figures, a cause has moved further than what it is part of."""
    own, overall = (float(growth(each.current, each.baseline)) for each in (cause, whole))
    return not (own * overall < 0 or abs(own) < 1.2 * abs(overall))


def _whole(stack: Floats) -> float:
    [total, *volume] = stack.sum(axis=1)
    return float(total if not volume else total / volume[0] if volume[0] else np.nan)

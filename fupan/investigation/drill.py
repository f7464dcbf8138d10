"""The readable path to a cause: through time, then down the hierarchy."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from fupan import claims
from fupan.claims import Claim, distinct_sources
from fupan.findings import Level, Row, Trend
from fupan.investigation.comparison import Comparison, Figures
from fupan.investigation.cube import OTHERS, Cells
from fupan.investigation.reading import Reading
from fupan.investigation.search import Lead
from fupan.semantic import terms
from fupan.settings import Segment, Value

MOST_ROWS, ROWS_IF_FOLDED, MOST_CHOSEN = 12, 8, 30
BROAD_LEVELS = 3


@dataclass(frozen=True)
class Drill:
    comparison: Comparison
    reading: Reading
    cells: Cells
    trend: Trend
    effects: Collection[str]

    @property
    def dimensions(self) -> list[str]:
        return [name for name in self.cells.dimensions if name not in self.effects]

    def by_day(self, chosen: Collection[date]) -> Level:
        figures = self.comparison.by_day(self.reading.daily, 0, self.reading.parts)
        days = self.comparison.brief.windows.days
        marked: list[Value] = [str(day) for day in chosen] if len(chosen) < len(days) else []
        return self._level(None, "_day", figures, self.reading.totals, {}, marked)

    def path(self, lead: Lead) -> list[Level]:
        """Each level splits what the one above it chose. A level that chooses nothing is broad-based."""
        days = lead.days if all(part.adds for part in self.reading.driving.values()) else None
        levels, within = [], Segment()
        for name in self._steps(lead.segment):
            chosen = lead.segment.get(name) or self._implied(name, lead.segment, within)
            where = Lead(within, lead.days, lead.kind, hours=lead.hours).where
            keys = self.keys(name, within, chosen, days, where)
            figures = self.comparison.figures(self.reading.parts.values(), days=days, by=keys, where=where)
            parent = figures.total() if days else self.comparison.figures(self.reading.driving.values(), where=where)
            levels.append(self._level(name, name, figures, parent, within, chosen))
            within = within | ({name: chosen} if chosen else {})
        return levels

    def keys(
        self, name: str, within: Segment, chosen: list[Value], days: Sequence[date] | None, where: Sequence[terms.Term]
    ) -> dict[str, terms.Term]:
        """The dimension, with all but the chosen and the most telling values folded together if there are many."""
        known = self._values(name, within)
        if known is not None and len(known) <= MOST_ROWS:
            return {name: terms.dimension(name)}
        by = {name: terms.dimension(name)}
        figures = self.comparison.figures(self.reading.driving.values(), days=days, by=by, where=where, cited=False)
        if len(figures.groups) <= MOST_ROWS:
            return by
        sizes = np.nan_to_num(np.abs(self.reading.contributions(figures))), self.reading.row_counts(figures.current)
        labels = np.array([repr(group[name]) for group in figures.groups])
        ranked = [
            figures.groups[i][name] for i in np.lexsort((labels, -sizes[1], -sizes[0].round(12)))[:ROWS_IF_FOLDED]
        ]
        kept = list(dict.fromkeys([*chosen[:MOST_CHOSEN], *ranked]))
        return terms.folded(name, kept[: max(ROWS_IF_FOLDED, min(len(chosen), MOST_CHOSEN) + 3)])

    def share_of_change(self, contribution: Claim) -> Claim:
        """Shares of a change that is only noise would be large and empty."""
        share = claims.share(contribution, self.trend.change, "share_of_change")
        return share.model_copy(update={"value": None}) if self.trend.verdict == "steady" else share

    def share_of_volume(self, figures: Figures, index: int, whole: Figures) -> Claim:
        part, total = self.reading.volumes(figures.current)[index], self.reading.volumes(whole.current)[0]
        return Claim(
            value=part / total if total > 0 else None,
            style="share",
            method="share_of_volume",
            operands={"part": part, "whole": total},
            sources=distinct_sources([*figures.sources(index), *whole.sources(0)]),
        )

    def _steps(self, segment: Segment) -> list[str]:
        """The hierarchy down to one level below the cause, then the cause's other dimensions."""
        declared = self.comparison.warehouse.dictionary.hierarchy(self.reading.measure)
        hierarchy = [name for name in declared if name in self.dimensions]
        if not segment:
            return list(dict.fromkeys([*hierarchy, *self.dimensions]))[:BROAD_LEVELS]
        depth = max((hierarchy.index(name) + 1 for name in segment if name in hierarchy), default=0)
        own = [*hierarchy[:depth], *(name for name in self.dimensions if name in segment)]
        below = [name for name in [*hierarchy, *self.dimensions] if name not in own]
        return list(dict.fromkeys([*own, *below[:1]]))

    def _implied(self, name: str, segment: Segment, within: Segment) -> list[Value]:
        """A city's region is chosen along with the city."""
        finer = {key: values for key, values in segment.items() if key not in within}
        own, above = self._values(name, segment), self._values(name, within)
        narrows = finer and own and above and len(own) < len(above) and len(own) <= max(map(len, finer.values()))
        return own if own and narrows else []

    def _values(self, name: str, within: Segment) -> list[Value] | None:
        """None where the cube does not know them all."""
        if name not in self.cells.frame:
            return None
        found = [
            None if pd.isna(value) else value for value in self.cells.frame[name][self.cells.holding(within)].unique()
        ]
        return None if OTHERS in found else found

    def _level(
        self, name: str | None, key: str, figures: Figures, parent: Figures, within: Segment, chosen: list[Value]
    ) -> Level:
        reading, rows = self.reading, []
        before, after = reading.row_counts(figures.baseline), reading.row_counts(figures.current)
        for index, (group, value) in enumerate(zip(figures.groups, reading.contributions(figures), strict=True)):
            sides = self.comparison.sides(reading.measure, figures, index)
            contribution = reading.contribution(self.comparison, figures, index, value)
            others = bool(group.get(terms.others(key)))
            rows.append(
                Row(
                    value=group[key],
                    others=others,
                    chosen=group[key] in chosen and not others,
                    state=None if not name or (before[index] and after[index]) else "new" if after[index] else "gone",
                    current=sides.current,
                    baseline=sides.baseline,
                    contribution=contribution,
                    share_of_change=self.share_of_change(contribution),
                    share_of_volume=self.share_of_volume(figures, index, parent),
                    amplification=claims.amplification(sides.current, sides.baseline),
                )
            )
        if name:
            rows.sort(key=lambda row: (row.others, not row.chosen, -abs(row.contribution.value or 0)))
        return Level(dimension=name, within=within, rows=rows, overlap=self._overlap(parent, rows))

    def _overlap(self, parent: Figures, rows: list[Row]) -> Claim | None:
        if all(part.adds for part in self.reading.driving.values()):
            return None
        whole = self.reading.contribution(self.comparison, parent, 0, self.reading.contributions(parent)[0])
        added = sum(row.contribution.value or 0 for row in rows)
        claim = Claim.derive(float(whole) - added, "change", "overlap", whole.unit, whole=whole)
        return claim.model_copy(update={"operands": claim.operands | {"rows": added}})

"""Searching a metric's cube for causes, and querying again wherever the cube was too coarse to be sure."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from scipy.special import ndtri

from fupan.analysis.causes import Search, find_causes
from fupan.analysis.trend import compare, judge_trend
from fupan.investigation.comparison import Comparison
from fupan.investigation.cube import Cells
from fupan.investigation.encoding import OTHERS
from fupan.investigation.reading import Driver, Reading
from fupan.semantic import terms
from fupan.settings.fields import Segment

MOST_REFINED = 4
FALSE_PICK = 0.005
# A cause is narrowed to what holds at least this much of it.
MOST_OF_IT = 0.8
# A stretch of hours must also be no more than this part of the day's volume.
PART_OF_THE_DAY = 0.5
BUNCHED = 4.5
SMOOTH_GROWTH = 10
"""In standard errors of a segment's change."""


@dataclass(frozen=True)
class Lead:
    """Where and when the search points, before any figure is exact."""

    segment: Segment
    days: tuple[date, ...]
    kind: str
    strength: float = 0
    tested: bool = False
    hours: range | None = None

    @property
    def where(self) -> list[terms.Term]:
        return [terms.inside(self.segment), *([terms.within_hours(self.hours)] if self.hours else [])]


def scan(comparison: Comparison, reading: Reading, cells: Cells) -> dict[int, Search]:
    """What the cube alone shows for each driver that is no extreme. It sends no query, so any thread can do it."""
    timeline, unnamed = cells.timeline(comparison), dict.fromkeys(cells.frame.columns, OTHERS)
    return {
        index: find_causes(cells.panel(reading, index), timeline, unnamed)
        for index, driver in enumerate(reading.drivers)
        if driver.component.shape != "extreme"
    }


def follow(comparison: Comparison, reading: Reading, cells: Cells, scanned: dict[int, Search]) -> list[Lead]:
    """The scan's leads, each refined where the cube is coarse."""
    leads = _leads(comparison, reading, cells, scanned)
    if cells.coarse:
        refined = [_refine(comparison, reading, cells, lead) for lead in leads[:MOST_REFINED]]
        leads = [lead for each in refined for lead in each] + leads[MOST_REFINED:]
    return leads


def _leads(comparison: Comparison, reading: Reading, cells: Cells, scanned: dict[int, Search]) -> list[Lead]:
    leads: dict[str, Lead] = {}
    for index, driver in enumerate(reading.drivers):
        if driver.component.shape == "extreme":
            found = _record_holder(comparison, reading, cells, driver)
        else:
            found = [
                Lead(c.segment, tuple(comparison.days[c.first : c.last + 1]), c.kind, c.strength, c.tested)
                for c in scanned[index].causes
                if not c.tested or c.strength >= _luckiest(cells, c.segment)
            ]
            found = [lead for lead in found if not _only_grew(comparison, reading, cells, index, lead)]
        for lead in found:
            leads.setdefault(repr(lead.segment) if not lead.segment else repr((lead.segment, lead.days)), lead)
    # What is broad-based is whatever the segments leave, so it comes last.
    return sorted(leads.values(), key=lambda lead: not lead.segment)


def _only_grew(comparison: Comparison, reading: Reading, cells: Cells, driver: int, lead: Lead) -> bool:
    """A level can grow faster than its peers for months, and with so little noise that this stands out every week."""
    if not (lead.segment and lead.tested and lead.kind == "volume" and lead.days == comparison.brief.windows.days):
        return False
    timeline = cells.timeline(comparison)
    own = cells.panel(reading, driver).daily(timeline, cells.holding(lead.segment))
    trend, (current, baseline) = judge_trend(own, timeline), compare(own, timeline)
    return bool(trend.trending and abs(current - baseline) > SMOOTH_GROWTH * (trend.noise or 0))


def _luckiest(cells: Cells, segment: Segment) -> float:
    """The strength that chance may give the best of the values that the cube's were picked from."""
    picked_from = max((cells.screened.get(name, 0) for name in segment), default=0)
    return float(-ndtri(FALSE_PICK / picked_from)) if picked_from else 0


def _record_holder(comparison: Comparison, reading: Reading, cells: Cells, driver: Driver) -> list[Lead]:
    """What the rows beyond every earlier extreme have in common."""
    [part] = driver.parts.values()
    sign = 1 if part.kind == "max" else -1
    values, in_period = sign * cells.values[part.name], np.isin(cells.day, comparison.timeline.period)
    if not driver.sets_record(reading.totals):
        return []
    peak, usual = sign * reading.totals.current[part.name][0], sign * reading.totals.baseline[part.name][0]
    beyond = in_period & (values >= (peak + usual) / 2)
    holders = cells.frame.iloc[np.unique(cells.cell[beyond])]
    common = {name: holders[name].iloc[0] for name in holders.columns if holders[name].nunique(dropna=False) == 1}
    segment: Segment = {name: [value if value == value else None] for name, value in common.items() if value != OTHERS}
    return [Lead(segment, tuple(comparison.days[cells.day[beyond].min() : cells.day[beyond].max() + 1]), "record")]


def _refine(comparison: Comparison, reading: Reading, coarse: Cells, lead: Lead) -> list[Lead]:
    if not lead.segment:
        return [lead]
    cells = coarse.within(comparison, lead.segment)
    found = _leads(comparison, reading, cells, scan(comparison, reading, cells))
    deeper = [replace(each, segment=lead.segment | each.segment) for each in found]
    if not deeper or any(each.segment == lead.segment for each in deeper):
        return [lead]

    def contribution(each: Lead) -> float:
        return float(
            reading.contributions(comparison.figures(reading.driving.values(), days=each.days, where=each.where))[0]
        )

    whole = contribution(lead)
    return deeper if whole and sum(map(contribution, deeper)) / whole >= MOST_OF_IT else [lead]


def narrow_to_hours(comparison: Comparison, reading: Reading, lead: Lead) -> Lead:
    """An incident of a few hours is told as those hours, and not as their day."""
    if len(lead.days) > 1 or not comparison.is_hourly(reading.measure) or not reading.adds:
        return lead
    figures = comparison.figures(
        reading.driving.values(), days=lead.days, by={"_hour": terms.hour_of_day}, where=lead.where
    )
    hours = np.array([group["_hour"] for group in figures.groups], np.intp)
    gaps, usual = (
        np.bincount(hours, each, 24) for each in (reading.contributions(figures), reading.row_counts(figures.baseline))
    )
    if not (abs(gaps.sum()) > 0 and usual.any()):
        return lead
    # An hour that is usually empty still counts for a little.
    gaps, volumes = (np.concatenate([[0], each.cumsum() / each.sum()]) for each in (gaps, usual + usual.mean() / 10))
    # Every run of hours, as its share of the gap and of the volume. The best leaves the least squared error.
    starts, stops = np.triu_indices(len(gaps), 1)
    gap, volume = gaps[stops] - gaps[starts], volumes[stops] - volumes[starts]
    best = np.argmax(gap * np.abs(gap) / volume)
    narrow = gap[best] >= MOST_OF_IT and volume[best] <= PART_OF_THE_DAY
    # A weak change that lasted all day also looks bunched in some run of hours.
    narrow &= (gap[best] - volume[best]) * lead.strength >= BUNCHED * np.sqrt(volume[best] * abs(1 - volume[best]))
    return replace(lead, hours=range(starts[best], stops[best])) if narrow else lead

"""Step 5: the causes with their exact figures, and the drill-down that shows them."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np

from fupan import claims
from fupan.analysis.causes import Search
from fupan.analysis.evidence import CLEAR_STRENGTH
from fupan.analysis.trend import BLATANT, SHOCK
from fupan.brief import Brief, Occasion
from fupan.claims import Claim
from fupan.findings.causes import Attribution, Cause
from fupan.findings.trends import Trend
from fupan.investigation.comparison import Comparison
from fupan.investigation.cube import Cells, Cube
from fupan.investigation.drill import Drill
from fupan.investigation.pictures import bubbles, heat
from fupan.investigation.reading import Reading
from fupan.investigation.search import Lead, follow, narrow_to_hours, scan
from fupan.segments import may_overlap
from fupan.semantic import terms
from fupan.warehouse.door import Warehouse

MOST_PATHS = 3
SCANS_AT_ONCE = 2
"""Each needs about as much memory as the cube, and they share Python's lock, so more would gain little."""
MOSTLY = 0.8
"""How much of a cause must lie where an event was."""
NEAR = 0.65
"""How much of the margin a change must reach, and how much of it causes must explain, for them to settle it."""
STANDS_OUT = 1.25
"""How much more than the whole a segment's quantile must move to be a cause."""


def attribute(
    warehouse: Warehouse, brief: Brief, cube: Cube, trends: Mapping[str, Trend]
) -> dict[str, tuple[Trend, Attribution]]:
    """Each metric's causes, and its trend as they leave it. Later ones are scanned while earlier ones are queried."""
    subjects = {
        name: (Comparison(warehouse, brief.of(name), reading.measure.pools), reading, cube.cells[name])
        for name, reading in cube.readings.items()
    }
    threads = ThreadPoolExecutor(SCANS_AT_ONCE, "scan")
    try:
        scans = {name: threads.submit(scan, *subject) for name, subject in subjects.items() if trends[name].comparable}
        return {
            name: _attribute(*subject, trends[name], scans[name].result() if name in scans else {})
            for name, subject in subjects.items()
        }
    finally:
        threads.shutdown(cancel_futures=True)


def _attribute(
    comparison: Comparison, reading: Reading, cells: Cells, trend: Trend, scanned: dict[int, Search]
) -> tuple[Trend, Attribution]:
    effects = list(dict.fromkeys(name for found in scanned.values() for name in found.effects))
    leads = follow(comparison, reading, cells, scanned) if trend.comparable else []
    leads = [lead for lead in leads if _holds(comparison, reading, trend, lead)]
    if trend.verdict == "moved" and not leads:
        stretch = [day for day in comparison.brief.windows.days if _covers(trend, day)]
        leads = [Lead({}, tuple(stretch), "rate" if reading.measure.pools else "volume")]
    leads = [narrow_to_hours(comparison, reading, lead) for lead in leads]
    trend = _settle(comparison, reading, trend, leads)

    drill = Drill(comparison, reading, cells, trend, effects)
    causes = [_measure(drill, lead, leads[:index]) for index, lead in enumerate(leads)]
    ranked = sorted(zip(causes, leads, strict=True), key=lambda pair: -abs(pair[0].contribution.value or 0))
    causes = [
        cause.model_copy(update={"path": drill.path(lead)}) if rank < MOST_PATHS else cause
        for rank, (cause, lead) in enumerate(ranked)
    ]
    first = ranked[0][1] if ranked else Lead({}, comparison.brief.windows.days, "")
    named = [name for lead in leads for name in lead.segment]
    named += [level.dimension or "" for cause in causes for level in cause.path if not level.broad]
    parts = {f"cause {rank}": cause.contribution for rank, cause in enumerate(causes, 1)}
    left = float(trend.change) - sum(claim.value or 0 for claim in parts.values())
    map_dimension, mapped = bubbles(drill, first)
    return trend, Attribution(
        causes=causes,
        remainder=Claim.derive(left, "change", "remainder", trend.change.unit, change=trend.change, **parts),
        days=drill.by_day(first.days if causes else ()),
        overview=[] if causes else drill.path(first),
        heat=heat(drill, first),
        map_dimension=map_dimension,
        bubbles=mapped,
        calm=[name for name in cells.dimensions if name not in named and name not in effects],
        effects=effects,
        coarse=cells.coarse,
    )


def _settle(comparison: Comparison, reading: Reading, trend: Trend, leads: Sequence[Lead]) -> Trend:
    """A change that is large, or just inside the margin, is no accident if what clearly moved accounts for it."""
    size = max(abs(float(trend.current)), abs(float(trend.baseline)))
    least = min(NEAR * float(trend.margin), BLATANT * size)
    if trend.verdict != "steady" or trend.distorted or not abs(float(trend.change)) > least:
        return trend
    clear = [lead for lead in leads if lead.tested and lead.strength >= CLEAR_STRENGTH]
    explained = sum(float(_contribution(comparison, reading, lead, clear[:index])) for index, lead in enumerate(clear))
    if not explained / float(trend.change) >= NEAR:
        return trend
    brief = comparison.brief
    spans = brief.windows.spans(day for lead in clear for day in lead.days)
    shape = "step" if spans[-1][1] == brief.windows.end and len(clear[0].days) > 2 else "spike"
    settled = {"verdict": "moved", "shape": shape, "start": brief.aware(spans[0][0]), "end": brief.aware(spans[-1][1])}
    return trend.model_copy(update=settled | {"settled_by_causes": True, "trending": False})


def _covers(trend: Trend, day: date) -> bool:
    return not (trend.start and trend.end) or trend.start.date() <= day <= (trend.end - timedelta(seconds=1)).date()


def _holds(comparison: Comparison, reading: Reading, trend: Trend, lead: Lead) -> bool:
    """The search sees stand-ins for quantiles, distinct counts and formulas, and takes all days for 24 hours long.

    So the metric's own figures have the last word.
    """
    measure = reading.measure
    if not lead.segment or lead.kind == "record":
        shock = lead.strength >= SHOCK and lead.days != comparison.brief.windows.days
        if trend.verdict == "moved" or not (shock and measure.shape in ("sum", "ratio") and reading.adds):
            return trend.verdict == "moved"
    if lead.kind in ("new", "gone", "mix"):
        return True
    figures = comparison.figures(reading.parts.values(), days=lead.days, where=lead.where)
    sides = comparison.sides(measure, figures)
    if np.isclose(
        float(sides.current), float(sides.baseline), rtol=1e-9 + comparison.clock_allowance(lead.days), atol=0
    ):
        return False
    if measure.shape == "quantile" and trend.verdict == "moved" and trend.growth.value:
        went_along = 0 <= float(claims.growth(sides.current, sides.baseline)) / trend.growth.value <= STANDS_OUT
        return not went_along
    slight = abs(reading.contributions(figures)[0]) < float(trend.margin) / 2
    return not (measure.shape == "derived" and slight)


def _measure(drill: Drill, lead: Lead, stronger: Sequence[Lead]) -> Cause:
    comparison, reading, brief = drill.comparison, drill.reading, drill.comparison.brief
    figures = comparison.figures(reading.parts.values(), days=lead.days, where=lead.where)
    sides = comparison.sides(reading.measure, figures)
    contribution = _contribution(comparison, reading, lead, stronger)
    spans = brief.windows.spans(lead.days)
    start, end = spans[0][0], spans[-1][1]
    if lead.hours:
        start, end = start + timedelta(hours=lead.hours.start), min(end, start + timedelta(hours=lead.hours.stop))
    return Cause(
        segment=lead.segment,
        start=brief.aware(start),
        end=brief.aware(end),
        kind=lead.kind,
        current=sides.current,
        baseline=sides.baseline,
        contribution=contribution,
        share_of_change=drill.share_of_change(contribution),
        share_of_volume=drill.share_of_volume(figures, 0, reading.totals),
        amplification=claims.amplification(sides.current, sides.baseline),
        strength=lead.strength,
        tested=lead.tested,
        is_campaign=_is_campaign(drill, lead),
        occasions=[occasion for occasion in brief.occasions if _explains(drill, occasion, lead)],
    )


def _contribution(comparison: Comparison, reading: Reading, lead: Lead, stronger: Sequence[Lead]) -> Claim:
    """Rows that a stronger cause has taken are not counted again."""
    # Things seen on two days are one thing in the period's distinct count, so only the whole period can tell.
    whole = None if reading.adds_by_day else comparison.brief.windows.days
    pieces: dict[tuple[int, ...], list[date]] = {}
    for day in whole or lead.days:
        taken = (
            i
            for i, other in enumerate(stronger)
            if (whole or day in other.days) and may_overlap(lead.segment, other.segment)
        )
        pieces.setdefault(tuple(taken), []).append(day)
    found = {}
    for takers, days in pieces.items():
        where = [*lead.where, *(terms.opposite(terms.all_of(stronger[index].where)) for index in takers)]
        parts = reading.driving if takers else reading.parts  # The latter has been fetched already.
        figures = comparison.figures(parts.values(), days=days, where=where)
        found[str(days[0])] = reading.contribution(comparison, figures, 0, reading.contributions(figures)[0])
    first, *others = found.values()
    return Claim.derive(sum(map(float, found.values())), "change", "pieces", first.unit, **found) if others else first


def _is_campaign(drill: Drill, lead: Lead) -> bool:
    brief = drill.comparison.brief
    lasts = len(lead.days) > len(brief.windows.days) / 2
    return bool(
        brief.campaign and lasts and drill.cells.lies_within(brief.scope | lead.segment, brief.campaign.treated)
    )


def _explains(drill: Drill, occasion: Occasion, lead: Lead) -> bool:
    """It must cover a good part of the stretch, and be where the cause is: by name, or as a region holds its city."""
    place = drill.comparison.brief.scope | lead.segment
    if occasion.scope.keys() <= place.keys():
        there = may_overlap(place, occasion.scope)
    else:
        there = drill.cells.share_in(place, occasion.scope) >= MOSTLY
    days = drill.comparison.brief.windows.calendar(lead.days)
    return there and sum(day in occasion.period for day in days) >= len(days) / 3

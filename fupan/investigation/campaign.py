"""A campaign's effect: its treated segments against what the others say would have happened."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd

from fupan.analysis.effect import Effect as Estimate
from fupan.analysis.effect import estimate_effect
from fupan.brief import Brief
from fupan.claims import Citation, Claim, Style
from fupan.errors import InputError
from fupan.findings.causes import Attribution
from fupan.findings.effects import Disturbance, Effect, EffectPoint, Effects
from fupan.investigation.comparison import Comparison
from fupan.investigation.cube import Cells, Cube
from fupan.investigation.figures import Group, Series
from fupan.investigation.reading import Reading
from fupan.periods import DAY, midnight
from fupan.segments import lies_within
from fupan.semantic import terms
from fupan.semantic.algebra import evaluate
from fupan.settings.calendar import Campaign
from fupan.settings.fields import Segment
from fupan.warehouse.door import Warehouse

# A disturbance may take this share of the treated days. Beyond it, it cannot be told from the campaign.
MOST_DISTURBED = 0.5
DAYS_BEFORE = 56


def measure_effects(warehouse: Warehouse, brief: Brief, cube: Cube, attributions: Mapping[str, Attribution]) -> Effects:
    assert brief.campaign
    disturbances = _disturbances(brief, cube, attributions)
    effects = Effects(metrics={}, unmeasured={}, disturbances=disturbances)
    for name, reading in cube.readings.items():
        comparison = Comparison(warehouse, brief.of(name), reading.measure.pools)
        try:
            effects.metrics[name] = _effect(comparison, reading, cube.cells[name], brief.campaign, disturbances)
        except InputError as error:
            effects.unmeasured[name] = str(error)
    return effects


def _disturbances(brief: Brief, cube: Cube, attributions: Mapping[str, Attribution]) -> list[Disturbance]:
    """Short, local incidents that something else explains: listed events, and causes that evidence supports."""
    assert brief.campaign
    longest = timedelta(days=MOST_DISTURBED * len(brief.windows.calendar(brief.windows.days)))
    found = [
        Disturbance(
            segment=occasion.scope,
            start=brief.aware(midnight(occasion.period.first)),
            end=brief.aware(midnight(occasion.period.last + DAY)),
            because=[occasion.name],
        )
        for occasion in brief.occasions
        if occasion.scope
    ]
    for cells, cause in ((cube.cells[name], cause) for name, each in attributions.items() for cause in each.causes):
        if supporting := [each for each in cause.evidence if each.stance == "supports" and each.matched]:
            # The evidence says how far the incident reached: rain falls on a whole city, not on its peak hours.
            reach = min((each.matched for each in supporting), key=len)
            incident = Disturbance(
                segment=reach, start=cause.start, end=cause.end, because=[e.metric for e in supporting]
            )
            known = any(
                cells.lies_within(reach, each.segment) and each.start <= cause.start < each.end for each in found
            )
            if not known and (
                any(each.precedent for each in supporting) or not _may_be(brief.campaign, incident, cells)
            ):
                found.append(incident)
    return [each for each in found if each.end - each.start <= longest]


def _may_be(campaign: Campaign, incident: Disturbance, cells: Cells) -> bool:
    """Whether the incident may be the campaign itself, seen through a signal such as its spending."""
    everywhere = cells.lies_within(campaign.treated, incident.segment)
    return cells.lies_within(incident.segment, campaign.treated) and (
        everywhere or incident.start.date() == campaign.period.first
    )


def _effect(
    comparison: Comparison, reading: Reading, cells: Cells, campaign: Campaign, disturbances: Sequence[Disturbance]
) -> Effect:
    measure, windows = reading.measure, comparison.brief.windows
    start = campaign.period.first
    whole = [day for day in windows.days if day not in windows.cut_days] or windows.days
    begun = windows.step_at(start).first
    reach, last = windows.steps_before(begun) + max(DAYS_BEFORE, 2 * len(whole)), min(whole[-1], campaign.period.last)
    days = [day for day in comparison.days if windows.steps_before(day) <= reach and day <= last]
    days = [day for day in days if not begun <= day < windows.period.first]
    uncut = comparison.brief.model_copy(update={"windows": windows.model_copy(update={"cutoff": None})})
    by = {name: terms.dimension(name) for name in campaign.treated}
    series = Comparison(comparison.warehouse, uncut, comparison.pools).series(
        [*measure.parts.values(), *reading.rows], days=days, by=by
    )

    columns = [comparison.days.index(day) for day in days]
    values = {name: each[:, columns] for name, each in series.values.items()}
    numerator, denominator = _outcome(reading, values)
    unknown = (reading.row_counts(values).sum(axis=0) == 0) | _disturbed(
        series, cells, comparison.brief.scope, days, disturbances
    )
    units = [_unit_name(group) for group in series.groups]
    frame = pd.DataFrame(
        {"unit": np.repeat(units, len(days)), "time": np.tile(pd.to_datetime(days), len(units))}
        | {"value": np.where(unknown, np.nan, numerator).ravel()}
        | ({} if denominator is None else {"weight": denominator.ravel()})
    )
    treated = [
        unit for unit, group in zip(units, series.groups, strict=True) if lies_within(_segment(group), campaign.treated)
    ]
    estimate = estimate_effect(
        frame, treated, pd.Timestamp(start), value="value" if denominator is None else ("value", "weight")
    )
    return _as_claims(estimate, reading, comparison.brief, series, len(treated), [day for day in days if day >= start])


def _outcome(reading: Reading, values: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray | None]:
    """A sum, or a ratio. Anything else free of scale, such as a median, is averaged over days by its rows."""
    if reading.measure.shape == "ratio":
        numerator, denominator = reading.drivers[0].stack(values)
        return numerator, denominator
    own = evaluate(reading.measure.tree, values)
    return (own * reading.row_counts(values), reading.row_counts(values)) if reading.measure.pools else (own, None)


def _disturbed(
    series: Series, cells: Cells, scope: Segment, days: list[date], disturbances: Sequence[Disturbance]
) -> np.ndarray:
    """Units by days. A unit is disturbed if most of it is, so that one city's rain does not blank its region."""
    hit = np.zeros((len(series.groups), len(days)), dtype=bool)
    for each in disturbances:
        during = np.array([each.start.date() <= day <= (each.end - timedelta(seconds=1)).date() for day in days])
        for row, group in enumerate(series.groups):
            unit = scope | _segment(group)
            hit[row] |= during & (lies_within(unit, each.segment) or cells.share_in(unit, each.segment) >= 0.5)
    return hit


def _segment(group: Group) -> Segment:
    return {name: [value] for name, value in group.items()}


def _unit_name(group: Group) -> str:
    return " / ".join("∅" if value is None else str(value) for value in group.values())


def _as_claims(
    estimate: Estimate, reading: Reading, brief: Brief, series: Series, units: int, days: list[date]
) -> Effect:
    assert brief.campaign
    campaign, unit_days = brief.campaign, units * len(days)
    measure, sources = reading.measure, (Citation(query=series.query),)

    def claim(value: float, style: Style, method: str, **operands: float) -> Claim:
        unit = measure.definition.unit if style in ("value", "change") else None
        return Claim(value=value, style=style, unit=unit, method=method, operands=dict(operands), sources=sources)

    # A sum that lacks some of the treated would draw a dip that never happened.
    short = {gap.time for gap in estimate.gaps if gap.rule == "left_out" and not measure.pools}
    points = [
        EffectPoint(
            day=time.date(),
            actual=claim(np.nan if time in short else actual, "value", "treated"),
            counterfactual=claim(np.nan if time in short else other, "value", "counterfactual"),
        )
        for time, actual, other in zip(estimate.times, estimate.actual, estimate.counterfactual, strict=True)
    ]
    if campaign.period.first < brief.windows.period.first:  # The days between break the chart's lines.
        unknown = claim(np.nan, "value", "treated")
        points.append(EffectPoint(day=campaign.period.first, actual=unknown, counterfactual=unknown))
        points.sort(key=lambda point: point.day)
    extra = cost = None
    if measure.shape == "sum" and measure.adds:
        extra = claim(estimate.effect * unit_days, "change", "extra", effect=estimate.effect, unit_days=unit_days)
        wanted = estimate.high < 0 if measure.definition.better == "lower" else estimate.low > 0
        # Days so far bear their share of the cost. Nobody knows the share of a filtered part.
        if campaign.cost is not None and wanted and measure.name not in campaign.guardrails and not brief.filtered:
            spent = sum(day in campaign.period for day in brief.windows.calendar(days)) / len(campaign.period)
            operands = {"cost": campaign.cost, "spent": spent, "extra": float(extra)}
            cost = claim(campaign.cost * operands["spent"] / abs(float(extra)), "number", "cost", **operands)
    gaps: dict[str, list[str]] = {}
    for gap in estimate.gaps:
        gaps.setdefault(gap.rule, []).append(f"{gap.unit} {gap.time.date()}".strip())
    return Effect(
        lift=claim(estimate.lift, "growth", f"lift_{estimate.method}", effect=estimate.effect),
        low=claim(estimate.low, "growth", "interval", lift=estimate.lift),
        high=claim(estimate.high, "growth", "interval", lift=estimate.lift),
        detectable=claim(estimate.detectable, "share", "detectable"),
        fit=claim(estimate.fit, "share", "fit"),
        method=estimate.method,
        controls=list(map(str, estimate.controls)),
        extra=extra,
        cost_per_extra=cost,
        points=points,
        gaps=gaps,
    )

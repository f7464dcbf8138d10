"""A metric against the metric platform, day by day."""

from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

from fupan.brief import Brief
from fupan.checks.expectations import Expect
from fupan.checks.reference import Platform, describe_source, read_platform
from fupan.claims import Citation, Claim
from fupan.errors import InputError, ServiceError
from fupan.findings.checks import Check, ReconciledDay, Reconciliation
from fupan.investigation.comparison import Comparison
from fupan.investigation.figures import day_claim
from fupan.investigation.reading import ratio_sides
from fupan.investigation.scope import resolve_segment
from fupan.periods import Period
from fupan.semantic.dictionary import Measure
from fupan.settings.dictionary import Reference
from fupan.warehouse.door import Warehouse


def reconcile(warehouse: Warehouse, brief: Brief, measure: Measure, expect: Expect) -> tuple[Check, Reconciliation]:
    """A gap may be a load in progress on either side, so both are fetched once more before it blocks."""
    reference = measure.definition.reference
    assert reference
    source, windows = describe_source(reference), brief.windows
    wanted = sorted({*windows.steps(windows.period), *windows.baseline_days})
    complete = [
        day for day in wanted if day in windows.baseline_days or (day in windows.days and day not in windows.cut_days)
    ]
    try:
        days = _compare(warehouse, brief, measure, reference, complete, expect)
        if again := not all(day.matches for day in days):
            warehouse.forget()
            with suppress(ServiceError):  # A gap that cannot be looked at again still stands.
                days = _compare(warehouse, brief, measure, reference, complete, expect)
    except (ServiceError, InputError) as error:
        check = Check(kind="reference", outcome="not_checked", subject=measure.name, detail=str(error))
        return check, Reconciliation(source=source, not_checked=wanted)

    unchecked = sorted(set(wanted) - {day.day for day in days})
    reconciliation = Reconciliation(source=source, days=days, not_checked=unchecked, fetched_again=again)
    if not (apart := [day for day in days if not day.matches]):
        return Check(
            kind="reference", outcome="passed" if days else "not_checked", subject=measure.name
        ), reconciliation
    worst = max(apart, key=lambda day: (day.part == "value", day.gap.value is None, abs(day.gap.value or 0)))
    figures = {"ours": worst.ours, "theirs": worst.theirs, "gap": worst.gap}
    return Check(
        kind="reference",
        outcome="blocked",
        subject=measure.name,
        detail=str(worst.day),
        part=worst.part,
        figures=figures,
    ), reconciliation


def _compare(
    warehouse: Warehouse, brief: Brief, measure: Measure, reference: Reference, days: list[date], expect: Expect
) -> list[ReconciledDay]:
    step_at = brief.windows.step_at
    platform = (
        read_platform(warehouse, measure, Period(days[0], step_at(days[-1]).last)) if days else Platform("", {}, {})
    )
    # A platform that has several figures for one step keeps a finer one, and its rates cannot be added up.
    dated = {day: [each for each in step_at(day).days if each in platform.days] for day in days}
    if not (days := [day for day in days if len(dated[day]) == 1]):
        return []
    figures = {day: platform.days[dated[day][0]] for day in days}
    # The platform's scope and whole days, whatever the retrospective's own are.
    own = {
        "scope": resolve_segment(warehouse, [measure], reference.scope),
        "windows": brief.windows.model_copy(update={"cutoff": None}),
    }
    comparison = Comparison(warehouse, brief.model_copy(update=own), pools=False)
    series = comparison.series(measure.parts.values(), days=days)
    sides = {
        "value": measure,
        **dict(zip(("numerator", "denominator"), ratio_sides(warehouse.dictionary, measure), strict=False)),
    }

    pairs: list[dict[str, Any]] = []
    gaps, allowed = [], []
    for part, side in sides.items():
        stated = {day: float(figures[day][part]) for day in days if part in figures[day]}
        scale = reference.scale if part == "value" else 1
        step = (reference.rounding if part == "value" else None) or _last_place(
            [f[part] for f in platform.days.values() if part in f]
        )
        for day, figure in stated.items():
            ours = day_claim(side, series, 0, comparison.days.index(day), day)
            source = Citation(query=platform.query, match={"time": [platform.stamps[dated[day][0]]]})
            theirs = Claim(
                value=figure * scale,
                style="value",
                unit=ours.unit,
                method="platform",
                operands={"figure": figure, "scale": scale},
                sources=(source,),
            )
            if ours.value is None and not figure:
                continue  # Platforms show a rate of nothing as zero.
            relative = float(ours) / float(theirs) - 1 if figure else None if ours.value else 0
            pairs.append(
                {
                    "day": day,
                    "part": part,
                    "ours": ours,
                    "theirs": theirs,
                    "gap": Claim.derive(relative, "growth", "gap", ours=ours, theirs=theirs),
                }
            )
            gaps.append(abs(float(ours) - float(theirs)))
            allowed.append(max(reference.tolerance * abs(float(theirs)), scale * step / 2) * (1 + 1e-9))
    failing = set(expect.at_most(gaps, allowed))
    found = [ReconciledDay(**pair, matches=index not in failing) for index, pair in enumerate(pairs)]
    return sorted(found, key=lambda each: each.day)


def _last_place(figures: list[Decimal]) -> float:
    """The finest decimal place that any figure is written to. A platform that says only 0 is not rounding."""
    place = 10.0 ** min([0, *(int(figure.as_tuple().exponent) for figure in figures)])
    return place if any(figures) or place < 1 else 0

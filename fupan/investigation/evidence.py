"""Step 6: each cause against the metric's `evidence`, in the same segment and stretch of time."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from fupan.analysis.evidence import Weight, group_signals, rate_confidence, weigh_evidence
from fupan.analysis.panel import Floats
from fupan.claims import Citation, Claim
from fupan.findings.causes import Attribution, Cause, CounterExample, Evidence
from fupan.investigation.comparison import Comparison
from fupan.investigation.cube import Cells
from fupan.investigation.encoding import OTHERS
from fupan.investigation.figures import Series, day_claim
from fupan.investigation.reading import Reading
from fupan.semantic import terms
from fupan.semantic.algebra import evaluate
from fupan.semantic.dictionary import Measure
from fupan.semantic.parts import row_count
from fupan.settings.fields import Segment
from fupan.warehouse.door import DuplicatedKey

MOST_VALIDATED = 8
DENSE, FORTNIGHT = 0.9, 14


@dataclass(frozen=True)
class Signal:
    """A metric by day, inside a segment and outside it."""

    measure: Measure
    series: Series
    inside: Floats
    outside: Floats | None


def cross_validate(comparison: Comparison, reading: Reading, cells: Cells, attribution: Attribution) -> Attribution:
    dictionary = comparison.warehouse.dictionary
    signals = [dictionary.measure(name) for name in reading.measure.definition.evidence]
    causes = [
        validate_cause(comparison, reading, cells, cause, signals if rank < MOST_VALIDATED else [])
        for rank, cause in enumerate(attribution.causes)
    ]
    return attribution.model_copy(update={"causes": causes})


def validate_cause(
    comparison: Comparison, reading: Reading, cells: Cells, cause: Cause, measures: list[Measure]
) -> Cause:
    covered = [index for index, day in enumerate(comparison.days) if day in cause.days]
    first, last = covered[0], covered[-1]
    hours = range(cause.start.hour, (cause.end - timedelta(seconds=1)).hour + 1) if first == last else range(24)
    evidence, weights, series = {}, {}, {}
    outcome = _signal(comparison, reading.measure, cause.segment, hours, reading.daily) if measures else None
    for measure in measures:
        assert outcome
        matched = _matched(comparison, measure, cells, cause.segment)
        try:
            signal = _signal(_in_scope(comparison, measure, cells), measure, matched, hours)
        except DuplicatedKey:
            continue  # The data check names the key.
        # Calm elsewhere counts against a signal only if both have the same elsewhere.
        outside = outcome.outside if matched == cause.segment else None
        weight = weigh_evidence(
            outcome.inside, signal.inside, signal.outside, comparison.timeline, first, last, outside
        )
        evidence[measure.name] = _evidence(comparison, outcome, signal, weight, matched, range(first, last + 1))
        weights[measure.name], series[measure.name] = weight, signal.inside

    counted = []
    for group in group_signals(series) if series else []:
        leader, *alike = sorted(group, key=lambda name: weights[name].stance == "unrelated")
        counted.append(weights[leader])
        evidence |= {name: evidence[name].model_copy(update={"same_as": leader}) for name in alike}
    confidence = rate_confidence(cause.strength or 0, cause.tested, counted)
    return cause.model_copy(update={"evidence": list(evidence.values()), "confidence": confidence})


def _matched(comparison: Comparison, measure: Measure, cells: Cells, segment: Segment) -> Segment:
    """The segment in the signal's own dimensions. Weather by city can speak for a region, through its cities."""
    shared = comparison.warehouse.dictionary.dimensions(measure)
    matched = {name: values for name, values in segment.items() if name in shared}
    if unshared := {name: values for name, values in segment.items() if name not in shared}:
        inside = cells.frame[cells.holding(unshared)]
        for name in (name for name in shared if name in cells.frame and name not in matched):
            values = list(inside[name].dropna().unique())
            if OTHERS not in values and 0 < len(values) <= cells.frame[name].nunique() / 2:
                matched[name] = values
    return matched


def _in_scope(comparison: Comparison, measure: Measure, cells: Cells) -> Comparison:
    """The scope in the signal's own dimensions: for a region, the cities that the metric has in it."""
    brief, shared = comparison.brief, comparison.warehouse.dictionary.dimensions(measure)
    scope = {name: values for name, values in brief.scope.items() if name in shared}
    for name in shared if len(scope) < len(brief.scope) else ():
        if name in cells.dimensions and name not in scope:
            parts = [row_count(table) for table in cells.readings[0].measure.tables]
            seen = comparison.figures(parts, by={name: terms.dimension(name)}, cited=False).groups
            scope[name] = [group[name] for group in seen]
    return replace(comparison, brief=brief.model_copy(update={"scope": scope}))


def _signal(
    comparison: Comparison, measure: Measure, segment: Segment, hours: range, known: Series | None = None
) -> Signal:
    rows = [row_count(table) for table in measure.tables]
    sides = [{"_inside": True}, {"_inside": False}] if segment else [{}]

    def fetch(where: list[terms.Term]) -> Series:
        by = {"_inside": terms.inside(segment)} if segment else {}
        return comparison.series([*measure.parts.values(), *rows], by=by, where=where).filled(
            [dict(side) for side in sides]
        )

    def present(series: Series) -> np.ndarray:
        return np.asarray(np.any([series.values[part.name] for part in rows], axis=(0, 1)))

    series = fetch([terms.within_hours(hours)]) if len(hours) < 24 else None
    if series is None or not present(series).any():  # A daily table has no rows in any hour but the first.
        series = known if known and not segment else fetch([])
    values, has_rows = evaluate(measure.tree, series.values), present(series)
    # In a table that has rows nearly every day, an empty day is a gap. In a sparse one, such as incidents, it is zero.
    filled = np.flatnonzero(has_rows)
    if len(filled) > FORTNIGHT and len(filled) >= DENSE * (filled[-1] - filled[0] + 1):
        values = np.where(has_rows, values, np.nan)
    return Signal(measure, series, values[0], values[1] if segment else None)


def _evidence(
    comparison: Comparison, outcome: Signal, signal: Signal, weight: Weight, matched: Segment, stretch: range
) -> Evidence:
    unit, query = signal.measure.definition.unit, signal.series.query
    stretch_days = [str(comparison.days[index]) for index in stretch]

    def cited(group: int, days: list[str] | None) -> Citation:
        match = {name: [value] for name, value in signal.series.groups[group].items()}
        return Citation(query=query, match=match | ({"_day": list(days)} if days else {}))

    def mean(value: float | None, method: str, source: Citation) -> Claim:
        return Claim(
            value=value,
            style="value",
            unit=unit,
            method=method,
            expression=signal.measure.expression,
            sources=(source,),
        )

    return Evidence(
        metric=signal.measure.name,
        stance=weight.stance,
        reason=weight.reason,
        matched=matched,
        during=mean(weight.during, "mean_of_days", cited(0, stretch_days)),
        usual=mean(weight.usual, "usual", cited(0, None)),
        elsewhere=mean(weight.elsewhere, "mean_of_days", cited(-1, stretch_days)),
        correlation=Claim(
            value=weight.correlation,
            style="number",
            method="correlation",
            sources=(cited(0, None), Citation(query=outcome.series.query)),
        ),
        precedent=weight.precedent,
        counter_examples=[
            CounterExample(
                day=(day := comparison.days[index]),
                signal=day_claim(signal.measure, signal.series, 0, index, day),
                outcome=day_claim(outcome.measure, outcome.series, 0, index, day),
            )
            for index in weight.counter_examples
        ],
    )

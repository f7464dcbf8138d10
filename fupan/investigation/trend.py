"""Step 3: did the metric move, judged against its own history, and in what shape."""

from dataclasses import replace
from datetime import date

import numpy as np
from sqlglot import exp

from fupan import claims
from fupan.analysis.panel import Daily
from fupan.analysis.trend import Trend as Judgement
from fupan.analysis.trend import compare, judge_trend
from fupan.claims import Citation, Claim
from fupan.findings.trends import Alternative, Point, Sides, Trend, Verdict
from fupan.investigation.comparison import Comparison
from fupan.investigation.figures import day_claim
from fupan.investigation.reading import Reading, ratio_sides
from fupan.semantic.algebra import evaluate, written
from fupan.semantic.dictionary import Measure
from fupan.semantic.parts import leaf
from fupan.settings.dictionary import Metric

FULL_COVERAGE = 0.995
FORTNIGHT, HANDFUL = 14, 5
# How many standard deviations of the few earlier windows put a figure outside them, and far outside them.
APART, FAR_APART = 3, 8


def find_trend(comparison: Comparison, reading: Reading) -> Trend:
    measure, timeline, brief = reading.measure, comparison.timeline, comparison.brief
    dictionary, sides = comparison.warehouse.dictionary, comparison.sides(measure, reading.totals)
    change = claims.change(sides.current, sides.baseline)

    shown = _shown(reading)
    # Ties make a quantile jump or stick, so it is judged by the share of rows above it.
    judged = _driven(reading) if measure.shape == "quantile" else shown
    judgement = judge_trend(judged, timeline)
    band = judgement if judged is shown else judge_trend(shown, timeline)
    after, before = compare(judged, timeline)
    margin = _margin(reading, judgement, float(sides.baseline), before)
    verdict = _verdict(reading, judgement.verdict, float(change), after - before, margin)
    if allowance := comparison.clock_allowance(brief.windows.days) * abs(float(sides.baseline)):
        margin += allowance
        verdict = "steady" if abs(float(change)) <= np.fmax(margin, allowance) else verdict

    if judgement.masked and not reading.adds_by_day:
        verdict = "unclear"  # Its baseline cannot be taken again without the incidents.

    if sparse := _is_sparse(comparison, reading):
        verdict = "unclear"

    start = end = None
    if verdict == "moved" and judgement.first is not None and judgement.last is not None:
        spans = brief.windows.spans(comparison.days[judgement.first : judgement.last + 1])
        start, end = brief.aware(spans[0][0]), brief.aware(spans[-1][1])
    alternative = _alternative(comparison, reading, judgement, change, verdict == "moved")
    return Trend(
        current=sides.current,
        baseline=sides.baseline,
        change=change,
        growth=claims.growth(sides.current, sides.baseline),
        margin=Claim(
            value=margin,
            style="change",
            unit=change.unit,
            method="margin",
            operands={"history_days": len(timeline.history)},
            sources=(Citation(query=reading.daily.query),),
        ),
        verdict=verdict,
        shape=judgement.shape if start else None,
        start=start,
        end=end,
        points=_points(comparison, reading, band),
        parts={
            side.name: comparison.sides(side, reading.totals, side_of_ratio=True)
            for side in ratio_sides(dictionary, measure)
        },
        coverage=_coverage(comparison, reading),
        alternative=alternative,
        sparse=sparse,
        trending=judgement.trending and verdict == "steady",
    )


def _is_sparse(comparison: Comparison, reading: Reading) -> bool:
    """A handful of rows, in a table that has none on most days. One row a day would be a table of totals."""
    rows, history = reading.row_counts(reading.daily.values)[0], comparison.timeline.history
    compared = reading.row_counts(reading.totals.current)[0] + reading.row_counts(reading.totals.baseline)[0]
    return bool(len(history) >= FORTNIGHT and np.count_nonzero(rows[history]) < len(history) / 2 and compared < HANDFUL)


def _driven(reading: Reading) -> Daily:
    values = {name: each[0] for name, each in reading.daily.values.items()}
    numerator, *denominator = reading.drivers[0].known(values)
    return Daily(numerator, next(iter(denominator), None), reading.row_counts(values))


def _shown(reading: Reading) -> Daily:
    """The metric's own daily values, as a sum or a ratio."""
    measure, driven = reading.measure, _driven(reading)
    if measure.shape in ("sum", "ratio"):
        return driven
    values = evaluate(measure.tree, reading.daily.values)[0]
    if not measure.pools:
        return Daily(np.nan_to_num(values), None, driven.rows)
    weights = np.where(np.isfinite(values), driven.rows, 0)
    return Daily(np.nan_to_num(values) * weights, weights, driven.rows)


def _is_daily_sum(measure: Measure) -> bool:
    """Whether the period's figure follows from the daily ones, so that a verdict on those is a verdict on it."""
    return all(part.adds_by_day for part in measure.parts.values()) and measure.shape in ("sum", "ratio")


def _margin(reading: Reading, judgement: Judgement, baseline: float, daily_baseline: float) -> float:
    measure = reading.measure
    if judgement.margin is None:
        return np.nan
    if measure.shape == "quantile":
        return judgement.margin * abs(reading.drivers[0].slope) or np.nan
    if _is_daily_sum(measure) or not daily_baseline:
        return judgement.margin
    spread = 0 if reading.adds_by_day else APART * _spread(reading)
    return float(np.fmax(judgement.margin * abs(baseline / daily_baseline), spread))


def _spread(reading: Reading) -> float:
    """The standard deviation of a distinct count or an extreme over the earlier windows."""
    totals, parts = reading.totals, reading.measure.parts
    each = {name: totals.baseline[name] if part.adds_by_day else totals.earlier[name] for name, part in parts.items()}
    values = evaluate(reading.measure.tree, each).ravel()
    known = values[np.isfinite(values)]
    return float(known.std(ddof=1)) if len(known) > 2 else np.nan


def _verdict(reading: Reading, daily: Verdict, change: float, daily_change: float, margin: float) -> Verdict:
    if np.isnan(change):
        return "unclear"
    if _is_daily_sum(reading.measure):
        return daily
    if abs(change) <= 1e-12 * abs(daily_change) or (daily == "moved" and abs(change) < margin):
        return "steady"
    if daily == "moved":
        return "moved" if change * daily_change > 0 else "unclear"
    # As many drivers each day, but fewer over the week: only the windows show that.
    if not abs(change) > margin or reading.adds_by_day:
        return daily
    return "moved" if abs(change) > FAR_APART * _spread(reading) else "unclear"


def _points(comparison: Comparison, reading: Reading, band: Judgement) -> list[Point]:
    measure, windows = reading.measure, comparison.brief.windows
    by_day = comparison.by_day(reading.daily, 0, measure.parts)
    expected = dict(zip(windows.days, evaluate(measure.tree, by_day.baseline), strict=True))
    loaded = [loading for table, loading in comparison.brief.loadings.items() if table in measure.tables]
    first = min(loading.first_day or date.max for loading in loaded)
    return [
        Point(
            day=day,
            value=day_claim(measure, reading.daily, 0, index, day),
            expected=expected.get(day),
            low=band.low[index],
            high=band.high[index],
        )
        for index, day in enumerate(comparison.days)
        if day in expected
        or (windows.step_at(day).last >= first and 0 < windows.steps_before(day) <= max(56, 3 * len(expected)))
    ]


def _coverage(comparison: Comparison, reading: Reading) -> dict[str, Sides]:
    """Rows without a value drop out of a mean or a median, which can then improve as things get worse."""
    found = {}
    for part in reading.driving.values():
        averaged = part.kind == "count" and part.name.rpartition(".")[2].startswith("count")
        if averaged and part.argument:
            rows = replace(part, name=f"{part.table}.rows", argument=None)
            if part.condition:
                rows = replace(rows, name=f"{part.name}.rows")
            figures = comparison.figures([part, rows]) if part.condition else reading.totals
            tree = exp.Div(this=leaf(part), expression=leaf(rows))
            covered = Measure(part.name, Metric(sql="", unit="percent"), tree, {part.name: part, rows.name: rows})
            sides = comparison.sides(covered, figures)
            if min(float(sides.current), float(sides.baseline)) < FULL_COVERAGE:
                found[written(part.argument)] = sides
    return found


def _alternative(
    comparison: Comparison, reading: Reading, judgement: Judgement, change: Claim, moved: bool
) -> Alternative | None:
    unusual = {comparison.days[index] for index in judgement.unusual} & set(comparison.brief.windows.baseline_days)
    other = comparison.without(unusual)
    left_out = sorted(unusual - set(other.brief.windows.baseline_days))
    if not left_out or not reading.adds_by_day:
        return None
    sides = other.sides(reading.measure, other.figures(reading.measure.parts.values()))
    again = claims.change(sides.current, sides.baseline)
    if moved:
        survives = not judgement.masked and float(again) * float(change) >= float(change) ** 2 / 2
    else:
        noise = (judgement.noise or 0) * abs(reading.drivers[0].slope if reading.measure.shape == "quantile" else 1)
        survives = abs(float(change)) <= max(APART * noise, 2 * abs(float(again)))
    return Alternative(
        days=other.brief.windows.calendar(left_out), baseline=sides.baseline, change=again, survives=survives
    )

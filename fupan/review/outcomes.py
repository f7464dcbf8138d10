"""Whether an action worked: the week after it against the week before, with the noise of a retrospective.

Most spikes pass by themselves. So an action is credited only if the trouble had lasted a week and was still there.
A table that is kept by week, month or longer has its own steps in place of the weeks.
"""

from collections.abc import Callable
from datetime import date

from fupan.brief import Brief, Request
from fupan.cases import Action, Doubt, Measurement, Result
from fupan.findings.trends import Trend
from fupan.investigation.comparison import Comparison
from fupan.investigation.confirm import confirm
from fupan.investigation.reading import read_metrics
from fupan.investigation.trend import find_trend
from fupan.periods import DAY, MONTHS_IN, WEEK, Grain, Period, around
from fupan.segments import may_overlap
from fupan.warehouse.door import Warehouse

WAIT_FOR_GAPS = 2 * WEEK
LEAST_CALM_DAYS = 28


def weeks_around(action: Action, step: Grain) -> tuple[Period, Period]:
    """The day or step itself is neither before nor after, and the days that the report covered are not after."""
    assert action.done_on
    last, weekday = max(action.done_on, action.period.last), action.period.first.weekday()
    if step != "day":
        return around(action.done_on, step, -1, weekday), around(last, step, 1, weekday)
    return Period(action.done_on - WEEK, action.done_on - DAY), Period(last + DAY, last + WEEK)


def measure_action(warehouse: Warehouse, action: Action, step: Grain, today: date) -> Measurement | None:
    """None while the data is not all in."""
    assert action.metric
    name, (before, after) = warehouse.dictionary.find(action.metric), weeks_around(action, step)

    def brief_of(period: Period, baseline: Period) -> Brief:
        request = Request(metrics=[name], period=str(period), baseline=str(baseline))
        brief = confirm(warehouse, request)
        # Learnt from the troubled days too, the noise would be as large as the trouble.
        calm = tuple(day for day in brief.windows.history if not action.trouble or day < action.trouble.since)
        windows = brief.windows.model_copy(update={"history": calm}) if len(calm) >= LEAST_CALM_DAYS else brief.windows
        return brief.model_copy(update={"scope": action.segment, "windows": windows})

    def against_usual(week: Period) -> Trend:
        first = min(action.period.first, before.first)
        usual = around(first, step, -1) if step in MONTHS_IN else Period(first - 4 * WEEK, first - DAY)
        return _trend(warehouse, brief_of(week, usual))

    brief = brief_of(after, before)
    loadings = brief.loadings.values()
    # A table that stopped months ago has no usual days to miss, and so would pass for loaded.
    if not all(loading.through >= after.span[1] and any(loading.rows.values()) for loading in loadings):
        return None
    gaps = any(not each.rows[day] for each in loadings for day in each.busy_days if day in after or day in before)
    if gaps and today <= after.last + WAIT_FOR_GAPS:
        return None
    change = _trend(warehouse, brief)
    doubt: Doubt | None
    outcome: Result
    outcome, doubt = ("unclear", "gaps") if gaps else _judge(action, brief, change, against_usual)
    return Measurement(
        outcome=outcome,
        doubt=doubt,
        week_before=before,
        week_after=after,
        before=change.baseline,
        after=change.current,
        margin=change.margin,
    )


def _judge(
    action: Action, brief: Brief, change: Trend, against_usual: Callable[[Period], Trend]
) -> tuple[Result, Doubt | None]:
    better, (before, after) = brief.settings.metrics[brief.metrics[0]].better, weeks_around(action, brief.windows.step)
    if not action.trouble:
        return "unclear", "indirect"
    if not better:
        return "unclear", "no_direction"
    if not action.trouble.lasted:
        return "unclear", "passed"
    if change.verdict == "unclear" or not change.comparable:
        return "unclear", "too_little"
    sign = 1 if better == "higher" else -1

    def bad_to_the_end(week: Period) -> bool:
        trend = against_usual(week)
        lasting = trend.end is None or trend.end >= brief.aware(week.span[1])
        return trend.verdict == "moved" and sign * trend.direction < 0 and lasting

    if action.trouble.since > before.first:
        # The week before is partly ordinary, so trouble that merely goes on would look worse than it.
        return ("no_effect", None) if bad_to_the_end(after) else ("unclear", "brief")
    if not bad_to_the_end(before):
        return "unclear", "passed"
    # The verdict would not do: it looks past a baseline's unusual days, and here those are the point.
    if not abs(float(change.change)) > abs(float(change.margin)):
        return "no_effect", None
    if any(may_overlap(occasion.scope, action.segment) for occasion in brief.occasions):
        return "unclear", "occasion"
    return "worked" if sign * float(change.change) > 0 else "worse", None


def _trend(warehouse: Warehouse, brief: Brief) -> Trend:
    measure = warehouse.dictionary.measure(brief.metrics[0])
    [reading] = read_metrics(warehouse, brief, [measure])
    return find_trend(Comparison(warehouse, brief, measure.pools), reading)

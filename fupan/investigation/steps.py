"""Tables with one row a week, month, quarter or year. They are compared step for step, and never scaled by days."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import pairwise
from math import gcd
from statistics import median_low

from fupan.brief import Loading, Occasion, Windows, touching
from fupan.errors import InputError
from fupan.investigation.windows import Plan
from fupan.periods import (
    DAY,
    MONTHS_IN,
    STEP_DAYS,
    WEEK,
    Grain,
    Period,
    around,
    hull,
    midnight,
    runs,
    steps_of,
    widened,
)
from fupan.semantic import terms
from fupan.semantic.compiler import Selection
from fupan.semantic.dictionary import Measure
from fupan.semantic.parts import row_count
from fupan.warehouse.door import Warehouse
from fupan.warehouse.partitions import recent

NEAR_THE_END = 3
"""A month's first or last working day is within this many days of its start or end."""
HISTORY_STEPS: dict[Grain, int] = {"week": 26, "month": 24, "quarter": 16, "year": 8}
USUAL_WEEKS = 4


def step_of(days: Collection[date]) -> Grain | None:
    """The step longer than a day that the dates of a table's rows keep, if any."""
    pairs = list(pairwise(sorted(days)))
    months = [12 * (later.year - day.year) + later.month - day.month for day, later in pairs]
    fixed = len({day.day for day in days}) == 1 or all(day.day <= NEAR_THE_END for day in days)
    if len(days) > 2 and all(months) and (fixed or all((day + DAY * NEAR_THE_END).month != day.month for day in days)):
        return next(step for step, size in MONTHS_IN.items() if gcd(*months) % size == 0)
    one_weekday = len(days) > 3 and len({day.weekday() for day in days}) == 1
    return "week" if one_weekday and median_low(later - day for day, later in pairs) == WEEK else None


def kept_by(warehouse: Warehouse, table: str) -> Grain:
    if stated := warehouse.dictionary.tables[table].grain:
        return "day" if stated == "hour" else stated
    found = warehouse.fetch(Selection([row_count(table)], None, {"_day": terms.day}, [recent]))
    return step_of([day for day in found.table["_day"].to_pylist() if day]) or "day"


def plan_steps(
    warehouse: Warehouse, plan: Plan, measures: Sequence[Measure], loadings: Mapping[str, Loading]
) -> dict[str, Plan]:
    """Each table's plan. Anything finer than a week goes by days, and keeps the one that is given."""
    steps = {table: _table_step(warehouse, loading) for table, loading in loadings.items()}
    for measure in measures:
        if len({steps[table] for table in measure.tables}) > 1:
            kept = " and ".join(f"{table} is kept by {steps[table]}" for table in measure.tables)
            raise InputError(
                f"{measure.name} reads tables whose rows cannot be matched by day: {kept}. Add the finer one up to the "
                "longer step in a table with `source: {sql: ...}`, and define the metric on that. Or compare it with "
                "`fupan query --grain`."
            )
    plan = _in_whole_steps(plan, {measure.name: steps[measure.tables[0]] for measure in measures})
    room = warehouse.limits.days - len(plan.period) - len(plan.baseline)
    return {table: plan if step == "day" else _by(step, plan, loadings[table], room) for table, step in steps.items()}


def loaded_in_steps(loading: Loading, plan: Plan, now: datetime) -> Loading:
    """A step at the period's end is not loaded if it has no row yet, or is still going on."""
    done = (
        step.span[1]
        for step in plan.steps(plan.period)
        if _has_rows(step, plan, loading) and step.span[0] < loading.through and now.date() not in step
    )
    through = max(done, default=plan.period.span[0])
    # Every step should have a row, on whichever day.
    empty = (
        step for step in (*plan.steps(plan.baseline), *plan.steps(plan.period)) if not _has_rows(step, plan, loading)
    )
    gaps = tuple(sorted({day for step in empty for day in step.days}))
    return loading.model_copy(update={"through": through, "hourly": False, "busy_days": gaps, "busy_hours": {}})


def settle_steps(plan: Plan, through: datetime, loadings: Sequence[Loading], occasions: Sequence[Occasion]) -> Windows:
    """Steps go in pairs if there are as many on each side. Otherwise each is compared with the baseline's mean."""
    ours, theirs, before = map(plan.steps, (plan.period, plan.baseline, plan.history))
    loaded = {step for step in (*theirs, *before) if all(_has_rows(step, plan, each) for each in loadings)}
    ordinary = {step for step in loaded if sum(bool(touching(occasions, [day])) for day in step.days) <= len(step) / 2}
    history, chosen = [step for step in before if step in ordinary], plan.kind != "weekdays"
    usable = [step for step in theirs if step in (loaded if chosen else ordinary)]
    lacking = [day for step in theirs if step not in loaded for day in step.days]
    special = [day for step in theirs if step in loaded and step not in usable for day in step.days]
    paired = chosen and usable == theirs and len(theirs) == len(ours)
    usable = usable if usable or chosen else history[-USUAL_WEEKS:]
    like = {
        step.first: tuple(other.first for other in ([usable[index]] if paired else usable))
        for index, step in enumerate(ours)
        if midnight(step.first) < through
    }
    pool = usable[: len(like)] if paired else usable if chosen else history[-max(USUAL_WEEKS, len(like)) :]
    windows = (pool[start : start + len(like)] for start in range(len(pool) - len(like), -1, -len(like)))
    return Windows(
        period=plan.period,
        baseline=plan.kind,
        step=plan.step,
        like=like,
        earlier=tuple(hull(window) for window in windows if len(hull(window)) == sum(map(len, window))),
        history=tuple(step.first for step in history),
        left_out=(*touching(occasions, special), *(Occasion(kind="no_data", period=run) for run in runs(lacking))),
    )


def _in_whole_steps(plan: Plan, steps: Mapping[str, Grain]) -> Plan:
    """Weekdays mean nothing to a month, so its default baseline is as many months before."""
    for name, step in steps.items():
        _require_whole(name, step, plan.period)
    monthly = [name for name, step in steps.items() if step in MONTHS_IN]
    if monthly and plan.kind in ("weekdays", "previous"):
        step = steps[monthly[0]]
        if others := [name for name in steps if name not in monthly]:
            raise InputError(
                f"{monthly[0]} is kept by {step} and {others[0]} is not, so their usual baselines differ. Review them "
                f"apart, or give whole {step}s as --period and as --baseline."
            )
        first = around(plan.period.first, "month", -len(steps_of(plan.period, "month"))).first
        plan = replace(plan, kind="previous", baseline=Period(first, plan.period.first - DAY))
    for name, step in steps.items():
        _require_whole(name, step, plan.baseline)
    return plan


def _by(step: Grain, plan: Plan, loading: Loading, room: int) -> Plan:
    """`room` is how many days a query may read besides the period and the baseline."""
    baseline, dated = plan.baseline, [day for day in plan.baseline.days if loading.rows[day]]
    if step == "week":
        # Weeks start as the period does, so a baseline from another weekday moves to those that hold its rows.
        row = next(iter(dated), baseline.first)
        first = row - DAY * ((row - plan.period.first).days % 7) - WEEK * ((row - baseline.first).days // 7)
        baseline = baseline.earlier(baseline.first - first)
    days = min(HISTORY_STEPS[step] * STEP_DAYS[step], room) - STEP_DAYS[step] / 2
    return replace(plan, step=step, baseline=baseline, least_history=int(days))


def _table_step(warehouse: Warehouse, loading: Loading) -> Grain:
    seen = sorted(day for day, rows in loading.rows.items() if rows)
    daily = loading.hourly or not seen or any(later - day < WEEK for day, later in pairwise(seen))
    if daily and not warehouse.dictionary.tables[loading.table].grain:
        return "day"
    # The days around the period are too few to tell quarters from chance.
    return kept_by(warehouse, loading.table)


def _require_whole(name: str, step: Grain, days: Period) -> None:
    if (whole := widened(days, step)) != days:
        raise InputError(f"{name} is kept by {step}, and {days} cuts through one. Give whole {step}s, such as {whole}.")


def _has_rows(step: Period, plan: Plan, loading: Loading) -> bool:
    dated = [day for day in step.days if loading.rows[day]]
    if len(dated) > 1:  # Nothing would tell a step that is half loaded from a whole one.
        raise InputError(
            f"the rows of {loading.table} are kept by {plan.step}, but one {plan.step} has both {dated[0]} and "
            f"{dated[-1]}. Write `time: \"date_trunc('{plan.step}', COLUMN)\"`."
        )
    return bool(dated)

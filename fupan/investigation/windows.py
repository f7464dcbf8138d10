"""Which days are compared with which."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from math import ceil
from typing import Self

from fupan.brief import BaselineKind, Occasion, Windows, touching
from fupan.errors import InputError, suggest
from fupan.periods import DAY, WEEK, Grain, Period, around, midnight, runs, steps_of, whole_month

BASELINE_DAYS, HISTORY_DAYS = 28, 84
_KINDS: tuple[BaselineKind, ...] = ("weekdays", "previous", "last-year")


@dataclass(frozen=True)
class Plan:
    """The windows as they would be if every day were loaded and ordinary."""

    period: Period
    kind: BaselineKind
    baseline: Period
    treated_since: date | None = None
    """A campaign's first day. Its earlier days are no guide to what is ordinary, so history reaches back past them."""
    step: Grain = "day"
    least_history: int = HISTORY_DAYS

    @classmethod
    def of(cls, period: Period, baseline: str) -> Self:
        match baseline:
            case "weekdays":
                return cls(period, "weekdays", _before(period, BASELINE_DAYS))
            case "previous":
                return cls(period, "previous", _before(period, len(period)))
            case "last-year":
                return cls(period, "last-year", _last_year(period))
        if not baseline[:1].isdigit():
            raise InputError(f'baseline "{baseline}" is neither a period nor a kind. {suggest(baseline, _KINDS)}')
        given = Period.parse(baseline)
        if given.first <= period.last and period.first <= given.last:
            raise InputError(f"baseline {given} overlaps the period {period}. Choose days outside it.")
        return cls(period, "given", given)

    @property
    def treated(self) -> Period | None:
        """The campaign's days before the period."""
        since = self.treated_since
        return Period(since, self.period.first - DAY) if since and since < self.period.first else None

    @property
    def history(self) -> Period:
        days = max(self.least_history, min(3 * len(self.period), len(self.period) + 364))
        first = self.period.first - DAY * (days + len(self.treated or ()))
        return Period(around(first, self.step, weekday=self.period.first.weekday()).first, self.period.first - DAY)

    @property
    def context(self) -> set[date]:
        return {*self.history.days, *self.baseline.days}

    def steps(self, days: Period) -> list[Period]:
        return steps_of(days, self.step, self.period.first.weekday())


def settle_windows(plan: Plan, through: datetime, absent: Collection[date], occasions: Sequence[Occasion]) -> Windows:
    """`through` is how far the data is loaded, and `absent` holds the earlier days that have none."""
    special = {day for day in plan.context if touching(occasions, [day])}
    history = [day for day in plan.history.days if day not in absent and day not in special]
    # Only the default baseline is fupan's own choice: whoever names last year's festival means it.
    unfit = {*absent, *special} if plan.kind == "weekdays" else set(absent)
    like = _match_days(plan, unfit, history)
    like = {day: others for day, others in like.items() if midnight(day) < through} or like

    *complete, last = like
    cutoff, cut_days = None, set()
    if through.date() == last and through.time() > time():
        needed_whole = {*complete, *(other for day in complete for other in like[day])}
        if len(like) > 7 or needed_whole & set(like[last]):
            del like[last]  # Its baseline days cannot be both cut and whole.
        else:
            weekday = {day for day in plan.context if day.weekday() == last.weekday()}
            cutoff, cut_days = through.time(), {last, *like[last], *(weekday - needed_whole)}

    weekdays = {day.weekday() for day in like}
    left_out = [
        day for day in plan.baseline.days if day in unfit and (plan.kind != "weekdays" or day.weekday() in weekdays)
    ]
    return Windows(
        period=plan.period,
        baseline=plan.kind,
        like=like,
        earlier=_earlier_windows(plan, Period(plan.period.first, max(like)), unfit, absent),
        history=tuple(history),
        left_out=(
            *touching(occasions, [day for day in left_out if day not in absent]),
            *(Occasion(kind="no_data", period=run) for run in runs(day for day in left_out if day in absent)),
        ),
        cutoff=cutoff,
        cut_days=tuple(sorted(cut_days)),
    )


def _match_days(plan: Plan, unfit: Collection[date], history: Sequence[date]) -> dict[date, tuple[date, ...]]:
    period, baseline = plan.period, plan.baseline
    usable = tuple(day for day in baseline.days if day not in unfit)

    def weekday_of(day: date, among: Sequence[date]) -> tuple[date, ...]:
        return tuple(other for other in among if other.weekday() == day.weekday())

    if plan.kind == "weekdays":
        return {day: weekday_of(day, usable) or weekday_of(day, history)[-4:] or usable for day in period.days}
    if len(baseline) == len(period) and (len(period) % 7 or (period.first - baseline.first).days % 7 == 0):
        pairs = zip(period.days, baseline.days, strict=True)
        return {day: (other,) if other in usable else weekday_of(other, usable) or usable for day, other in pairs}
    if _weekday_mix(baseline) == _weekday_mix(period):
        return {day: weekday_of(day, usable) or usable for day in period.days}
    return dict.fromkeys(period.days, usable)


def _earlier_windows(
    plan: Plan, reviewed: Period, unfit: Collection[date], absent: Collection[date]
) -> tuple[Period, ...]:
    """Whole windows as long as the period, or none: a shorter one would always hold fewer distinct things."""

    def free_of(days: Collection[date], windows: Iterable[Period]) -> list[Period]:
        return [window for window in windows if not any(day in days for day in window.days)]

    if plan.kind != "weekdays":
        starts = plan.baseline.days[:: len(plan.period)]
        windows = [Period(start, start + DAY * (len(reviewed) - 1)) for start in starts]
        return tuple(free_of(absent, (window for window in windows if window.last in plan.baseline)))
    weeks = ceil(len(reviewed) / 7)
    usual = [reviewed.earlier(WEEK * weeks * back) for back in range(1, max(1, BASELINE_DAYS // 7 // weeks) + 1)]
    further = [reviewed.earlier(WEEK * back) for back in range(weeks, len(plan.history) // 7 + 1)]
    adjacent = [_before(reviewed, len(reviewed))]
    return tuple(
        free_of(unfit, usual) or free_of(unfit, further)[:1] or free_of(absent, usual) or free_of(absent, adjacent)
    )


def _before(period: Period, days: int) -> Period:
    return Period(period.first - DAY * days, period.first - DAY)


def _last_year(period: Period) -> Period:
    """Whole months go with the same months. Anything else goes back 52 weeks, which keeps the weekdays."""
    first, last = period.first, period.last
    if first.day == 1 and (last + DAY).day == 1:
        earlier = Period(first.replace(year=first.year - 1), whole_month(last.year - 1, last.month).last)
    else:
        earlier = period.earlier(WEEK * 52)
    if earlier.last >= first:
        raise InputError(f"period {period} is longer than a year, so it overlaps last year's. Use --baseline previous.")
    return earlier


def _weekday_mix(period: Period) -> dict[int, float]:
    return {weekday: count / len(period) for weekday, count in Counter(day.weekday() for day in period.days).items()}

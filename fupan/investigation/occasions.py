"""Holidays, make-up working days and the workspace's own events."""

from collections.abc import Collection, Iterator
from datetime import date
from itertools import takewhile

import holidays

from fupan.brief import Occasion, touching
from fupan.errors import suggest
from fupan.periods import DAY, Period, runs
from fupan.workspace import Workspace

_LANGUAGES = {"en": "en_US", "zh": "zh_CN"}


def find_occasions(workspace: Workspace, days: Collection[date]) -> list[Occasion]:
    events = [
        Occasion(kind="event", name=name, period=event.period, scope=event.scope)
        for name, event in workspace.settings.events.items()
    ]
    found = [*events, *_holidays(workspace, {day.year for day in days})]
    return sorted(touching(found, days), key=lambda occasion: occasion.period.first)


def named_holidays(workspace: Workspace, years: set[int]) -> Iterator[tuple[str, date, Period]]:
    """Each day of a holiday under its names in all languages, with the break that it is part of."""
    for language in _LANGUAGES if workspace.settings.holidays else ():
        calendar = _calendar(workspace, years, language)
        for run in runs(_with_weekends(calendar)):
            for day in run.days:
                whole = run if calendar.weekend_workdays else Period(day, day)
                yield from ((name, day, whole) for name in calendar.get_list(day))


def _calendar(workspace: Workspace, years: set[int], language: str) -> holidays.HolidayBase:
    country, _, subdivision = str(workspace.settings.holidays).upper().partition("-")
    try:
        # A holiday's make-up working days can fall in the year before or after it.
        return holidays.country_holidays(
            country,
            subdiv=subdivision or None,
            years={year + step for year in years for step in (-1, 0, 1)},
            language=_LANGUAGES[language],
        )
    except NotImplementedError as error:
        remedy = suggest(country, holidays.list_supported_countries(include_aliases=False))
        raise workspace.error(("holidays",), f"{error}. Use an ISO code such as CN or US-NY. {remedy}") from None


def _holidays(workspace: Workspace, years: set[int]) -> Iterator[Occasion]:
    if not workspace.settings.holidays:
        return
    calendar = _calendar(workspace, years, workspace.settings.language)
    # A run of days off is one holiday, under the name that most of its own days have.
    for run in runs(_with_weekends(calendar)):
        names = [calendar[day] for day in run.days if day in calendar]
        name = min(names, key=lambda name: (-names.count(name), len(name)))
        yield Occasion(kind="holiday", name=name, period=run)
    for run in runs(calendar.weekend_workdays):
        yield Occasion(kind="workday", period=run)


def _with_weekends(calendar: holidays.HolidayBase) -> Iterator[date]:
    """The calendar omits weekends. Where they are moved to make holidays longer, one beside a holiday is part of it."""
    for day in list(calendar):
        yield day
        for step in (DAY, -DAY) if calendar.weekend_workdays else ():
            yield from takewhile(lambda other: not calendar.is_working_day(other), (day + step * n for n in (1, 2)))

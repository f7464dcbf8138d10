"""The days that a question compares its period with."""

from fupan.ask.certified.times import STEPS, Calendar
from fupan.ask.date_words import Unit
from fupan.ask.dates import Before, shifted
from fupan.ask.timing import TIMES, overlap
from fupan.ask.vocabulary import Token
from fupan.investigation.recipes import previous
from fupan.periods import DAY, WEEK, Grain, Period, around


def settle(
    calendar: Calendar, against: list[Token], period: Period | None, grain: Grain | None
) -> tuple[Period, Period, Grain | None]:
    """The period, its baseline and the grain. "Month over month" for a whole year is a series of months."""
    row, today, dates = calendar.row, calendar.today, [token for token in against if token.kind in TIMES]
    steps = {STEPS[token.kind] for token in against if token.kind in STEPS}
    if len(dates) > 1 or (len(steps) > 1 and not dates):
        raise row.unread("baselines", against)
    said = dates[0].meanings[0] if dates else None
    unit = said.unit if isinstance(said, Before) else said.back if said else next(iter(steps), None)
    if not period and dates and unit and unit != grain:
        current = around(today, unit)
        period = Period(current.first, max(current.first, min(current.last, today - DAY)))
    if not dates and unit and not grain and (not period or period.last >= shifted(period.first, unit, 1)):
        grain = unit
    if not (period := period or (calendar.data if grain else None)):
        raise row.doubt("which_period", calendar.recent())
    if dates:
        return period, _stated(calendar, dates[0], unit, period, grain, like=bool(steps)), grain
    back = unit or (grain if grain != "hour" else None)
    # In a series, each month is compared with all of the one before.
    whole = (
        Period(around(period.first, back).first, around(period.last, back).last) if back and back == grain else period
    )
    return period, _earlier(whole, back, grain), grain


def _stated(
    calendar: Calendar, token: Token, unit: Unit | None, period: Period, grain: Grain | None, like: bool
) -> Period:
    """`like` is whether the question asks for like days, as 环比上月 does."""
    today = calendar.today
    # "This month against last month" means all of last month, and "yesterday against last week" a day of it.
    running = unit and period.first == around(today, unit).first and period.last >= today - DAY
    if token.kind == "date" and running and not like and (len(period) > 1 or period.first == today):
        return calendar.dated(token)
    if unit == "year" and (token.kind == "before" or not overlap(calendar.dated(token), period)):
        return _earlier(period, "year", grain)
    with calendar.asking(token):
        found = calendar.timing.baseline([token], period, None)
    named = {"previous": period.earlier(DAY * len(period)), "last-year": _earlier(period, "year", grain)}
    return named.get(found) or Period.parse(found)


def _earlier(period: Period, unit: Unit | None, grain: Grain | None) -> Period:
    if unit == "year" and grain == "week":
        return period.earlier(52 * WEEK)
    if unit:
        return Period(shifted(period.first, unit, -1), shifted(period.last + DAY, unit, -1) - DAY)
    if (before := previous(period)) != "previous":
        return Period.parse(before)
    # The first days of a month go with the first days of the month before.
    opening = period.first.day == 1 and len(period) > WEEK.days and period.last in around(period.first, "month")
    return _earlier(period, "month", grain) if opening else period.earlier(DAY * len(period))

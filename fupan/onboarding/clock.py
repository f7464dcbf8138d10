"""Which time is the event's, and which period makes a first retrospective."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from statistics import median

from sqlglot import exp

from fupan.errors import InputError
from fupan.investigation.steps import step_of
from fupan.onboarding import names
from fupan.onboarding.profile import Column, Profile, profiled
from fupan.periods import DAY, MONTHS_IN, Grain, Period, around
from fupan.semantic import terms
from fupan.semantic.binding import Binding
from fupan.warehouse.door import Warehouse
from fupan.warehouse.partitions import recent

_CLOCK = r"([01]?\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?"
_DIGITS = {
    r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d": "%Y%m%d",
    r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d[0-5]\d": "%Y%m%d%H%M%S",
    r"(19|20)\d\d(0[1-9]|1[0-2])": "%Y%m",
    r"(19|20)\d\d-\d\d": "%Y-%m",
    r"(19|20)\d\d年\d\d?月": "%Y年%m月",
}
_EPOCHS = (4e8, 4e9)
"""Seconds from 1982 to 2096."""


@dataclass(frozen=True)
class Candidate:
    setting: str
    sql: str
    columns: tuple[str, ...]
    daily: bool = False
    zoned: bool = False


@dataclass(frozen=True)
class Clock:
    time: Candidate
    others: list[str]
    days: dict[date, int]
    untimed: int

    @property
    def grain(self) -> Grain | None:
        """Of a time that has no hours."""
        step = step_of(self.days)
        return step if step in MONTHS_IN else (step or "day") if self.time.daily else None


def find_clock(warehouse: Warehouse, profile: Profile, chosen: str | None) -> Clock | None:
    found = [each for column in profile.columns.values() if column.filled and (each := _candidate(profile, column))]
    found += _from_parts(profile) if not found else []
    if chosen:
        found = [each for each in found if each.columns[0].casefold() == chosen.casefold()]
    else:
        found = [each for each in found if not names.NO_EVENT(each.columns[0])]
    ranked = sorted(found, key=lambda each: -_fitness(profile, each))
    for candidate in ranked:
        for time in (*_with_time_of_day(profile, candidate), candidate):
            # The first rows suggested this reading, and a later row may disprove it.
            with suppress(InputError):
                days = _rows_by_day(warehouse, profile.name, time)
                untimed = profile.rows - sum(days.values())
                if days and (time is candidate or not untimed):
                    return Clock(time, [each.columns[0] for each in ranked if each is not candidate], days, untimed)
    return None


def follows_partition(warehouse: Warehouse, profile: Profile, time: Candidate) -> bool:
    """Whether every row lies within the day that queries allow around its partition."""
    table = warehouse.table(profile.name)
    if not table.partition or not (day := _candidate(profile, profile.columns[table.partition.name])):
        return False
    apart = exp.DateDiff(this=_day_of(table, day), expression=_day_of(table, time), unit=exp.var("day"))
    astray = profiled(warehouse, profile.name, _day_of(table, day)).where(exp.Abs(this=apart) > 1)
    with suppress(InputError):
        return day == time or not warehouse.run(astray.limit(1)).rows
    return False


def rows_by_day(warehouse: Warehouse, table: str) -> dict[date, int]:
    binding = warehouse.table(table)
    return _counted(warehouse, binding, terms.day(binding))


def first_period(days: dict[date, int]) -> list[str] | None:
    """The options of a retrospective that has data on both sides."""
    usual = median(days.values())
    # An export ends in part of a day, and may have stray rows long after.
    full = sorted(day for day, rows in days.items() if rows >= usual / 2)
    if len(full) < 2:
        return None
    first, before, last = full[0], full[-2], full[-1]
    if (last - before).days > 21:
        step = step_of(days) or "day"
        period, baseline = (
            f"{day:%Y-%m}" if step == "month" else str(around(day, step, weekday=day.weekday()))
            for day in (last, before)
        )
        return ["--period", period, "--baseline", baseline]
    if (last - first).days >= 13 and any(7 <= (last - day).days < 35 for day in full):
        return ["--period", str(Period(last - 6 * DAY, last))]
    return ["--period", str(last)]


def _candidate(profile: Profile, column: Column) -> Candidate | None:
    name, sql = column.name, column.sql
    if column.kind in ("date", "timestamp"):
        return Candidate(name, sql, (name,), column.kind == "date", column.zoned)
    if column.kind == "text" and column.matches(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"):
        return Candidate(name, f"{sql}::timestamp", (name,), column.matches(r".{10}"))
    if names.QUANTITY(name) or not (column.kind == "text" or column.numeric):
        return None
    timely = names.TIME(name)
    for pattern, form in _DIGITS.items():
        if column.matches(rf"{pattern}(\.0)?") and (timely or (form != "%Y%m" and not names.is_identifier(name))):
            text = sql if column.kind == "text" else f"{sql}{'::bigint' * (column.kind == 'real')}::varchar"
            return Candidate(read := f"strptime({text}, '{form}')", read, (name,), form == "%Y%m%d")
    return _from_number(profile, column) if timely else None


def _from_number(profile: Profile, column: Column) -> Candidate | None:
    """A spreadsheet's count of days, or an epoch."""
    if (serial := profile.account.times.get(column.name)) and not names.LASTING(column.name):
        return Candidate(column.name, serial, (column.name,))
    number = column.sql + "::double" * (column.name in profile.account.latent)
    for scale in (1, 1000, 1_000_000, 1_000_000_000):
        if column.within(_EPOCHS[0] * scale, _EPOCHS[1] * scale):
            read = f"to_timestamp({number}{f' / {scale}' * (scale > 1)})"
            return Candidate(read, read, (column.name,), zoned=True)
    return None


def _from_parts(profile: Profile) -> list[Candidate]:
    year, month, day = (
        next((found for word in spellings if (found := profile.find(word)) and found.kind == "whole"), None)
        for spellings in (("year", "年", "年份"), ("month", "月", "月份"), ("day", "日"))
    )
    if not (year and month):
        return []
    read = f"make_date({year.sql}::int, {month.sql}::int, {f'{day.sql}::int' if day else 1})"
    return [Candidate(read, read, tuple(each.name for each in (year, month, day) if each), daily=bool(day))]


def _with_time_of_day(profile: Profile, day: Candidate) -> Iterator[Candidate]:
    if not day.daily:
        return
    stem = set(names.words(day.columns[0])) - {"date"}
    for column in sorted(profile.columns.values(), key=lambda each: stem.isdisjoint(names.words(each.name))):
        lasting = names.LASTING(column.name) or (names.LATER_TIME(column.name) and not names.LATER_TIME(day.columns[0]))
        if column.kind in ("clock", "text") and column.matches(_CLOCK) and not lasting:
            read = f"{day.sql}::date + {column.sql}::time"
        elif column.name.casefold() in ("hour", "hr", "小时") and column.whole and column.within(0, 23):
            read = f"{day.sql}::timestamp + {column.sql}::int * interval 1 hour"
        else:
            continue
        yield Candidate(read, read, (*day.columns, column.name))


def _fitness(profile: Profile, candidate: Candidate) -> float:
    """Of equals, the first column is taken."""
    column = profile.columns[name := candidate.columns[0]]
    later = names.LATER_TIME(name)
    return (
        2 * (names.EVENT_TIME(name) and not later)
        - 3 * later
        - 4 * (column.distinct == 1)
        - (column.filled < profile.rows)
        - 8 * (1 - column.filled / profile.rows)
        + 0.5 * (not candidate.daily)
    )


def _rows_by_day(warehouse: Warehouse, table: str, time: Candidate) -> dict[date, int]:
    binding = warehouse.table(table)
    return _counted(warehouse, binding, _day_of(binding, time))


def _day_of(table: Binding, time: Candidate) -> exp.Expr:
    value = table.written(time.sql, ("tables", table.table, "time"))
    return exp.cast(exp.AtTimeZone(this=value, zone=table.zone) if time.zoned else value, "date")


def _counted(warehouse: Warehouse, table: Binding, day: exp.Expr) -> dict[date, int]:
    query = table.select(day.as_("_day"), exp.Count(this=exp.Star()).as_("_rows")).where(recent(table)).group_by(day)
    return {row["_day"]: int(row["_rows"]) for row in warehouse.run(query).table.to_pylist() if row["_day"]}

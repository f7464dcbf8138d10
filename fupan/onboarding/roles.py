"""What each column is for, from its name and its values."""

from typing import Literal

from fupan.onboarding import names
from fupan.onboarding.profile import Column

Role = Literal[
    "sum", "mean", "flag", "category", "identifier", "calendar", "coordinate", "time", "prose", "empty", "unread"
]
MEASURES: tuple[Role, ...] = ("sum", "mean", "flag")

MOST_VALUES = 1000
MOST_CODES = 500
MOST_NAMES = 100
FEW_VALUES = 30
LONGEST_LABEL = 50
_YES = {"yes": "no", "y": "n", "true": "false", "t": "f", "是": "否", "ja": "nein"}


def role_of(column: Column) -> Role:
    if not column.filled or column.matches(r"(?s)\{.*\}|\[.*\]"):  # A warehouse gives arrays and JSON as text.
        return "empty"
    if column.kind in ("date", "timestamp", "clock"):
        return "time"
    if truth(column):
        return "flag"
    if column.numeric:
        return _number(column)
    if column.matches(r"\d{4}[-/]\d\d?([-/]\d\d?([ T].*)?)?|\d\d?:\d\d(:\d\d)?|\d\d?/\d\d?/\d{2,4}( .*)?"):
        return "time"
    if names.is_identifier(column.name) or names.PERSONAL(column.name):
        return "identifier"
    length = len("".join(map(str, column.values)).encode()) / max(len(column.values), 1)
    return "prose" if length > LONGEST_LABEL or names.PROSE(column.name) else "category"


def truth(column: Column) -> str | None:
    """The condition under which a flag is set."""
    name = column.name
    if column.kind == "boolean":
        return column.sql
    if column.whole and column.within(0, 1) and column.distinct <= 2:
        counts = names.QUANTITY(name) or names.RATE(name) or names.is_identifier(name) or names.CATEGORY(name)
        return f"{column.sql} = 1" if names.FLAG(name) or not counts else None
    if column.kind == "text" and column.distinct == 2:
        seen = {str(value).casefold(): value for value in column.values}
        return next((f"{column.sql} = '{seen[yes]}'" for yes, no in _YES.items() if set(seen) == {yes, no}), None)
    return None


def is_dimension(column: Column, role: Role, *, lookup: bool) -> bool:
    """In a lookup table, each row may well have a label of its own."""
    name, few = column.name, column.distinct <= FEW_VALUES
    repeats = column.variety <= 0.5 or (few and (column.variety < 1 or names.CATEGORY(name)))
    match role:
        case "flag":
            # An outcome would be named as the cause of its own rate.
            return not names.OUTCOME(name)
        case "category":
            return column.distinct <= MOST_VALUES and (repeats or (lookup and column.distinct <= MOST_NAMES))
        case "identifier":
            private = names.PERSONAL(name) or (names.PERSON(name) and not few)
            repeated = column.variety <= (0.5 if few or lookup else 0.1)
            return not private and repeated and column.distinct <= MOST_CODES
        case "calendar":
            # The year of a row's time is no cause of a change, though the year in which a car was built may be.
            return repeats and (names.words(name)[-1] in ("hour", "小时") or len(names.words(name)) > 1 or lookup)
    return False


def is_attribute(column: Column, role: Role) -> bool:
    """Worth asking for, though no cause of a change."""
    return role in ("calendar", "category") and column.variety <= 0.5


def _number(column: Column) -> Role:
    name = column.name
    if names.COORDINATE(name) and column.within(-360, 360):
        return "coordinate"
    if names.ALWAYS_MEAN(name) or names.words(name)[-2:] == ("unit", "cost"):
        return "mean"
    if column.whole and (role := _label(column)):
        return role
    if names.CODE(name) and not (names.TOTAL(name) or names.RATE(name)):
        return "identifier" if names.is_identifier(name) else "category"
    if names.RATE(name) and not names.TOTAL(name):
        return "mean"
    if names.MEAN(name) or names.unit_in(name) in names.DURATIONS:
        return "sum" if names.TOTAL(name) and "天数" not in name else "mean"
    if names.DISCOUNT(name) and column.within(-1, 1):
        return "mean"
    named = names.TOTAL(name) or names.QUANTITY(name)
    return "mean" if not named and not column.whole and column.within(0, 1) else "sum"


def _label(column: Column) -> Role | None:
    """Whole numbers that name something, and do not measure it."""
    name = column.name
    if names.is_identifier(name):
        return "identifier"
    measures = names.QUANTITY(name) or names.TOTAL(name)
    if names.TIME(name) and not measures and column.within(1e7, 1e19) and column.low > column.high / 2:
        return "time"
    if not measures and (names.CALENDAR(name) or ("year" in names.words(name) and column.within(1000, 2200))):
        return "calendar"
    if names.CATEGORY(name):
        return "category"
    if measures or names.MEAN(name) or names.RATE(name) or not column.within(0, 1e30):
        return None
    if column.within(1900, 2100):
        return "calendar"
    width = len(str(int(column.high)))
    even = len(str(int(column.low))) == width
    serial = column.filled >= 20 and column.variety == 1 and column.high - column.low < 1.2 * column.filled
    coded = even and (
        width >= 9
        or (width >= 5 and (column.variety < 0.2 or (column.variety == 1 and column.filled > 200)))
        or (width >= 6 and names.PERSON(name))
        or (width >= 3 and "num" in names.words(name))
    )
    return "identifier" if serial or coded or (names.singular(name) == name.casefold() and names.PERSON(name)) else None

"""Days that only the workspace can settle: its holidays, and dates such as 2/8."""

import re
from collections import defaultdict
from datetime import date
from functools import partial

from fupan.ask.date_words import TO
from fupan.ask.dates import When, read_date
from fupan.ask.vocabulary import Vocabulary, key, listed_words
from fupan.investigation.occasions import named_holidays
from fupan.periods import Period
from fupan.workspace import Workspace

HOLIDAY_YEARS = 15
# In Chinese 2.8 is a day only before 日 or 号, for it is also a number.
_DAY = r"(\d\d?)(?:/|\.(?=[\d.到至~-]+[日号]))(\d\d?)(?:/(\d{4}))?[日号]?"
_NUMERIC = re.compile(rf"(?<![\d/.])(between )?{_DAY}(?:(?(1) and |{TO}){_DAY})?(?![a-z\d/%]|\.\d| of\b)")


def read_numeric_date(text: str, at: int, today: date) -> tuple[int, list[When]] | None:
    """A day or a range, in each order that can be meant. Chinese always puts the month first."""
    if not (said := _NUMERIC.match(text, at)):
        return None
    ends = [end for end in (said.group(2, 3, 4), said.group(5, 6, 7)) if end[0]]
    orders = [ends] + [[(month, day, year) for day, month, year in ends]] * (not re.search(r"[\u4e00-\u9fff]", text))
    spelt = dict.fromkeys(
        "..".join(f"{f'{year}年' if year else ''}{int(month)}月{int(day)}日" for month, day, year in order)
        for order in orders
        if all(0 < int(month) <= 12 and int(day) for month, day, _ in order)
    )
    readings = [found[1] for each in spelt if (found := read_date(each, 0, today)) and isinstance(found[1], When)]
    return (said.end(), readings) if readings else None


def holiday_names(workspace: Workspace, text: str, today: date) -> dict[str, When]:
    """Those that the text mentions. A name is the whole break, unless it is said of the day itself."""
    words, folded = listed_words("holiday_words"), key(text)
    found: dict[str, dict[int, Period]] = defaultdict(dict)
    for name, day, whole in named_holidays(workspace, set(range(today.year - HOLIDAY_YEARS, today.year + 1))):
        own = key(name)
        kin = [word for kind, group in words.items() if kind not in ("break", "day") and own in group for word in group]
        for called in {own, *kin}:
            days = Period(day, day) if called.endswith((" eve", "除夕", "year's day")) else whole
            endings = {"": days} | dict.fromkeys(words["day"], Period(day, day))
            # Elsewhere nobody can say how long "the Christmas holidays" are.
            endings |= dict.fromkeys(words["break"] if len(whole) > 1 else (), days)
            for ending, period in endings.items() if called in folded else ():
                found[f"{called} {ending}".strip() if ending.isascii() else called + ending].setdefault(
                    day.year, period
                )
    return {name: When(partial(_in_year, years), None) for name, years in found.items()}


def add_holidays(vocabulary: Vocabulary, workspace: Workspace, text: str, today: date) -> None:
    """A campaign or a value that is named after one keeps its name."""
    for name, when in holiday_names(workspace, text, today).items():
        if key(name) not in vocabulary.known:
            vocabulary.add("date", when, [name])


def _in_year(years: dict[int, Period], year: int) -> Period:
    if year not in years:
        raise ValueError("the calendar has no such holiday in that year")
    return years[year]

"""The days of a query over tables that have a time, held against those of its question."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from sqlglot import exp

from fupan.ask.dates import When
from fupan.ask.generated import words
from fupan.ask.generated.briefing import Briefing, say
from fupan.ask.generated.candidates import Note
from fupan.ask.generated.conditions import conditions_of, day_of, period_of
from fupan.ask.generated.schema import field_of
from fupan.ask.questions import Asker, Question
from fupan.ask.timing import TIMES, Timing, overlap
from fupan.ask.values import days_of
from fupan.ask.vocabulary import Vocabulary, tidy
from fupan.brief import Request
from fupan.errors import Refusal
from fupan.periods import DAY, Period, around

_BOUNDS = (exp.GTE, exp.GT, exp.LTE, exp.LT, exp.Between, exp.EQ)
_WHOLE_DAY = re.compile(r"\d{4}-\d\d-\d\d([ T]00:00(:00)?)?")


def is_timed(briefing: Briefing, tree: exp.Query) -> bool:
    return any(briefing.schema.tables[name].time for name in briefing.schema.read_by(tree))


def reads_time(briefing: Briefing, tree: exp.Query) -> bool:
    """A table's time, any other date, or a column such as `month`. `tree` is qualified."""
    schema = briefing.schema
    return any(
        schema.columns[field.table][field.name].startswith(("DATE", "TIME"))
        or words.holds(schema.tables[field.table].time or "", field.name)
        or words.cue("dating", field.name)
        for field in filter(None, map(field_of, tree.find_all(exp.Column)))
    )


def chosen_days(briefing: Briefing, tree: exp.Query) -> list[Note]:
    """A partitioned table needs a range of time, so a model makes one up for a question that has none."""
    if re.search(r"\d{4}", briefing.said) or any(words.cue(kind, briefing.said) for kind in ("relative", "calendar")):
        return []
    tables = briefing.schema.read_by(tree)
    return [("chosen_days", {"table": name}) for name in tables if briefing.warehouse.table(name).partition]


def written_period(briefing: Briefing, tree: exp.Query) -> Period | None:
    """Only where each date in the query is a plain bound of a table's time, and all are in one WHERE."""
    dates = [node for node in tree.find_all(exp.Literal) if day_of(node.name)]
    if not dates or not (select := dates[0].find_ancestor(exp.Select)):
        return None
    bounds = []
    for test in (each for each in conditions_of(select) if isinstance(each, _BOUNDS)):
        subject, *ends = map(_uncast, test.iter_expressions())
        if (field := field_of(subject)) and words.holds(briefing.schema.tables[field.table].time or "", field.name):
            bounds += [end for end in ends if isinstance(end, exp.Literal) and _WHOLE_DAY.fullmatch(end.name)]
    return period_of(select) if len(bounds) == len(dates) else None


@dataclass(frozen=True)
class Days:
    briefing: Briefing
    tree: exp.Query
    period: Period | None
    """The query's."""

    @cached_property
    def data(self) -> Period | None:
        return days_of(self.briefing.warehouse, self.briefing.schema.read_by(self.tree))

    def require_asked(self) -> None:
        """Only a question with one date, and no word that could move it, is sure to be about that date."""
        if not self.period:
            return
        asked, text = self.briefing.asked, tidy(self.briefing.asked.question)
        match [token for token in Vocabulary(self.briefing.dictionary).scan(text, asked.today) if token.kind in TIMES]:
            case [token] if token.kind == "date" and not token.text.isdigit() and token.text != "may":
                rest = f"{text[: token.start]} {text[token.end :]}"
            case _:
                return
        if any(words.cue(kind, rest) for kind in ("shifting", "time", "weekday", "derived")):
            return
        with suppress(Question):
            meant = Timing(Asker(Request(), text, asked.language), asked.today, self.data).dated(token, None)
            if not _is_reading(self.period, meant, token.meanings[0], asked.today):
                raise Refusal(say("problem.days", words=token.text, meant=meant, period=self.period))

    def lacking(self) -> Note | None:
        """Days that the data does not have are no zero."""
        if self.period and self.data and not overlap(self.period, self.data):
            return "no_days", {"period": self.period, "data": self.data}
        return None

    def notes(self, blank: bool) -> list[Note]:
        # With neither a period nor a figure, its days may be beyond the data in a way that is not read here.
        doubtful = self.period or (blank and reads_time(self.briefing, self.tree))
        if not (doubtful and (data := self.data)):
            return []
        covered = self.period and self.period.first in data and self.period.last in data
        return [] if covered else [("covers", {"data": data})]


def _uncast(node: exp.Expr) -> exp.Expr:
    return node.this if isinstance(node, exp.Cast | exp.Date) else node


def _is_reading(period: Period, meant: Period, when: When, today: date) -> bool:
    """The last 3 months may be whole ones, and this month may go on past yesterday."""
    if when.recent:
        slack = DAY * len(around(today, when.recent))
        return abs(period.first - meant.first) <= slack and abs(period.last - meant.last) <= slack
    running = meant.last >= today or (meant.last == today - DAY and len(meant) > 1 and not when.back)
    return period == meant or (running and period.first == meant.first and period.last >= today - DAY)

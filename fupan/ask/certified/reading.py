"""From a question to a lookup. Each rule takes the words that it accounts for, and any that is left is refused."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

from fupan.ask.certified.context import Context
from fupan.ask.certified.figures import Figures
from fupan.ask.certified.lexicon import Lexicon
from fupan.ask.certified.neighbours import reread
from fupan.ask.certified.pairs import join_pairs
from fupan.ask.certified.row import Row, Unanswered
from fupan.ask.certified.scopes import read_scope
from fupan.ask.certified.subjects import RANKS, TESTS, called, read_metrics
from fupan.ask.certified.times import CHANGES, Calendar
from fupan.ask.values import days_of, tables_of
from fupan.ask.vocabulary import Token
from fupan.errors import MOST_CHOICES
from fupan.lookups import CALENDAR, Lookup
from fupan.periods import Grain, Period, around, hull
from fupan.replies import Asked
from fupan.semantic.dictionary import Measure
from fupan.voice import Voice
from fupan.warehouse.door import Warehouse

_IDLE = (
    "and",
    "stop",
    "amount",
    "also",
    "again",
    "overall",
    "all",
    "metric",
    "separately",
    "among",
    "only",
    "whole",
    "equals",
)
"""These say nothing once the other rules have had their turn."""
_IDLE_IN_DEFINITIONS = ("which", "versus", "compare", "change", "from", "to", "by", "count")
_REVIEWED = ("metrics", "period", "days", "baseline", "scope", "excluded")


@dataclass(frozen=True)
class Reading:
    lookup: Lookup
    data: Period | None = None
    """The days that the metrics' tables have rows for."""
    notes: list[str] = field(default_factory=list)
    why: bool = False
    campaign: str | None = None
    defines: bool = False
    computes: bool = True


class Reader:
    def __init__(self, warehouse: Warehouse, asked: Asked, text: str, voice: Voice) -> None:
        self.warehouse, self.dictionary, self.asked = warehouse, warehouse.dictionary, asked
        self.context = Context.of(warehouse, asked.earlier)
        self.lexicon = Lexicon(warehouse, text, asked.today)
        # The metrics tell which tables' values can be meant, and a value may in turn hide a metric's name.
        named = [name for token in self.lexicon.tokens() if token.kind == "metric" for name in token.meanings]
        meant = [*named, *self.context.last.metrics] if named else list(self.dictionary.metrics)
        self.lexicon.learn_values(tables_of(self.dictionary, meant))
        self.lexicon.learn_holidays()
        self.row = Row(text, self.lexicon.tokens(), voice)
        self.metrics: list[str] = []
        self.table: str | None = None

    def read(self) -> Reading:
        row = self.row
        reread(row, self.lexicon)
        self._refuse(row.of("unknown"))
        vague = row.each("(?<![most least]) (lately) (?![number piece step])")
        for token in vague if row.of("metric") and not row.of("date") else ():
            spans = (row.voice.say("ask.last_days", count=count) for count in (7, 30))
            raise row.doubt("which_period", [row.reworded(token, span) for span in spans])
        why, numbered = bool(row.of("why")), bool(row.find("(metric) [and stop]+ define"))
        defines = bool(row.take_all("define"))
        join_pairs(row, self.lexicon)
        self.metrics = read_metrics(row, self.lexicon)
        only_defines = defines and not (numbered or row.of("date", "value", "dimension", "step", "amount", *RANKS))
        follows = self.context.is_followed(row, self.metrics) and not (only_defines and self.metrics)
        earlier = self.context.followed(row) if follows else Lookup()
        self._choose_subject(earlier)
        self._narrow_dimensions()
        if only_defines:
            self._refuse([token for token in row.left if token.kind not in (*_IDLE, *_IDLE_IN_DEFINITIONS)])
            return Reading(earlier.model_copy(update={"metrics": self.metrics}), defines=True, computes=False)

        calendar = Calendar(row, self.asked.today, self.data)
        scope = read_scope(row, self.lexicon, dated=bool(earlier.period))
        times = calendar.read()
        said = Lookup(
            metrics=self.metrics,
            table=self.table,
            period=str(times.period) if times.period else None,
            days=list(map(str, times.days)),
            scope=scope.kept,
            excluded=scope.excluded,
        )
        figures = Figures(row, self.context, calendar, times, scope, self.measures)
        lookup = (
            self._read_why(figures, self.context.merged(earlier, said, row)) if why else figures.read(said, earlier)
        )
        self._refuse([token for token in row.left if token.kind not in _IDLE])
        self._require_answerable(calendar, lookup)
        return Reading(lookup, self.data, scope.notes, why, times.campaign, defines)

    @cached_property
    def measures(self) -> list[Measure]:
        return [self.dictionary.measure(name) for name in self.metrics]

    @cached_property
    def tables(self) -> list[str]:
        return [self.table] if self.table else tables_of(self.dictionary, self.metrics)

    @property
    def data(self) -> Period | None:
        """Python 3.11 has one lock for a cached property, at which every question would wait for this query."""
        if not (days := days_of(self.warehouse, self.tables)):
            return None
        # A month's row covers the whole month, on whichever day it is dated.
        steps = {self.dictionary.tables[table].grain for table in self.tables}
        return hull(
            [days, *(around(day, step) for step in steps if step and step != "hour" for day in (days.first, days.last))]
        )

    def _choose_subject(self, earlier: Lookup) -> None:
        row = self.row
        self.metrics = self.context.subjects(earlier, self.metrics, row)
        if self.metrics:
            return
        names = [name for token in row.of("dimension") for name in token.meanings]
        lists = row.of("which", "list", "count", "amount", "all", "distinct")
        self.table = earlier.table
        if names and lists and not row.of(*RANKS, *TESTS, *CHANGES, "share", "why", "mean", "trend"):
            names += [token.meanings[0][0] for token in row.of("value")]
            tables = tables_of(self.dictionary, list(self.dictionary.metrics))
            reach = {table: self.dictionary.reachable(table) for table in tables}
            having = [table for table in reach if names[0] in reach[table]]
            self.table = max(having, key=lambda table: sum(name in reach[table] for name in names), default=None)
        if not self.table:
            if not row.of("dimension", "value", "date", "why", "campaign", "the_campaign"):
                raise Unanswered("words", row.voice.say("ask.no_subject", names=self._some_metrics()), [row.text])
            names = list(self.dictionary.metrics)[:MOST_CHOICES]
            raise row.doubt("no_metric", [row.extended(called(row, self.dictionary, name)) for name in names])

    def _narrow_dimensions(self) -> None:
        """Of the dimensions that a word could mean, only those count that the metrics have."""
        for token in self.row.of("dimension"):
            had = [
                name for name in token.meanings if all(name in self.dictionary.reachable(each) for each in self.tables)
            ]
            self.row.recast(token, "dimension", *(had or token.meanings))

    def _read_why(self, figures: Figures, lookup: Lookup) -> Lookup:
        """How it moved is the user's impression, which the retrospective will check."""
        row = self.row
        row.drop(*(token for token in row.of("number") if token.meanings[0].percent))
        row.take("(by? which? dimension)")
        row.take_all("why", "more", "by", "fast", "trend", *CHANGES)
        if not lookup.period:
            raise row.doubt("which_period", figures.calendar.recent())
        lookup = Lookup(**{name: getattr(lookup, name) for name in _REVIEWED})
        lookup = figures.compared(lookup, Lookup()) if figures.times.against else lookup
        if lookup.days or lookup.grain or not set(CALENDAR).isdisjoint([*lookup.scope, *lookup.excluded]):
            raise row.lacking("whole_days")
        return lookup

    def _require_answerable(self, calendar: Calendar, lookup: Lookup) -> None:
        row, voice = self.row, self.row.voice
        used = [*lookup.by, *lookup.scope, *lookup.excluded, *filter(None, [lookup.per])]
        for table in self.tables:
            subject = next((voice.metric(each.name) for each in self.measures if table in each.tables), table)
            reachable = self.dictionary.reachable(table)
            lacking = [name for name in used if len(reachable.get(name, ())) != 1]
            if others := [name for name in lacking if name not in CALENDAR and name not in get_args(Grain)]:
                known = voice.listed(map(voice.dimension, reachable), MOST_CHOICES) or "–"
                raise row.lacking("no_dimension", metric=subject, dimension=voice.dimension(others[0]), names=known)
            if not self.dictionary.tables[table].time and (lookup.period or lookup.grain or lacking):
                raise row.lacking("timeless", metric=subject)
        for period in filter(None, (lookup.period, lookup.baseline)):
            calendar.require_rows(Period.parse(period))

    def _refuse(self, tokens: list[Token]) -> None:
        if not tokens:
            return
        voice, words = self.row.voice, list(dict.fromkeys(token.text for token in tokens))
        unknown = tokens[0].kind == "unknown"
        near = self.lexicon.near(words[:3]) if unknown else []
        quoted = voice.listed(voice.say("ask.quoted", words=word) for word in words)
        sentences = [voice.say("ask.not_known" if unknown else "ask.not_placed", words=quoted)]
        if near:
            sentences.append(voice.say("ask.near", names=voice.listed(near)))
        elif not self.row.said("metric"):
            sentences.append(voice.say("ask.metrics", names=self._some_metrics()))
        raise Unanswered("words", voice.phrase("value.between_sentences").join(sentences), words)

    def _some_metrics(self) -> str:
        return self.row.voice.listed(self.row.voice.metrics(self.dictionary.metrics), MOST_CHOICES) or "–"

"""From a question to a lookup. Each rule takes the words that it accounts for, and any that is left is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from fupan.ask.certified.context import Context
from fupan.ask.certified.lexicon import Lexicon
from fupan.ask.certified.numbers import Number
from fupan.ask.certified.row import Row, Unanswered
from fupan.ask.certified.scopes import read_scope
from fupan.ask.certified.shapes import read_rank, read_shape, read_share, read_thresholds, require_one_kind_of_hour
from fupan.ask.certified.subjects import RANKS, TESTS, called, counts_rows, read_metrics, take_units
from fupan.ask.certified.times import CHANGES, Calendar, Times
from fupan.ask.dates import around
from fupan.ask.vocabulary import Token, key
from fupan.errors import MOST_CHOICES, InputError
from fupan.investigation.loading import find_extent
from fupan.lookups import HOUR, TIME, WEEKDAY, Figure, Lookup
from fupan.periods import DAY, Grain, Period
from fupan.replies import Asked
from fupan.semantic.dictionary import Measure
from fupan.voice import Voice
from fupan.warehouse.door import Warehouse

LONGEST_DAILY_TREND = 120
_IDLE = ("and", "stop", "amount", "also", "again", "overall", "all", "metric", "separately", "among", "only", "list")
"""These say nothing once the other rules have had their turn."""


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
        self.lexicon.learn_values(
            self._tables([*named, *self.context.last.metrics] if named else self.dictionary.metrics)
        )
        self.row = Row(text, self.lexicon.tokens(), voice)
        self.metrics: list[str] = []
        self.table: str | None = None

    def read(self) -> Reading:
        row = self.row
        self._refuse(row.of("unknown"))
        self._reread()
        why, defines = bool(row.of("why")), bool(row.take_all("define"))
        self.metrics = read_metrics(row, self.lexicon)
        if defines and self.metrics and not row.of("date", "value", "dimension", "step", "amount", "count", *RANKS):
            self._refuse(
                [
                    token
                    for token in row.left
                    if token.kind not in (*_IDLE, "which", "versus", "compare", "change", "from", "to")
                ]
            )
            return Reading(Lookup(metrics=self.metrics), defines=True, computes=False)
        follows = self.context.is_followed(row, self.metrics)
        earlier = self.context.followed(row) if follows else Lookup()
        self._choose_subject(earlier)
        if defines and not row.of("metric", "date", "value", "dimension", "step"):
            self._refuse([token for token in row.left if token.kind not in (*_IDLE, "which")])
            return Reading(Lookup(metrics=self.metrics), defines=True, computes=False)

        calendar = Calendar(row, self.asked.today, self.data)
        scope = read_scope(row, self.lexicon)
        times = calendar.read()
        said = Lookup(metrics=self.metrics, table=self.table, scope=scope.kept, excluded=scope.excluded)
        said = said.model_copy(
            update={"period": times.period and str(times.period), "days": list(map(str, times.days))}
        )
        if why:
            lookup = self._read_why(calendar, times, self.context.merged(earlier, said, row))
        else:
            lookup = self._read_figures(calendar, times, said, earlier, scope.mentions, scope.contrasted)
        self._refuse([token for token in row.left if token.kind not in _IDLE])
        self._require_answerable(calendar, lookup)
        return Reading(lookup, self.data, scope.notes, why, times.campaign, defines)

    @cached_property
    def measures(self) -> list[Measure]:
        return [self.dictionary.measure(name) for name in self.metrics]

    @cached_property
    def tables(self) -> list[str]:
        return [self.table] if self.table else self._tables(self.metrics)

    @cached_property
    def data(self) -> Period | None:
        extents = [find_extent(self.warehouse, table) for table in self.tables if self.dictionary.tables[table].time]
        days = [end.date() for extent in extents for end in (extent.first, extent.last) if end]
        return Period(min(days), max(days)) if days else None

    def _tables(self, metrics: Iterable[str]) -> list[str]:
        """Derived metrics are expanded only if there are few, since the others name every table between them."""
        names, found = list(metrics), list[str]()
        for name in (name for name in names if name in self.dictionary.metrics):
            if len(names) > MOST_CHOICES:
                found += filter(self.dictionary.tables.__contains__, [self.dictionary.metrics[name].table or ""])
                continue
            with suppress(InputError):
                found += self.dictionary.measure(name).tables
        return list(dict.fromkeys(found))

    def _reread(self) -> None:
        """Words that mean one thing alone, and another beside their neighbours."""
        row, today = self.row, self.asked.today
        for groups in row.find("([above at_least below at_most exactly]) (date) (.?)|() (date) ([or_more or_less])"):
            word, (token,), after = groups[:3] if groups[1] else groups[3:]
            over = word and key(word[0].text) == "over" and not (after and after[0].kind in ("metric", "unit"))
            if token.text.isdigit() and not (over and today.year - 20 <= int(token.text) <= today.year):
                row.recast(token, "number", Number(float(token.text)))
        for (word,) in row.find("(above) (?!number)"):
            row.recast(word[0], "filler") if key(word[0].text) == "over" else None
        for token in row.of("part") if row.of(*RANKS) else ():
            # 最高的前三天 are three days, and not the first three.
            if token.text.startswith("前") and any(word.start < token.start for word in row.of(*RANKS)):
                unit, size = ("day", 1) if token.text[-1] in "天日" else ("week", 7)
                count = replace(token, kind="number", meanings=(Number(token.meanings[0].days // size),))
                row.swap(token, count, replace(token, kind="step", meanings=(unit,)))
        for (token,) in row.find("(that) (?![dimension step])"):
            row.recast(token[0], "filler" if token[0].text.isascii() or token[0].start else "again")
        for (token,) in row.find("(?<=[metric dimension value]) (that)"):
            row.recast(token[0], "filler") if token[0].text.isascii() and key(row.text[token[0].end :]).startswith(
                ("had", "ha", "w")
            ) else None
        for token in row.of("mean") if key(row.text).startswith(("what does", "what do ")) else ():
            row.recast(token, "define") if token.text == "mean" and row.left[-1 - row.said("stop")] == token else None
        for token in row.of("with"):
            row.recast(token, "and" if row.of("compare") else "filler")
        for (word,), (token,) in row.find("([by per which top bottom number]) (metric)"):
            names = self.lexicon.meanings(token.text, "dimension")
            ranked = row.of(*RANKS) and word.kind == "by" and row.of("dimension", "step")
            if names and len(row.of("metric")) > 1 and not ranked:
                row.recast(token, "dimension", *names)
        for (token,) in row.find("(what) (?=number? [dimension step])"):
            row.recast(token[0], "which")
        for token in row.of("what"):
            row.recast(token, "filler")
        for token in row.of("when"):
            row.swap(token, replace(token, kind="which"), replace(token, kind="step", meanings=("day",)))
        for token in row.of("busiest", "quietest"):
            counts = [
                name
                for name in self.dictionary.metrics
                if re.fullmatch(r"count\(\*\)", self.dictionary.metrics[name].sql.lower())
            ]
            counts = [name for name in counts if counts_rows(self.dictionary.measure(name))]
            subject = [replace(token, kind="metric", meanings=tuple(counts))] if counts and not row.of("metric") else []
            row.swap(token, replace(token, kind="most" if token.kind == "busiest" else "least"), *subject)

    def _choose_subject(self, earlier: Lookup) -> None:
        row = self.row
        self.metrics = self.context.subjects(earlier, self.metrics, row)
        if self.metrics:
            return
        names = [name for token in row.of("dimension") for name in token.meanings]
        lists = names and not row.of(*RANKS, *TESTS, *CHANGES, "share", "why", "mean", "trend", "define")
        if (lists and row.of("which", "list", "count", "amount", "all", "distinct")) or earlier.table:
            names += [token.meanings[0][0] for token in row.of("value")]
            having = [
                table
                for table in self._tables(self.dictionary.metrics)
                if any(name in self.dictionary.reachable(table) for name in names[:1])
            ]
            self.table = earlier.table or max(
                having, key=lambda table: sum(name in self.dictionary.reachable(table) for name in names), default=None
            )
        if not self.table:
            if not row.of("dimension", "value", "date", "why", "campaign", "the_campaign"):
                raise Unanswered("words", row.voice.say("ask.no_subject", names=self._some_metrics()), [row.text])
            names = list(self.dictionary.metrics)[:MOST_CHOICES]
            raise row.doubt("no_metric", [row.extended(called(row, self.dictionary, name)) for name in names])

    def _read_figures(
        self,
        calendar: Calendar,
        times: Times,
        said: Lookup,
        earlier: Lookup,
        mentions: list[Token],
        contrasted: list[str],
    ) -> Lookup:
        row, measures = self.row, self.measures
        take_units(row, [each for each in measures if each.definition.unit]) if not row.of(*TESTS) else None
        shape = read_shape(row, measures)
        trend = bool(row.take_all("trend"))
        grain = shape.grain or times.grain
        if grain and times.grain and grain != times.grain:
            raise row.unread("grains", [each.token for each in shape.keys])
        by = list(dict.fromkeys([*contrasted, *shape.by]))
        series = trend or any(each.grain and each.introduced for each in shape.keys)
        moves = row.of(*CHANGES)
        # "How did it change by month" is answered by the months themselves.
        compares = bool(times.against) or any(not series or token.kind == "growth" for token in moves)
        compares = compares or bool(moves and row.of(*RANKS, *TESTS))
        share_of = read_share(row, shape, mentions, contrasted)
        shares = row.said("share")
        figure: Figure = "share" if shares else "change" if compares and (moves or row.said("fast")) else "value"
        thresholds = read_thresholds(row, measures, figure)
        take_units(row, measures)
        rank = read_rank(
            row, measures, shape, figure if figure != "share" or not shape.by or share_of != shape.by else "value"
        )
        asks = shape.asks_which or bool(contrasted) or shape.counted or any(not each.introduced for each in shape.keys)
        row.drop(*(each.token for each in shape.keys), *moves, *row.of("fast") * bool(rank))
        row.take_all("which") if shape.keys or contrasted or times.grain or rank else None
        if by or grain or len(measures) > 1:
            row.take_all("compare", "breakdown", *["versus"] * bool(len(measures) > 1 or contrasted))
        row.take_all("more") if contrasted or times.against or times.grain or (
            len(measures) > 1 and not shape.keys
        ) else None

        update = {"by": by, "grain": grain, "per": shape.per, "rank": rank, "thresholds": thresholds}
        update |= {"counted": shape.counted, "within": shape.within if rank or shape.counted else []}
        lookup = self.context.merged(earlier, said.model_copy(update=update), row)
        if not measures:
            lookup = lookup.model_copy(update={"within": shape.within or earlier.within})
        period = Period.parse(lookup.period) if lookup.period else None
        days = len(period or self.data or ())
        require_one_kind_of_hour(row, shape, days)
        if trend and not lookup.grain:
            step: Grain = "hour" if days == 1 else "day" if days <= LONGEST_DAILY_TREND else "month"
            own = [self.dictionary.tables[table].grain for table in self.tables]
            lookup = lookup.model_copy(
                update={"grain": next((each for each in own if each not in (None, "hour", "day")), step)}
            )
        if period and times.recent and times.recent == lookup.grain:
            # Three months by month are three whole months.
            period = Period(around(period.first, times.recent).first, around(period.last + DAY, times.recent, -1).last)
            lookup = lookup.model_copy(update={"period": str(period)})
        if compares or (earlier.baseline and (lookup.period != earlier.period)):
            lookup = self._compared(calendar, times, lookup, earlier, compares)
        if shares:
            share_of = share_of or lookup.by or list(lookup.scope) or ([TIME] if lookup.grain else [])
            lookup = lookup.model_copy(update={"share_of": share_of})
        self._require_sense(lookup, asks or bool(earlier.keys))
        return lookup

    def _compared(self, calendar: Calendar, times: Times, lookup: Lookup, earlier: Lookup, stated: bool) -> Lookup:
        period = Period.parse(lookup.period) if lookup.period else None
        if not stated and earlier.period and earlier.baseline:
            then, before = Period.parse(earlier.period), Period.parse(earlier.baseline)
            if abs((then.first - before.first).days - 365) <= 1 and len(then) < 365:
                times = replace(times, against=[Token("last_year", 0, 0, "")])
        period, baseline, grain = calendar.settle(times, period, lookup.grain)
        return lookup.model_copy(update={"period": str(period), "baseline": str(baseline), "grain": grain})

    def _read_why(self, calendar: Calendar, times: Times, lookup: Lookup) -> Lookup:
        """How it moved is the user's impression, which the retrospective will check."""
        row = self.row
        row.drop(*(token for token in row.of("number") if token.meanings[0].percent))
        row.take("(by? which? dimension)")
        row.take_all("why", "more", "by", "fast", "trend", *CHANGES)
        if not lookup.period:
            raise row.doubt("which_period", calendar.recent())
        if times.against:
            lookup = self._compared(calendar, times, lookup.model_copy(update={"grain": None}), Lookup(), True)
        if lookup.days or not {WEEKDAY, HOUR}.isdisjoint([*lookup.scope, *lookup.excluded]):
            raise row.lacking("whole_days")
        return Lookup(
            **{name: getattr(lookup, name) for name in ("metrics", "period", "baseline", "scope", "excluded")}
        )

    def _require_sense(self, lookup: Lookup, asks: bool) -> None:
        row = self.row
        said = [
            token
            for token in row.tokens
            if token.kind in (*RANKS, *TESTS, "or_more", "or_less", "number", "ascending", "descending")
        ]
        # "Orders over 500" and "the highest fare" are about single rows, of which a metric knows nothing.
        if said and ((lookup.rank and not lookup.keys) or (lookup.thresholds and not (lookup.keys and asks))):
            raise row.unread("rows", said)
        if row.said("share") and (
            not lookup.share_of or lookup.baseline or lookup.per or any(each.shape != "sum" for each in self.measures)
        ):
            raise row.unread("share", [token for token in row.tokens if token.kind == "share"])
        if lookup.days and lookup.baseline:
            raise row.unread("periods", [token for token in row.tokens if token.kind == "date"] or row.tokens)
        if not lookup.metrics and (not lookup.keys or lookup.baseline or lookup.per):
            raise row.unread("no_subject", row.tokens, names=self._some_metrics())

    def _require_answerable(self, calendar: Calendar, lookup: Lookup) -> None:
        row, voice = self.row, self.row.voice
        used = [*lookup.by, *lookup.scope, *lookup.excluded, *([lookup.per] if lookup.per else [])]
        for table in self.tables:
            subject = next((voice.metric(each.name) for each in self.measures if table in each.tables), table)
            reachable, timed = self.dictionary.reachable(table), self.dictionary.tables[table].time
            of_time = {WEEKDAY, HOUR, "hour", "day", "week", "month", "quarter", "year"}
            if not timed and (
                lookup.period or lookup.grain or any(name in of_time and name not in reachable for name in used)
            ):
                raise row.lacking("timeless", metric=subject)
            if lacking := [name for name in used if name not in of_time and len(reachable.get(name, ())) != 1]:
                known = voice.listed(map(voice.dimension, reachable), MOST_CHOICES) or "–"
                raise row.lacking("no_dimension", metric=subject, dimension=voice.dimension(lacking[0]), names=known)
        for period in filter(None, (lookup.period, lookup.baseline)):
            calendar.require_rows(Period.parse(period))

    def _refuse(self, tokens: list[Token]) -> None:
        if not tokens:
            return
        voice, words = self.row.voice, list(dict.fromkeys(token.text for token in tokens))
        unknown = tokens[0].kind == "unknown"
        near = [name for word in words[:3] for name in self.lexicon.near(word)] if unknown else []
        quoted = voice.listed(voice.say("ask.quoted", words=word) for word in words)
        sentences = [voice.say("ask.not_known" if unknown else "ask.not_placed", words=quoted)]
        if near:
            sentences.append(voice.say("ask.near", names=voice.listed(dict.fromkeys(near))))
        elif not self.row.said("metric"):
            sentences.append(voice.say("ask.metrics", names=self._some_metrics()))
        raise Unanswered("words", voice.phrase("value.between_sentences").join(sentences), words)

    def _some_metrics(self) -> str:
        return self.row.voice.listed(self.row.voice.metrics(self.dictionary.metrics), MOST_CHOICES) or "–"

"""The rules in their order, for a question that asks for figures."""

from dataclasses import dataclass, replace

from fupan.ask.certified.baselines import settle
from fupan.ask.certified.context import Context
from fupan.ask.certified.ranks import read_rank, read_thresholds
from fupan.ask.certified.row import Row
from fupan.ask.certified.scopes import Scope
from fupan.ask.certified.shapes import Shape, read_shape, read_share, require_one_kind_of_hour
from fupan.ask.certified.subjects import RANKS, TESTS, take_units
from fupan.ask.certified.times import CHANGES, Calendar, Times
from fupan.ask.dates import shifted
from fupan.ask.vocabulary import Token
from fupan.lookups import TIME, Figure, Lookup
from fupan.periods import DAY, Grain, Period, around
from fupan.semantic.dictionary import Measure

LONGEST_DAILY_TREND = 120
_CHOOSING = (*RANKS, *TESTS, "or_more", "or_less", "number", "ascending", "descending")


@dataclass(frozen=True)
class Figures:
    row: Row
    context: Context
    calendar: Calendar
    times: Times
    scope: Scope
    measures: list[Measure]

    def read(self, said: Lookup, earlier: Lookup) -> Lookup:
        row, times = self.row, self.times
        if not row.of(*TESTS):
            take_units(row, self.measures)
        shape = read_shape(row, self.measures)
        if shape.grain and times.grain and shape.grain != times.grain:
            raise row.unread("grains", [each.token for each in shape.keys])
        trend, moves = bool(row.take_all("trend")), row.of(*CHANGES)
        # "How did it change by month" is answered by the months themselves.
        series = (trend or any(each.grain and each.introduced for each in shape.keys)) and not row.of(*RANKS, *TESTS)
        compares = bool(times.against) or any(not series or token.kind == "growth" for token in moves)
        share_of = read_share(row, shape, self.scope.mentions, self.scope.contrasted)
        figure: Figure = "share" if row.said("share") else "change" if compares and moves else "value"
        thresholds = read_thresholds(row, self.measures, figure)
        take_units(row, self.measures)
        rank = read_rank(row, self.measures, shape, figure, bool(earlier.splits))
        update = {
            "by": list(dict.fromkeys([*self.scope.contrasted, *shape.by])),
            "grain": shape.grain or times.grain,
            "per": shape.per,
            "rank": rank,
            "thresholds": thresholds,
            "counted": shape.counted,
            "within": shape.within if rank or shape.counted else [],
        }
        lookup = self._stepped(self.context.merged(earlier, said.model_copy(update=update), row), shape, trend)
        if compares or (earlier.baseline and (lookup.period, lookup.grain) != (earlier.period, earlier.grain)):
            lookup = self.compared(lookup, Lookup() if compares else earlier)
        if row.said("share"):
            share_of = share_of or lookup.by or list(lookup.scope) or ([TIME] if lookup.grain else [])
            lookup = lookup.model_copy(update={"share_of": share_of})
        self._take_the_rest(lookup, shape)
        self._require_sense(lookup, shape, earlier)
        return lookup

    def compared(self, lookup: Lookup, earlier: Lookup) -> Lookup:
        """A follow-up about other days keeps the kind of baseline: a year before, or else just before."""
        times, period = self.times, Period.parse(lookup.period) if lookup.period else None
        if earlier.period and earlier.baseline:
            then, before = Period.parse(earlier.period), Period.parse(earlier.baseline)
            if shifted(before.first, "year", 1) == then.first:
                times = replace(times, against=[Token("last_year", 0, 0, "")])
        period, baseline, grain = settle(self.calendar, times.against, period, lookup.grain)
        return lookup.model_copy(update={"period": str(period), "baseline": str(baseline), "grain": grain})

    def _stepped(self, lookup: Lookup, shape: Shape, trend: bool) -> Lookup:
        """A trend gets a grain that suits its period, and three months by month are three whole months."""
        period, recent = Period.parse(lookup.period) if lookup.period else None, self.times.recent
        days = len(period or self.calendar.data or ())
        require_one_kind_of_hour(self.row, shape, days)
        if trend and not lookup.grain:
            tables = self.row.voice.settings.tables
            kept = {tables[name].grain for measure in self.measures for name in measure.tables} - {None, "hour", "day"}
            step: Grain = "hour" if days == 1 else "day" if days <= LONGEST_DAILY_TREND else "month"
            lookup = lookup.model_copy(update={"grain": next(iter(kept), step)})
        if period and recent and recent in (lookup.grain, lookup.per):
            period = Period(around(period.first, recent).first, around(period.last + DAY, recent, -1).last)
            lookup = lookup.model_copy(update={"period": str(period)})
        return lookup

    def _take_the_rest(self, lookup: Lookup, shape: Shape) -> None:
        """Words that only announce what the rows show anyway."""
        row, several = self.row, len(self.measures) > 1
        contrasts = bool(self.scope.contrasted or self.times.grain or (several and not shape.keys))
        row.drop(*(each.token for each in shape.keys), *row.of(*CHANGES))
        announced = {
            "which": shape.keys or contrasts or lookup.rank or lookup.baseline,
            "fast": lookup.baseline,
            "more": contrasts or (lookup.baseline and not shape.asks_which),
            "compare": lookup.splits or several,
            "breakdown": lookup.splits,
            "list": lookup.splits,
            "versus": contrasts or several,
        }
        row.take_all(*(kind for kind, shown in announced.items() if shown))

    def _require_sense(self, lookup: Lookup, shape: Shape, earlier: Lookup) -> None:
        row = self.row
        asks = (
            shape.counted or self.scope.contrasted or earlier.splits or not all(each.introduced for each in shape.keys)
        )
        # "Orders over 500" and "the highest fare" are about single rows, of which a metric knows nothing.
        unfounded = (lookup.rank and not lookup.splits) or (lookup.thresholds and not (lookup.splits and asks))
        if unfounded and (words := [token for token in row.tokens if token.kind in _CHOOSING]):
            raise row.unread("rows", words)
        adds = all(each.shape == "sum" for each in self.measures) and not (lookup.baseline or lookup.per)
        if (lookup.share_of and not adds) or (row.said("share") and not lookup.share_of):
            raise row.unread("share", [token for token in row.tokens if token.kind == "share"] or row.tokens)
        if lookup.days and lookup.baseline:
            raise row.unread("periods", [token for token in row.tokens if token.kind == "date"] or row.tokens)
        if not lookup.metrics and (not lookup.splits or lookup.baseline or lookup.per):
            raise row.unread("unknown", row.tokens)
        # "Which cities grew" would list those that fell too.
        moved = [token for token in row.tokens if token.kind in ("rise", "fall")]
        if shape.asks_which and moved and not (lookup.rank or lookup.thresholds):
            raise row.unread("unknown", moved)

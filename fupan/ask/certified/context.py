"""What a follow-up takes over from the conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from fupan.ask.certified.row import Row, Unanswered
from fupan.ask.certified.subjects import RANKS
from fupan.lookups import CALENDAR, TIME, Lookup
from fupan.periods import around
from fupan.replies import Reply, Turn
from fupan.semantic.compiler import Selection
from fupan.semantic.parts import row_count
from fupan.semantic.terms import dimension
from fupan.warehouse.door import Warehouse
from fupan.warehouse.partitions import recent

MOST_PAIRS = 200_000


@dataclass(frozen=True)
class Context:
    warehouse: Warehouse
    reply: Reply | None

    @classmethod
    def of(cls, warehouse: Warehouse, earlier: Sequence[Turn]) -> Self:
        """A refusal changes no topic, but an answer from another route does."""
        reply = next((turn.reply for turn in reversed(earlier) if turn.reply.tier != "rejected"), None)
        lookup, dictionary = reply.lookup if reply else None, warehouse.dictionary
        known = lookup and set(lookup.metrics) <= set(dictionary.metrics) and lookup.table in (None, *dictionary.tables)
        return cls(warehouse, reply if known else None)

    @property
    def last(self) -> Lookup:
        return (self.reply and self.reply.lookup) or Lookup()

    def is_followed(self, row: Row, metrics: list[str]) -> bool:
        """A question that names its metric is a new one, unless it is worded as a follow-up."""
        opens = bool(row.left) and row.left[0].kind == "and"
        whole = (
            row.said("amount", "count", "which")
            and row.text.rstrip("?。 ").endswith("呢")
            and len(row.of("again")) == 1
        )
        marked = opens or (row.said("again", "also") and not whole) or bool(row.find("(that) [dimension step]"))
        lists = (
            row.of("dimension")
            and row.of("which", "list", "count", "amount")
            and not row.of(*RANKS, "number", "rise", "fall")
        )
        ranks = row.of(*RANKS) and not row.of("dimension", "step", "value", "date", "which") and bool(self.last.splits)
        return bool(self.reply and (marked or ranks or not (metrics or lists)))

    def followed(self, row: Row) -> Lookup:
        """ "Why?" and "that day" are about the row that the last answer singled out."""
        last, rows = self.last, self.reply.rows if self.reply else []
        single = len(rows) == 1 and last.splits and not last.counted
        if not (single and (row.take("(that [dimension step])") or row.of("why"))):
            if last.period and row.find("(that) step"):
                row.take("(that step)")
            for _, (token,) in row.find("(that) (dimension)"):
                row.take("(that dimension)") if set(token.meanings) & set(last.scope) else None
            return last
        row.take_all("that")
        update: dict[str, Any] = {"scope": last.scope | {name: [rows[0][name]] for name in last.by}}
        if last.grain:
            day = datetime.fromisoformat(str(rows[0][TIME])).date()
            update |= {
                "period": str(around(day, "day" if last.grain == "hour" else last.grain)),
                "days": [],
                "baseline": None,
            }
        return last.model_copy(
            update=update | {"by": [], "grain": None, "rank": None, "thresholds": [], "within": [], "share_of": []}
        )

    def subjects(self, earlier: Lookup, named: list[str], row: Row) -> list[str]:
        ranks = row.of(*RANKS) and set(named) <= set(earlier.metrics)
        return (
            list(dict.fromkeys([*earlier.metrics, *named])) if row.said("also") or ranks else named or earlier.metrics
        )

    def merged(self, earlier: Lookup, said: Lookup, row: Row) -> Lookup:
        """What is said anew takes the place of its like, and "also" adds to it."""
        if not (earlier.metrics or earlier.table):
            return said
        adds = row.said("also")
        if all(token.kind in ("filler", "stop", "and", "again") for token in row.tokens):
            raise Unanswered("words", row.voice.say("ask.unknown", words=row.text), [row.text])
        replaced = [
            name
            for name in earlier.scope
            if name in said.by or any(self._nest(said, name, other) for other in said.scope)
        ]
        scope = {name: values for name, values in earlier.scope.items() if name not in replaced}
        scope |= {
            name: list(dict.fromkeys([*earlier.scope.get(name, []) * adds, *values]))
            for name, values in said.scope.items()
        }
        excluded = {name: values for name, values in earlier.excluded.items() if name not in said.scope}
        excluded |= {
            name: list(dict.fromkeys([*excluded.get(name, []), *values])) for name, values in said.excluded.items()
        }
        scope = {
            name: values
            for name, values in scope.items()
            if name in said.scope or set(values) - set(said.excluded.get(name, ()))
        }
        total = row.said("overall") and not said.splits
        by = list(dict.fromkeys([*earlier.by * adds, *said.by])) or [
            name for name in earlier.by if len(scope.get(name, ())) != 1 and not total
        ]
        grain = said.grain or (
            None
            if total or ((said.by and not adds) and (earlier.rank or earlier.thresholds) and TIME not in earlier.within)
            else earlier.grain
        )
        # A ranking of cities does not become one of months.
        if said.grain and not said.by and (said.rank or said.thresholds):
            by = by if adds else []
        same = (by, grain) == (earlier.by, earlier.grain) or (len(by) == len(earlier.by) and grain == earlier.grain)
        rank = earlier.rank if same and not total else None
        if rank and said.metrics and rank.metric not in said.metrics:
            rank = rank.model_copy(update={"metric": said.metrics[0]})
        if said.rank and rank and not said.splits:
            ordered = row.said("most", "least", "best", "worst", "bottom", "ascending", "descending")
            kept: dict[str, Any] = {"figure": rank.figure} if said.rank.figure == "value" else {}
            kept |= {} if row.said("metric") else {"metric": rank.metric}
            kept |= {} if ordered or rank.count is not None or not row.said("top") else {"descending": rank.descending}
            rank = said.rank.model_copy(
                update=kept
                | (
                    {}
                    if row.said("number", "place") or said.rank.count is None or rank.last_only
                    else {"count": rank.count or 1}
                )
            )
        else:
            rank = said.rank or rank
        thresholds = said.thresholds or [each for each in earlier.thresholds if same and each.metric in said.metrics]
        keys = [*([TIME] if grain else []), *by]
        share_of = [name for name in earlier.share_of if name in keys or name in scope]
        share_of = (
            (share_of or said.by or list(said.scope)) if earlier.share_of and said.metrics == earlier.metrics else []
        )
        return Lookup(
            metrics=said.metrics,
            table=said.table,
            by=by,
            grain=grain,
            period=said.period or earlier.period,
            days=said.days if said.period else earlier.days,
            scope=scope,
            excluded=excluded,
            baseline=earlier.baseline,
            per=said.per or (earlier.per if earlier.per not in (grain, *by) else None),
            share_of=share_of,
            thresholds=thresholds,
            rank=rank,
            counted=said.counted or (earlier.counted and same and not row.said("which", "list")),
            within=said.within or [name for name in earlier.within if name in keys and len(keys) > 1],
        )

    def _nest(self, said: Lookup, one: str, other: str) -> bool:
        """Whether each value of one lies in a single value of the other, as a city does in its region."""
        dictionary = self.warehouse.dictionary
        table = said.table or dictionary.measure(said.metrics[0]).tables[0]
        if (
            one == other
            or {one, other} & set(CALENDAR)
            or any(name not in dictionary.reachable(table) for name in (one, other))
        ):
            return False
        keys = {"_one": dimension(one), "_other": dimension(other)}
        pairs = self.warehouse.fetch(Selection([row_count(table)], None, keys, [recent]), MOST_PAIRS).rows
        return any(len({pair[name] for pair in pairs}) == len(pairs) for name in keys)

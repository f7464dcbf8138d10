"""The vocabulary of one question: a workspace's names, the values that it mentions, numbers and hours."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from itertools import chain
from typing import Any

from fupan.ask.certified.names import lone_words, loose_dimensions, loose_metrics, partial_names, signature
from fupan.ask.certified.numbers import read_hours, read_number, read_place
from fupan.ask.days import holiday_names, read_numeric_date
from fupan.ask.remembering import once_per_dictionary
from fupan.ask.values import known_values, occurring
from fupan.ask.vocabulary import Token, Vocabulary, key, listed_words
from fupan.errors import InputError
from fupan.lookups import HOUR, WEEKDAY
from fupan.semantic.dictionary import Dictionary
from fupan.settings.fields import Value
from fupan.warehouse.door import Warehouse

STEPS = ("hour", "day", "week", "month", "quarter", "year")
MOST_NEAR, MOST_COMPARED = 4, 5000


@dataclass(frozen=True)
class Several:
    """What one word stands for, such as the two days of "weekend"."""

    values: tuple[int, ...]


class Lexicon(Vocabulary):
    def __init__(self, warehouse: Warehouse, text: str, today: date) -> None:
        super().__init__(dictionary := warehouse.dictionary, "question_words")
        self.warehouse, self.text, self.today = warehouse, text, today
        self.rows: dict[tuple[str, Value], int] = {}
        """For each value that may be mentioned."""
        self._loose: set[str] = set()
        self._tokens: list[Token] | None = None
        self._values: dict[str, list[Value]] = {}
        attributes = [name for table in dictionary.tables.values() for name in table.attributes]
        labels = dictionary.workspace.settings.labels
        self.add_dimensions([name for name in attributes if "dimension" not in self.known.get(key(name), {})], labels)
        called = self.of_kind("dimension")
        self._dimensions = loose_dimensions(called, text)
        for kind, found in (("metric", loose_metrics(dictionary, text)), ("dimension", self._dimensions)):
            for phrase, names in found.items():
                self._add_loosely(kind, phrase, names)
        for group, words in listed_words("metric_words").items():
            for word in (word for word in words if word in key(text)):
                self._add_loosely("metric", word, self.kin(group))
        for word in (word for words in listed_words("row_verbs").values() for word in words):
            self._add_loosely("making", word, [word])
        for name, words in listed_words("calendar_words").items():
            days = (name,) if name in (WEEKDAY, HOUR) else ((WEEKDAY, Several(tuple(map(int, name)))),)
            for word in words:
                self._add_loosely("dimension" if name in (WEEKDAY, HOUR) else "value", word, days)
        for phrase, names in partial_names(called, text).items():
            self._add_loosely("partial", phrase, names)
        for name, words in listed_words("unit_words").items():
            for word in words:
                self._add_loosely("unit", word, [name])
        for unit in {metric.unit for metric in dictionary.metrics.values() if metric.unit}:
            self._add_loosely("unit", key(unit), [unit])

    def meanings(self, phrase: str, kind: str) -> list[Any]:
        """Also where another kind has won the phrase."""
        found = self.known.get(key(phrase), {}).get(kind, [])
        return found or (list(dict.fromkeys(self._dimensions.get(key(phrase), []))) if kind == "dimension" else [])

    def kin(self, group: str) -> list[str]:
        """The metrics that one of the wording's groups of words calls. "Sales" is too vague to tie a metric to one."""
        return _kin(self.warehouse.dictionary, group)

    def is_loose(self, token: Token) -> bool:
        return not any(key(token.text) in map(key, self.warehouse.dictionary.words(name)) for name in token.meanings)

    def tokens(self) -> list[Token]:
        """The text is scanned again only once something has been learnt."""
        if self._tokens is None:
            self._tokens = [part for token in self.scan(self.text, self.today) for part in _parts(token)]
        return self._tokens

    def add(self, kind: str, meaning: Any, words: Iterable[str]) -> None:
        super().add(kind, meaning, words)
        self._tokens = None

    def learn_values(self, tables: Iterable[str]) -> None:
        """A dimension with too many values to keep, or an attribute, is only scanned for a word that needs it."""
        dictionary, unkept = self.warehouse.dictionary, list[tuple[str, str]]()
        named = {name for token in self.tokens() if token.kind == "dimension" for name in token.meanings}
        for table in tables:
            reachable = dictionary.reachable(table)
            listed = [*reachable, *dictionary.tables[table].dimensions, *sorted(named)]
            for name in (name for name in dict.fromkeys(listed) if len(reachable.get(name, ())) == 1):
                # A broken dimension is reported by the check of the metrics that have it.
                with suppress(InputError):
                    if known := self.warehouse.once(known_values, table, name):
                        self._values[name] = known.values
                        self._learn(name, known.mentioned(self._with_other_names))
                    else:
                        unkept.append((table, name))
            unkept += [(table, name) for name in dictionary.tables[table].attributes if name not in named]
        if any(token.kind in ("unknown", "partial") or (named and token.kind == "number") for token in self.tokens()):
            for table, name in unkept:
                with suppress(InputError):
                    self._learn(name, occurring(self.warehouse, table, name, self.text).items())

    @cached_property
    def _other_names(self) -> list[Sequence[str]]:
        """The groups of names for one value, such as UK and United Kingdom, of which the text has one."""
        groups = listed_words("value_words").values()
        return [group for group in groups if any(word in key(self.text) for word in group)]

    @cached_property
    def _with_other_names(self) -> str:
        return " ".join([self.text, self.text.lower().replace(" and ", " & "), *chain(*self._other_names)])

    def learn_holidays(self) -> None:
        """The calendar is slow to make, so it is made only for a word that needs it. 五一 looks like a number."""
        if any(token.kind == "unknown" or token.text in ("五一", "十一") for token in self.tokens()):
            for name, when in holiday_names(self.warehouse.workspace, self.text, self.today).items():
                self._add_loosely("date", name, [when])

    def values_of(self, dimension: str) -> list[Value]:
        return self._values.get(dimension, [])

    def near(self, words: Iterable[str]) -> list[str]:
        """Names and values that the words may be slips for, or parts of."""
        dictionary, found = self.warehouse.dictionary, list[str]()
        known = {key(str(value)): str(value) for values in self._values.values() for value in values[:MOST_COMPARED]}
        known |= {phrase: phrase for phrase in self.of_kind("dimension")}
        known |= {key(each): each for name in dictionary.metrics for each in dictionary.words(name)}
        for word in map(key, words):
            holding = [each for each in reversed(known) if len(word) > 1 + word.isascii() and word in each]
            near = dict.fromkeys([*get_close_matches(word, known, cutoff=0.7), *holding])
            found += [known[each] for each in near if each != word][:MOST_NEAR]
        return list(dict.fromkeys(found))

    def _learn(self, dimension: str, found: Iterable[tuple[Value, int]]) -> None:
        counts = {value: rows for value, rows in found if value is not None}
        plurals = lone_words(self.text) if counts else {}
        for value, rows in counts.items():
            self.rows[dimension, value] = max(rows, self.rows.get((dimension, value), 0))
            if (phrase := key(str(value))) in self._loose:
                self._loose.remove(phrase)
                del self.known[phrase]
        self.add_values(dimension, counts)
        for value in counts:
            if len(phrase := key(str(value))) > 2 and (other := plurals.get(signature(phrase))):
                self._add_loosely("value", other, [(dimension, value)])
            for word in (word for group in self._other_names if phrase in group for word in group):
                if word == "us":  # It is a value only where it is written as one.
                    self.add("value", (dimension, value), [word])
                self._add_loosely("value", word, [(dimension, value)])

    def _add_loosely(self, kind: str, phrase: str, meanings: Iterable[object]) -> None:
        """Only where the phrase means nothing yet."""
        if not self.known.get(phrase):
            for meaning in meanings:
                self.add(kind, meaning, [phrase])
                self._loose.add(phrase)

    def _next(self, text: str, folded: str, at: int, today: date, last: Token | None) -> Token:
        token = super()._next(text, folded, at, today, last)
        if ranked := re.compile(r"(top|bottom)-?(?=\d)").match(folded, at):
            return (
                token
                if token.kind not in ("unknown", ranked[1])
                else Token(ranked[1], at, ranked.end(), text[at : ranked.end()])
            )
        # A word that is also a value, such as the status "received", is that value rather than nothing.
        values = self.meanings(token.text, "value") if at and len(token.text) > 3 else []
        if values and (token.kind == "filler" or any(value == token.text != key(token.text) for _, value in values)):
            return token if token.kind in ("metric", "date") else replace(token, kind="value", meanings=tuple(values))
        if token.kind == "unknown" and not token.text.isdigit() and (lone := self.meanings(token.text, "value")):
            token = replace(token, kind="value", meanings=tuple(lone))
        if (days := read_numeric_date(folded, at, today)) and days[0] > token.end:
            return Token("date", at, days[0], text[at : days[0]], tuple(days[1]))
        if (place := read_place(folded, at)) and (place[0] > token.end or token.kind in ("unknown", "unit")):
            return Token("place", at, place[0], text[at : place[0]], (place[1],))
        if (hours := read_hours(folded, at)) and hours[0] >= token.end:
            return Token("value", at, hours[0], text[at : hours[0]], ((HOUR, Several(hours[1])),))
        if not (number := read_number(folded, at)) or number[0] < token.end:
            return replace(token, kind="padding") if token.text == "-" else token
        # In "top 3 stores" the number is no store, as it is in "store 3" and "3号门店".
        labelled = (last and last.kind in ("dimension", "equals")) or folded[token.end :].lstrip().startswith("号")
        counts = token.kind == "unknown" or (token.kind == "value" and token.text.isdigit() and not labelled)
        if number[0] > token.end or counts:
            return Token("number", at, number[0], text[at : number[0]], (number[1],))
        return token


@once_per_dictionary
def _kin(dictionary: Dictionary, group: str) -> list[str]:
    ties = {key(group), *(word for word in listed_words("metric_words")[group] if not word.isascii())}
    return [name for name in dictionary.metrics if ties & set(map(key, dictionary.words(name)))]


def _parts(token: Token) -> Iterator[Token]:
    """A word that the wording lists under `by+day` is read as those two."""
    for kind in token.kind.split("+"):
        yield replace(token, kind="step", meanings=(kind,)) if kind in STEPS else replace(token, kind=kind)
    if token.kind == "note":
        yield replace(token, kind="unknown")


def in_group(lexicon: Lexicon, group: str) -> set[str]:
    """The dimensions that one of the wording's groups of words calls."""
    words = [word for word in listed_words("dimension_words")[group] if not re.search(" ", word)]
    return {name for word in words for name in lexicon.meanings(word, "dimension")}

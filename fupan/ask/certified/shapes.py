"""What the rows of an answer are: splits, averages, shares, thresholds, ranks and counts."""

import re
from dataclasses import dataclass, field

from fupan.ask.certified.row import Row, Unanswered
from fupan.ask.certified.subjects import RANKS, TESTS
from fupan.ask.vocabulary import Token, key, tidy
from fupan.lookups import HOUR, TIME
from fupan.periods import Grain
from fupan.semantic.dictionary import Measure

_KEY = "[dimension step]"


@dataclass(frozen=True)
class Key:
    token: Token
    introduced: bool
    """By "each" or "by". The others are what the question asks for, as in "which city" and "top 3 days"."""

    @property
    def name(self) -> str:
        return TIME if self.token.kind == "step" else str(self.token.meanings[0])

    @property
    def grain(self) -> Grain | None:
        return self.token.meanings[0] if self.token.kind == "step" else None


@dataclass
class Shape:
    keys: list[Key] = field(default_factory=list)
    per: str | None = None
    counted: bool = False
    several: bool = False
    """Whether a superlative is said of more than one row, as in "which cities"."""
    asks_which: bool = False

    @property
    def by(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.keys if not each.grain))

    @property
    def grain(self) -> Grain | None:
        return next((each.grain for each in self.keys if each.grain), None)

    @property
    def within(self) -> list[str]:
        asked = {each.name for each in self.keys if not each.introduced}
        return list(dict.fromkeys(each.name for each in self.keys if each.name not in asked)) if asked else []


def read_shape(row: Row, measures: list[Measure]) -> Shape:
    shape = Shape(per=_read_average(row, measures))
    # "Across all cities" is their total.
    if (row.said("total", "overall") or "across all" in key(row.text)) and not row.of(*RANKS, "separately", "which"):
        row.take("(by? all dimension)")
    row.take(f"(all) (?={_KEY})")
    introduced = row.each(f"[by per]+ distinct? ({_KEY} (?:[and stop]* {_KEY})*)")
    row.take(f"([by per]+ distinct?) (?={_KEY})")
    counting = f"([count amount distinct]+) (?={_KEY})"
    if measures and not row.of(*TESTS, "or_more", "or_less") and (words := row.each(counting)):
        raise row.unread("unknown", words)
    shape.counted = bool(row.take(counting) or (not measures and row.take_all("count", "amount")))
    shape.counted &= row.said("count", "amount")
    if shape.counted:
        row.take_all("total")
    asked = row.each(f"(which) [number top bottom most least]* {_KEY}|{_KEY} (which)")
    shape.asks_which, shape.several = bool(asked), any(word.text == "哪些" for word in asked)
    chosen = shape.counted or bool(row.of(*RANKS, *TESTS, "or_more", "or_less", "trend"))
    # A step of time by itself is a grain only before its metric, as in 日订单量.
    leading = [token for token in row.each("(step) metric") if not token.text.isascii()]
    for token in row.of("dimension", "step"):
        if len(token.meanings) > 1:
            raise row.doubt("which_dimension", [row.reworded(token, name) for name in token.meanings], words=token.text)
        if token in introduced or token.kind == "dimension" or chosen or token in leading:
            # "The highest daily rate" asks for a day.
            adjective = token.text.endswith("ly") and row.of(*RANKS) and set(row.of("dimension")) <= set(introduced)
            shape.keys.append(Key(token, token in introduced and not adjective))
            shape.several |= token not in introduced and bool(re.search(r"[^su]s$", key(token.text)))
    if len({each.grain for each in shape.keys if each.grain}) > 1:
        raise row.unread("grains", [each.token for each in shape.keys if each.grain])
    return shape


def _read_average(row: Row, measures: list[Measure]) -> str | None:
    """What is left of "average" after the metrics have taken theirs, with what it is the average for."""
    if not row.of("mean", "averaged"):
        return None
    # "Average orders each day" is one number, and "average orders by day" could be of anything.
    each = any(re.fullmatch(r"each|every|\w+ly|每个?", key(word.text)) for word in row.each(f"(by) {_KEY}"))
    patterns = [f"(averaged {_KEY})", "(per step)", *["(by step)"] * each, "(?<!by) (step) mean"]
    # The average amount per city is more likely that of its rows, which a sum cannot give.
    if all(part.kind != "sum" for measure in measures for part in measure.parts.values()):
        patterns += ["(per dimension)", *["(by dimension)"] * each]
    if not (found := next(filter(None, map(row.find, patterns)), None)):
        return None
    (tokens,), *others = found
    if others or len(tokens[-1].meanings) > 1:
        raise row.unread("grains", [token for (run,) in found for token in run])
    row.drop(*tokens, *row.of("mean"))
    return str(tokens[-1].meanings[0])


def read_share(row: Row, shape: Shape, mentions: list[Token], contrasted: list[str]) -> list[str]:
    """The keys and filters that tell the part from the whole. Empty if the question does not say."""
    if not (words := row.take_all("share")):
        return []
    among = [token for token in row.take_all("whole", "among") if token.kind == "among" and not token.text.isascii()]
    word, keys = words[0], [each for each in shape.keys if not each.grain]
    before, after = ([token for token in mentions if (token.start < word.start) == side] for side in (True, False))
    # 华东订单中App的占比, and 杭州占华东的比例.
    part = [token for token in mentions if among and token.start > among[0].start] or before * bool(after and not keys)
    if keys and not part:
        # The value that stands next to the word is the part, as in 各城市App的占比 and "App's share by city".
        first = min(each.token.start for each in keys)
        part = [
            each for each in before if each.start > first or (word.text.isascii() and not row.between(each, word)[1:])
        ]
        doubtful = [token for token in after if token.start < first and not _is_place(row, token)]
        if not part and doubtful and word.text.isascii():
            raise _which_part(row, word, doubtful, split=True)
    if part:
        if set(_dimensions(part)) & set(_dimensions([token for token in mentions if token not in part])):
            raise row.unread("share", words)
        return _dimensions(part)
    if keys:
        return [each.name for each in keys if each.name not in shape.within]
    # "The share of App orders in 杭州" could be either's share of the other.
    if len(_dimensions(mentions)) > 1:
        raise _which_part(row, word, mentions, split=False) if word.text.isascii() else row.unread("share", words)
    return _dimensions(mentions) or contrasted


def _dimensions(values: list[Token]) -> list[str]:
    return list(dict.fromkeys(token.meanings[0][0] for token in values))


def _is_place(row: Row, value: Token) -> bool:
    return key(row.text[: value.start]).endswith((" in", " at", " for", " within"))


def _which_part(row: Row, word: Token, values: list[Token], split: bool) -> Unanswered:
    say = row.voice.say
    choices = [row.without(token).reworded(word, say("ask.share_of_value", value=token.text)) for token in values]
    moved = row.without(values[0]).extended(say("ask.in_value", value=values[0].text))
    return row.doubt("which_part", [*choices, *[tidy(moved)] * split])


def require_one_kind_of_hour(row: Row, shape: Shape, days: int) -> None:
    """ "Which hour" of several days is one hour of one day, or an hour of all of them."""
    for each in shape.keys:
        if each.grain == "hour" and not each.introduced and days > 1 and key(each.token.text) in ("hour", "小时"):
            choices = [row.reworded(each.token, row.voice.say(f"ask.{name}")) for name in (HOUR, "single_hour")]
            raise row.doubt("which_hour", choices)

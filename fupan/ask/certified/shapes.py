"""What the rows of an answer are: splits, averages, shares, thresholds, ranks and counts."""

import re
from dataclasses import dataclass, field

from fupan.ask.certified.row import Row
from fupan.ask.certified.subjects import RANKS, TESTS, is_unit_of
from fupan.ask.vocabulary import Token, key
from fupan.lookups import HOUR, TIME, Figure, Rank, Test, Threshold
from fupan.periods import Grain
from fupan.semantic.dictionary import Measure

_TESTS: dict[str, Test] = {"above": ">", "at_least": ">=", "below": "<", "at_most": "<=", "exactly": "="}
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
    shape = Shape(per=_read_average(row))
    for token in row.of("dimension"):
        if len(token.meanings) > 1:
            choices = [row.reworded(token, name) for name in token.meanings]
            raise row.doubt("which_dimension", choices, words=token.text)
    # "Across all cities" is their total.
    if row.said("total", "overall") or "across all" in key(row.text):
        row.take("(by? all dimension)") if not row.of(*RANKS, "separately", "which") else None
    if not measures or row.of(*TESTS):
        shape.counted = bool(
            row.take(f"([count amount distinct]+) (?={_KEY})") or (not measures and row.take_all("count", "amount"))
        )
    elif found := row.find(f"([count amount distinct]+) ({_KEY})"):
        raise row.unread("unknown", [*found[0][0], *found[0][1]])
    row.take(f"(all) (?={_KEY})")
    introduced = [
        token for (run,) in row.find(f"[by per]+ distinct? ({_KEY} (?:[and stop]* {_KEY})*)") for token in run
    ]
    row.take(f"([by per]+ distinct?) (?={_KEY})")
    asked = row.find(f"(which) (?:[number top bottom most least] )*? ({_KEY})")
    shape.asks_which = bool(asked)
    shape.several = any(word.text == "哪些" for (word,), _ in asked)
    for token in row.of("dimension", "step"):
        free = token in introduced or token.kind == "dimension" or shape.counted or row.of(*RANKS, *TESTS)
        if free or (row.find("(step) [mean total]? metric") and not token.text.isascii()) or row.of("trend"):
            shape.keys.append(Key(token, token in introduced))
            shape.several |= (
                token not in introduced and key(token.text).endswith("s") and not token.text.endswith(("ss", "us"))
            )
    if len({each.grain for each in shape.keys if each.grain}) > 1:
        raise row.unread("grains", [each.token for each in shape.keys if each.grain])
    return shape


def _read_average(row: Row) -> str | None:
    """What is left of "average" after the metrics have taken theirs, with what it is the average for."""
    found = row.take(f"(averaged) ({_KEY})") or (row.take(f"([per]) ({_KEY})") if row.of("mean") else [])
    found = found or (row.take(f"(by) ({_KEY})") if row.of("mean") and _each_of_one(row) else [])
    if not found and row.of("mean") and (found := [([], step) for (step,) in row.find("(?<!by) (step) mean")]):
        row.drop(*found[0][1])
    if not found:
        return None
    if len(found) > 1 or len(found[0][1][0].meanings) > 1:
        raise row.unread("grains", [token for _, run in found for token in run])
    row.take_all("mean")
    return str(found[0][1][0].meanings[0])


def _each_of_one(row: Row) -> bool:
    """ "Average orders each day" is one number, and "average orders by city" could be of anything."""
    return any(re.fullmatch(r"each|every|\w+ly|每个?", key(word.text)) for (word,) in row.find(f"(by) {_KEY}"))


def read_thresholds(row: Row, measures: list[Measure], figure: Figure) -> list[Threshold]:
    """`figure` is what a percentage is of, if the metric is none itself."""
    found: list[tuple[Token, Test]] = []
    for _, (low,), _, (high,) in row.take("(between) (number) (unit? and) (number)"):
        found += [(low, ">="), (high, "<=")]
    for (word,), (number,) in row.take("([above at_least below at_most exactly]) (number)"):
        found.append((number, _TESTS[word.kind]))
    for (number,), (word,) in row.find("(number) [unit metric]? ([or_more or_less])"):
        found.append((number, ">=" if word.kind == "or_more" else "<="))
        row.drop(number, word)
    return [_threshold(row, measures, figure, number, test) for number, test in found]


def _threshold(row: Row, measures: list[Measure], figure: Figure, number: Token, test: Test) -> Threshold:
    after = row.tokens[row.tokens.index(number) + 1 :][:1]
    following = [token for token in after if token.kind == "metric"]
    earlier = [token for token in row.of("metric") if token.start < number.start][-1:]
    # In "GMV超过100单" the unit is not the metric's.
    named = (following or earlier or row.of("metric"))[:1]
    if not measures:
        raise row.unread("no_metric", [number])
    measure = next((each for each in measures if named and each.name in named[0].meanings), measures[0])
    if any(token.kind == "unit" and not is_unit_of(token, measure) for token in after):
        raise row.unread("unit", [number, *after], metric=row.voice.metric(measure.name))
    said, unit = number.meanings[0], measure.definition.unit
    if figure != "value" and (said.percent or figure == "change"):
        falls = row.said("fall") and figure != "share"
        value = said.value / (100 if said.percent else 1) * (-1 if falls else 1)
        flipped: dict[Test, Test] = {">": "<", ">=": "<=", "=": "="}
        if (unit == "percent" and figure != "share") or (falls and test not in flipped):
            raise row.unread("unknown", [number])
        of: Figure = "growth" if said.percent and figure == "change" else figure
        return Threshold(metric=measure.name, figure=of, test=flipped[test] if falls else test, value=value)
    if said.percent and unit not in ("percent", "%") and (unit or measure.shape != "ratio"):
        raise row.unread("unit", [number], metric=row.voice.metric(measure.name))
    scaled = (said.percent and unit != "%") or (unit == "percent" and said.value > 1)
    return Threshold(metric=measure.name, test=test, value=said.value / 100 if scaled else said.value)


def read_rank(row: Row, measures: list[Measure], shape: Shape, figure: Figure) -> Rank | None:
    words, order = row.of(*RANKS), row.of("ascending", "descending")
    if not (words or order) or not measures:
        return None
    measure = _ranked_metric(row, measures, words or order)
    signed = [token for token in words if token.kind != "sorted"]
    # In "the top 3 cities with the lowest rate", "top" only says how many.
    signed = [token for token in signed if token.kind != "top"] or signed
    ways = {_is_descending(row, token, measure) for token in signed}
    if (
        len(ways) > 1
        or (len(signed) > 1 and len({each.meanings for each in row.of("metric")}) > 1)
        or len({token.kind for token in order}) > 1
    ):
        raise row.unread("ranks", [*signed, *order])
    descending = ways.pop() if ways else not order or order[0].kind == "descending"
    if signed and order and descending != (order[0].kind == "descending"):
        raise row.unread("ranks", [*signed, *order])
    numbers = [
        token
        for groups in row.find(
            "[top bottom most least best worst which] (number)|(number) (?=[top bottom most least best worst dimension step])"
        )
        for group in groups
        for token in group
    ]
    counts = {token.meanings[0].value for token in numbers}
    if (
        len(counts) > 1
        or any(count < 1 or count % 1 for count in counts)
        or any(token.meanings[0].percent for token in numbers)
    ):
        raise row.unread("unknown", numbers)
    singular = signed and not shape.several and (signed[0].kind not in ("top", "bottom") or row.text.isascii())
    count = int(counts.pop()) if counts else 1 if singular else None
    row.take("(by) (?=[mean total rise fall change growth share]* metric|[rise fall change growth share])")
    row.drop(*words, *order, *numbers)
    if figure == "change":
        figure = "growth" if row.said("growth", "fast") else "change"
        if row.said("change") and not row.said("rise", "fall", "growth"):
            raise row.doubt(
                "which_way",
                [row.reworded(row.of("change")[0], row.voice.say(f"ask.{way}")) for way in ("rose", "fell")],
            )
        descending = descending != row.said("fall")
    return Rank(metric=measure.name, figure=figure, descending=descending, count=count)


def _ranked_metric(row: Row, measures: list[Measure], words: list[Token]) -> Measure:
    """The one after "by", or else beside the superlative: after it in English, and before it in Chinese."""
    tokens = [token for ((token,),) in row.find("[by sorted] (metric)")][:1] or row.of("metric")
    if len(tokens) > 1:
        word = next((token for token in words if token.kind not in ("top", "sorted")), words[0])
        after, before = (
            [each for each in tokens if each.start > word.start],
            [each for each in tokens if each.start < word.start],
        )
        tokens = (after[:1] or before[-1:]) if word.text.isascii() else (before[-1:] or after[:1])
    return next((each for each in measures if tokens and each.name in tokens[0].meanings), measures[0])


def _is_descending(row: Row, word: Token, measure: Measure) -> bool:
    if word.kind not in ("best", "worst"):
        return word.kind in ("most", "top")
    if not (better := measure.definition.better):
        choices = [row.reworded(word, row.voice.say(f"ask.{way}")) for way in ("highest", "lowest")]
        raise row.doubt("which_end", choices, metric=row.voice.metric(measure.name))
    return (better == "higher") == (word.kind == "best")


def read_share(row: Row, shape: Shape, mentions: list[Token], contrasted: list[str]) -> list[str]:
    """The keys and filters that tell the part from the whole. Empty if no share is asked for."""
    if not (words := row.take_all("share")):
        return []
    row.take_all("whole", "total", "among")
    word, keys = words[0], [each for each in shape.keys if not each.grain]
    names = list(dict.fromkeys(token.meanings[0][0] for token in mentions))

    def of(tokens: list[Token]) -> list[str]:
        return list(dict.fromkeys(token.meanings[0][0] for token in tokens))

    among = [token for token in row.tokens if token.kind == "among" and not token.text.isascii()]
    before = [token for token in mentions if token.start < word.start]
    after = [token for token in mentions if token not in before]
    if among and (inner := [token for token in mentions if token.start > among[0].start]):
        return (
            of(inner)
            if set(of(inner)).isdisjoint(of([each for each in mentions if each not in inner]))
            else _unclear(row, words)
        )
    if not keys:
        if len(names) > 1 and before and after and set(of(before)).isdisjoint(of(after)):
            return of(before)
        if len(names) > 1 and not among:
            return _ask_part(row, word, mentions)
        if before and after:
            return _unclear(row, words)
        return names or contrasted or ([TIME] if shape.grain else [])
    first = min(each.token.start for each in keys)
    # The value that stands next to the word is the part, as in "各城市App的占比" and "App's share by city".
    part = [
        token for token in before if token.start > first or (word.text.isascii() and not row.between(token, word)[1:])
    ]
    if part:
        return of(part)
    doubtful = [token for token in after if token.start < first and not _is_place(row, token)]
    if doubtful and word.text.isascii():
        return _ask_part(row, word, doubtful, row.voice.say("ask.in_value", value=doubtful[0].text))
    return (
        [each.name for each in keys if each.name not in shape.within]
        if len(keys) == 1 or shape.within
        else [each.name for each in keys]
    )


def _is_place(row: Row, value: Token) -> bool:
    return key(row.text[: value.start]).endswith((" in", " at", " for", " within"))


def _unclear(row: Row, words: list[Token]) -> list[str]:
    raise row.unread("share", words)


def _ask_part(row: Row, word: Token, mentions: list[Token], moved: str | None = None) -> list[str]:
    def without(token: Token) -> Row:
        return Row(row.text[: token.start].ljust(token.end) + row.text[token.end :], [], row.voice)

    choices = [
        without(token).reworded(word, row.voice.say("ask.share_of_value", value=token.text)) for token in mentions
    ]
    if not word.text.isascii():
        raise row.unread("share", [word])
    choices += [without(mentions[0]).reworded(word, word.text).rstrip("?") + f" {moved}"] if moved else []
    raise row.doubt("which_part", choices)


def require_one_kind_of_hour(row: Row, shape: Shape, days: int) -> None:
    """ "Which hour" of several days is one hour of one day, or an hour of all of them."""
    for each in shape.keys:
        if each.grain == "hour" and not each.introduced and days > 1 and key(each.token.text) in ("hour", "小时"):
            choices = [row.reworded(each.token, row.voice.say(f"ask.{name}")) for name in (HOUR, "single_hour")]
            raise row.doubt("which_hour", choices)

"""Which metrics a question means. A word such as "average" must agree with the metric's definition."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from fupan.ask.certified.lexicon import Lexicon
from fupan.ask.certified.names import shortened, signature
from fupan.ask.certified.row import Row
from fupan.ask.vocabulary import Token, key, listed_words
from fupan.semantic.dictionary import Dictionary, Measure

AGGREGATES = ("total", "mean", "median", "count", "distinct")
RANKS = ("most", "least", "best", "worst", "top", "bottom", "sorted")
TESTS = ("above", "at_least", "below", "at_most", "exactly", "between")
_LINKS = ("and", "stop", "versus", "compare")


def read_metrics(row: Row, lexicon: Lexicon) -> list[str]:
    """Leaves one token for each metric, for other rules to refer to."""
    dictionary = lexicon.warehouse.dictionary
    _join_pairs(row, lexicon)
    for token, words in _attached(row).items():
        names = _agreeing(row, lexicon, token, words)
        row.swap(token, *(replace(token, meanings=(name,)) for name in names))
    for token in row.of("metric"):
        if len(token.meanings) > 1:
            choices = [row.reworded(token, called(row, dictionary, name)) for name in token.meanings]
            raise row.doubt("which_metric", choices, words=token.text)
    return list(dict.fromkeys(token.meanings[0] for token in row.of("metric")))


def take_units(row: Row, measures: list[Measure]) -> None:
    """A unit is accounted for if it is a metric's own. None is converted."""
    row.drop(*(token for token in row.of("unit", "step") if any(is_unit_of(token, each) for each in measures)))


def is_unit_of(token: Token, measure: Measure) -> bool:
    unit = key(measure.definition.unit or "")
    same = [words for words in listed_words("unit_words").values() if unit in words]
    if token.kind == "step":
        return token.text.endswith("s") and unit in (key(token.text), token.text[0])
    return key(token.text) == unit or any(key(token.text) in words for words in same)


def called(row: Row, dictionary: Dictionary, name: str) -> str:
    """A name that means this metric alone, in the reader's language if there is one."""
    label = row.voice.metric(name)
    return (
        name
        if any(label.casefold() in dictionary.words(each) for each in dictionary.metrics if each != name)
        else label
    )


def agrees(kind: str, measure: Measure) -> bool:
    parts = list(measure.parts.values())
    summed = not measure.pools and all(part.counts for part in parts)
    match kind:
        case "total":
            # The total of a rate is the overall rate, but the total of a mean is not the mean.
            return measure.shape == "sum" or measure.definition.unit == "percent" or _only_counts(measure)
        case "count":
            return summed and measure.shape == "sum"
        case "distinct":
            return measure.shape == "sum" and _only_counts(measure)
        case "mean":
            return measure.shape != "sum" and all(part.counts for part in parts)
        case "median":
            return all(part.kind == "quantile" and part.level == 0.5 for part in parts)
    return [part.kind for part in parts] == [{"most": "max", "least": "min"}[kind]]


def counts_rows(measure: Measure) -> bool:
    part, *others = measure.parts.values()
    whole = part.kind in ("count", "distinct") and not part.condition and (not part.argument or _is_key(measure))
    return whole and not others and measure.shape == "sum"


def _is_key(measure: Measure) -> bool:
    [part, *_] = measure.parts.values()
    return bool(part.argument and signature(shortened(key(part.argument.name), "stored")) == signature(key(part.table)))


def _only_counts(measure: Measure) -> bool:
    return all(part.kind in ("count", "distinct") for part in measure.parts.values())


def _attached(row: Row) -> dict[Token, list[Token]]:
    """Each aggregate word goes with the metric after it, unless it closes the one before it."""
    found: dict[Token, list[Token]] = defaultdict(list)
    keyed = bool(row.of("dimension", "step"))
    counting = [token for (words,) in row.find("([count distinct]+) [dimension step]") for token in words]
    for word in row.of(*AGGREGATES, *(() if keyed else ("most", "least"))):
        at = row.left.index(word)
        before, after = ([each for each in side if each.kind == "metric"] for side in (row.left[:at], row.left[at:]))
        closes = before and before[-1].end == word.start and word.kind in ("count", "total")
        apart = after and any(each.kind in _LINKS for each in row.between(word, after[0]))
        if (before or after) and (closes or word not in counting):
            found[before[-1] if before and (closes or apart or not after) else after[0]].append(word)
    return found


def _agreeing(row: Row, lexicon: Lexicon, token: Token, words: list[Token]) -> list[str]:
    """One metric, or two for "mean and median delay". Several meanings that remain are left for a question back."""
    dictionary = lexicon.warehouse.dictionary
    averaged = bool(row.of("averaged")) or bool(row.find("([by per]) [step dimension]|(step) mean"))
    names, chosen = list(token.meanings), list[str]()
    for word in words:
        fitting = [name for name in names if agrees(word.kind, dictionary.measure(name))]
        fitting = fitting or _siblings(dictionary, names, word.kind) * (len(names) == 1 and not averaged)
        if not fitting and (word.kind in ("most", "least") or (word.kind == "mean" and averaged)):
            continue
        if not fitting:
            definition = dictionary.metrics[names[0]].sql
            raise row.unread("disagrees", [word, token], metric=row.voice.metric(names[0]), sql=definition)
        if len(fitting) > 1:
            raise row.doubt("which_metric", [row.reworded(token, name) for name in fitting], words=token.text)
        row.drop(word)
        chosen += fitting
    if not chosen and len(names) > 1:
        raise row.doubt("which_metric", [row.reworded(token, name) for name in names], words=token.text)
    return list(dict.fromkeys(chosen or names))


def _siblings(dictionary: Dictionary, names: list[str], kind: str) -> list[str]:
    """The metrics that aggregate the same rows and column as the word asks, as `avg(fare)` does for `sum(fare)`."""
    own = dictionary.metrics[names[0]]
    if kind not in ("mean", "median", "total") or not (call := re.fullmatch(r"\w+(\([^()*]+\))", own.sql.strip())):
        return []
    alike = (
        name
        for name, other in dictionary.metrics.items()
        if (other.table, other.where) == (own.table, own.where) and re.sub(r"^\w+", "", other.sql.strip()) == call[1]
    )
    return [
        name for name in alike if agrees(kind, dictionary.measure(name)) and not _only_counts(dictionary.measure(name))
    ]


def _join_pairs(row: Row, lexicon: Lexicon) -> None:
    """Two names without an "and" are one subject: "orders were cancelled", "delay of flights", "gmv per order"."""
    for first, second in pairwise(row.of("metric")):
        kinds = {token.kind for token in row.between(first, second)}
        keyed = kinds & {"dimension", "step"} and row.of(*RANKS, *TESTS)
        if not kinds & set(_LINKS) and not keyed and _join(row, lexicon, first, second):
            return _join_pairs(row, lexicon)
    for token in row.of("metric") if row.of("share", "rate") else ():
        _read_rate(row, lexicon, token)


def _join(row: Row, lexicon: Lexicon, first: Token, second: Token) -> bool:
    dictionary, gap = lexicon.warehouse.dictionary, row.between(first, second)
    for noun, other in ((second, first), (first, second)):
        base, measures = dictionary.measure(noun.meanings[0]), list(map(dictionary.measure, other.meanings))
        before = row.left[: row.left.index(noun)][-1:]
        per = [token for token in before if token.kind == "per" or (token.kind == "by" and token.text == "每")]
        narrows = all(_narrows(measure, base) for measure in measures)
        if (per or (narrows and row.of("share", "rate"))) and (ratio := _ratio(dictionary, other, noun)):
            if per or noun is first or not row.of("value", "dimension"):
                row.drop(noun, *(per or row.of("share", "rate")))
                row.recast(other, "metric", ratio)
                return True
        listed = not gap and not lexicon.is_loose(noun)
        asked_for = any(token.kind in ("count", "number") for token in before)
        describes = counts_rows(base) and all(base.tables[0] in measure.tables for measure in measures)
        if per and not (describes and all(measure.pools for measure in measures)):
            raise row.unread("no_ratio", [first, second, *per])
        if narrows or noun.meanings == other.meanings or (describes and not listed and not asked_for):
            row.drop(noun, *per)
            return True
    for token in (first, second):
        if values := lexicon.meanings(token.text, "value"):
            row.recast(token, "value", *values)
            return True
    measures = [dictionary.measure(token.meanings[0]) for token in (first, second)]
    selects = measures[0].shape == "sum" and _only_counts(measures[0]) and not counts_rows(measures[0])
    if gap or lexicon.is_loose(first) or lexicon.is_loose(second) or (selects and first.text.endswith("ed")):
        raise row.unread("two_metrics", [first, second])
    return False


def _narrows(measure: Measure, base: Measure) -> bool:
    """Whether it counts some of the things that the base counts."""
    if measure.shape != "sum" or len(measure.parts) != 1 or len(base.parts) != 1:
        return False
    [own], [whole] = measure.parts.values(), base.parts.values()
    same = (own.kind, own.argument) == (whole.kind, whole.argument)
    flagged = (
        own.kind == "sum" and counts_rows(base) and bool(re.search(r"\bcase\b|\bis_", measure.definition.sql, re.I))
    )
    return own.table == whole.table and not whole.condition and ((same and bool(own.condition)) or flagged)


def _ratio(dictionary: Dictionary, above: Token, below: Token | None) -> str | None:
    """The metric that is defined as the one over the other, or else over any count of rows."""
    for name, metric in dictionary.metrics.items():
        top, slash, bottom = re.sub(r'[\s"]', "", metric.sql).partition("/")
        if slash and top in above.meanings and bottom in (below.meanings if below else dictionary.metrics):
            if below or _narrows(dictionary.measure(top), dictionary.measure(bottom)):
                return name
    return None


def _read_rate(row: Row, lexicon: Lexicon, token: Token) -> None:
    """ "The share of cancelled orders" is their rate. Beside a segment it could also be that segment's share of them."""
    dictionary, words = lexicon.warehouse.dictionary, row.of("share", "rate")
    if not words or not (ratio := _ratio(dictionary, token, None)):
        return
    if words[0].kind == "share" and row.of("value", "dimension"):
        if not re.search(r"ed\b", token.text) and token.text.isascii():
            return
        if not row.said("whole"):
            stripped = Row(row.text[: words[0].start].ljust(words[0].end) + row.text[words[0].end :], [], row.voice)
            whole = row.reworded(words[0], row.voice.say("ask.share_of_total"))
            choices = [stripped.reworded(token, called(row, dictionary, ratio)), whole]
            raise row.doubt("rate_or_share", choices, words=row.quote([token, *words]))
        return
    row.drop(*words)
    row.recast(token, "metric", ratio)

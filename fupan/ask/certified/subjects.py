"""Which metrics a question means. A word such as "average" must agree with the metric's definition."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fupan.ask.certified.lexicon import Lexicon
from fupan.ask.certified.names import shortened, signature
from fupan.ask.certified.row import Row, Unanswered
from fupan.ask.vocabulary import Token, key, listed_words
from fupan.errors import MOST_CHOICES
from fupan.semantic.dictionary import Dictionary, Measure

AGGREGATES = ("total", "mean", "median", "count", "distinct")
RANKS = ("most", "least", "best", "worst", "top", "bottom", "sorted")
TESTS = ("above", "at_least", "below", "at_most", "exactly", "between")
LINKS = ("and", "stop", "versus", "compare")


def read_metrics(row: Row, lexicon: Lexicon) -> list[str]:
    """Leaves one token for each metric, for other rules to refer to."""
    dictionary = lexicon.warehouse.dictionary
    for token, words in _attached(row).items():
        names = _agreeing(row, lexicon, token, words)
        row.swap(token, *(replace(token, meanings=(name,)) for name in names))
    for token in row.of("metric"):
        if len(token.meanings) > 1:
            raise _which_metric(row, dictionary, token, token.meanings)
    return list(dict.fromkeys(token.meanings[0] for token in row.of("metric")))


def take_units(row: Row, measures: list[Measure]) -> None:
    """A unit is accounted for if it is a metric's own. None is converted."""
    units = [measure.definition.unit for measure in measures]
    stated = [*row.of("unit"), *row.each("(?<![by per which]) (step)")]
    row.drop(*(token for token in stated if any(is_unit_of(token, unit) for unit in units)))


def is_unit_of(token: Token, unit: str | None) -> bool:
    word, unit = key(token.text), key(unit or "")
    if token.kind == "step":
        return word in ("hours", "days", "小时", "天") and unit in (word, word[0])
    return word == unit or any({word, unit} <= set(words) for words in listed_words("unit_words").values())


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
            return measure.shape == "sum" or measure.definition.unit == "percent" or only_counts(measure)
        case "count":
            return summed and measure.shape == "sum"
        case "distinct":
            return measure.shape == "sum" and only_counts(measure)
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


def only_counts(measure: Measure) -> bool:
    return all(part.kind in ("count", "distinct") for part in measure.parts.values())


def _attached(row: Row) -> dict[Token, list[Token]]:
    """Each aggregate word goes with the metric after it, unless it closes the one before it."""
    found: dict[Token, list[Token]] = defaultdict(list)
    keyed = bool(row.of("dimension", "step"))
    counting = row.each("([count distinct]+) [dimension step]")
    counting += [word for word in row.each("dimension (count)") if word.text in ("数", "数量", "个数")]
    for word in row.of(*AGGREGATES, *(() if keyed else ("most", "least"))):
        at = row.left.index(word)
        before, after = ([each for each in side if each.kind == "metric"] for side in (row.left[:at], row.left[at:]))
        closes = before and before[-1].end == word.start and word.kind in ("count", "total")
        apart = after and any(each.kind in LINKS for each in row.between(word, after[0]))
        if (before or after) and (closes or word not in counting):
            found[before[-1] if before and (closes or apart or not after) else after[0]].append(word)
    return found


def _agreeing(row: Row, lexicon: Lexicon, token: Token, words: list[Token]) -> list[str]:
    """One metric, or two for "mean and median delay"."""
    dictionary, names, chosen = lexicon.warehouse.dictionary, list(token.meanings), list[str]()
    stepped = bool(row.find("([by per]) [step dimension]|(step) mean"))
    for word in words:
        fitting = [name for name in names if agrees(word.kind, dictionary.measure(name))]
        if word.kind == "count":
            fitting = [name for name in fitting if _is_countable(dictionary.measure(name), lexicon.is_loose(token))]
        # "Average orders per day" is an average of the sums, which a later rule reads.
        of_sums = stepped and not any(dictionary.measure(name).pools for name in names)
        if not fitting and (
            word.kind in ("most", "least") or (word.kind == "mean" and (row.of("averaged") or of_sums))
        ):
            if word.kind == "mean" and row.of("dimension") and not row.of("step"):
                fitting = _siblings(dictionary, names, word.kind)
            if not fitting:
                continue
        if not (fitting := fitting or _siblings(dictionary, names, word.kind)):
            definition = dictionary.metrics[names[0]].sql
            raise row.unread("disagrees", [word, token], metric=row.voice.metric(names[0]), sql=definition)
        chosen += [fitting[0], *names * (len(names) == 1 and word in row.each("(.) and metric"))]
        if len(fitting) > 1:
            raise _which_metric(row, dictionary, token, fitting)
        row.drop(word)
    if not chosen and len(names) > 1:
        raise _which_metric(row, dictionary, token, names)
    return list(dict.fromkeys(chosen or names))


def _is_countable(measure: Measure, loose: bool) -> bool:
    """ "How many" does not ask for money, nor "how many refunds" for `refund_amount`."""
    stored = loose and _has_part(measure, "stored")
    return only_counts(measure) or _has_part(measure, "counted") or not (is_money(measure) or stored)


def is_money(measure: Measure) -> bool:
    return _has_part(measure, "money")


def _has_part(measure: Measure, kind: str) -> bool:
    spoken, words = key(f"{measure.name} {measure.definition.unit or ''}"), listed_words("name_parts")[kind]
    return any(re.search(rf"\b{re.escape(word)}\b" if word.isascii() else word, spoken) for word in words)


def _which_metric(row: Row, dictionary: Dictionary, token: Token, names: Sequence[str]) -> Unanswered:
    choices = [row.reworded(token, called(row, dictionary, name)) for name in names[:MOST_CHOICES]]
    return row.doubt("which_metric", choices, words=token.text)


def _siblings(dictionary: Dictionary, names: list[str], kind: str) -> list[str]:
    """The metrics that aggregate the same rows and column as the word asks, as `avg(fare)` does for `sum(fare)`."""
    own = dictionary.metrics[names[0]]
    if (
        len(names) > 1
        or kind not in ("mean", "median", "total")
        or not (call := re.fullmatch(r"\w+(\([^()*]+\))", own.sql.strip()))
    ):
        return []
    alike = (
        name
        for name, other in dictionary.metrics.items()
        if (other.table, other.where) == (own.table, own.where) and re.sub(r"^\w+", "", other.sql.strip()) == call[1]
    )
    return [
        name for name in alike if agrees(kind, dictionary.measure(name)) and not only_counts(dictionary.measure(name))
    ]

"""Which rows a question keeps, and in what order: thresholds, superlatives and the top N."""

from fupan.ask.certified.row import Row
from fupan.ask.certified.shapes import Shape
from fupan.ask.certified.subjects import RANKS, is_unit_of, only_counts
from fupan.ask.vocabulary import Token, key
from fupan.lookups import Figure, Rank, Test, Threshold
from fupan.onboarding import names
from fupan.semantic.dictionary import Measure

_TESTS: dict[str, Test] = {"above": ">", "at_least": ">=", "below": "<", "at_most": "<=", "exactly": "="}
_ENDS = "top bottom most least best worst"


def read_thresholds(row: Row, measures: list[Measure], figure: Figure) -> list[Threshold]:
    """`figure` is what a percentage is of, if the metric is none itself."""
    found: list[tuple[Token, Test]] = []
    for _, (low,), _, (high,) in row.take("(between) (number) (unit? and) (number)"):
        found += [(low, ">="), (high, "<=")]
    for (low,), _, (high,), _ in row.take("(number) (unit? and?) (number) (unit? between)"):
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
    if any(token.kind == "unit" and not is_unit_of(token, measure.definition.unit) for token in after):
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


def read_rank(row: Row, measures: list[Measure], shape: Shape, figure: Figure, follows: bool) -> Rank | None:
    words, order = row.of(*RANKS), row.of("ascending", "descending")
    if not (words or order) or not measures:
        return None
    measure, signed = _ranked_metric(row, measures, words or order), [each for each in words if each.kind != "sorted"]
    # In "the top 3 cities with the lowest rate", "top" only says how many.
    signed = [token for token in signed if token.kind != "top"] or signed
    ways = {_is_descending(row, token, measure) for token in signed} | {token.kind == "descending" for token in order}
    if len(ways) > 1 or (len(signed) > 1 and len({each.meanings for each in row.of("metric")}) > 1):
        raise row.unread("ranks", [*signed, *order])
    count, descending = _take_count(row), ways.pop() if ways else True
    places = row.take_all("place") if signed and not count and len(row.of("place")) == 1 else []
    if places:
        count = places[0].meanings[0]
    elif not count and signed and not shape.several and (signed[0].kind not in ("top", "bottom") or row.text.isascii()):
        count = 1
        # "The highest fare by city" is each city's largest row, and not the city with the largest sum.
        of_rows = signed[0].kind in ("most", "least") and key(signed[0].text) not in ("most", "fewest", "least")
        of_rows = of_rows and not only_counts(measure) and measure.definition.unit != "percent"
        if of_rows and shape.keys and all(each.introduced for each in shape.keys) and not (row.of("which") or follows):
            raise row.unread("rows", signed)
    row.take("(by) (?=metric|[rise fall change growth share])")
    row.drop(*words, *order)
    if figure == "change":
        if not row.said("rise", "fall", "growth"):
            choices = [row.reworded(row.of("change")[0], row.voice.say(f"ask.{way}")) for way in ("rose", "fell")]
            raise row.doubt("which_way", choices)
        if any(token.kind in ("best", "worst") for token in signed):
            raise row.unread("ranks", signed)
        figure, descending = "growth" if row.said("growth", "fast") else "change", descending != row.said("fall")
    return Rank(
        metric=measure.name, figure=figure, descending=descending, count=count, last_only=bool(places) and count != 1
    )


def _take_count(row: Row) -> int | None:
    tokens = row.each(f"[{_ENDS} which] (number)|(number) (?=[{_ENDS} dimension step])")
    numbers = {token.meanings[0] for token in tokens}
    if len(numbers) > 1 or any(each.value < 1 or each.value % 1 or each.percent for each in numbers):
        raise row.unread("unknown", tokens)
    row.drop(*tokens)
    return int(numbers.pop().value) if numbers else None


def _ranked_metric(row: Row, measures: list[Measure], words: list[Token]) -> Measure:
    """The one after "by", or else beside the superlative: after it in English, and before it in Chinese."""
    tokens = row.each("[by sorted] (metric)")[:1] or row.of("metric")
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
    called = [measure.name, *measure.definition.synonyms]
    evident = "lower" if any(map(names.BURDEN, called)) else "higher" if any(map(names.GAIN, called)) else None
    if not (better := measure.definition.better or evident):
        choices = [row.reworded(word, row.voice.say(f"ask.{way}")) for way in ("highest", "lowest")]
        raise row.doubt("which_end", choices, metric=row.voice.metric(measure.name))
    return (better == "higher") == (word.kind == "best")

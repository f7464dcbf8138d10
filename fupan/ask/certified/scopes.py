"""The values that a question keeps or leaves out."""

from dataclasses import dataclass, field
from itertools import pairwise

from fupan.ask.certified.lexicon import Lexicon, Several, in_group
from fupan.ask.certified.row import Row
from fupan.ask.filters import beside, exclusions, with_flags
from fupan.ask.values import Values
from fupan.ask.vocabulary import Token, key, listed_words
from fupan.lookups import HOUR, WEEKDAY
from fupan.settings.fields import Segment, Value

RARER = 100
"""Of two dimensions that have a value, one in which it is this many times rarer is not meant."""
_WAYS = {"from": "origin", "to": "destination"}


@dataclass
class Scope:
    kept: Segment = field(default_factory=dict)
    excluded: Segment = field(default_factory=dict)
    contrasted: list[str] = field(default_factory=list)
    """The dimensions whose values are set against each other."""
    mentions: list[Token] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_scope(row: Row, lexicon: Lexicon) -> Scope:
    scope = Scope()
    _find_flags(row, lexicon)
    _continue_lists(row, lexicon)
    _follow_ways(row, lexicon)
    for token in row.of("value"):
        scope.mentions.append(row.recast(token, "value", _meaning(row, lexicon, token, scope)))
    ruled_out = _take_exclusions(row)
    _take_names(row)
    for token in scope.mentions:
        name, value = token.meanings[0]
        chosen = (scope.excluded if token in ruled_out else scope.kept).setdefault(name, [])
        chosen += [each for each in (value.values if isinstance(value, Several) else [value]) if each not in chosen]
    _read_links(row, scope, ruled_out)
    for name in list(scope.excluded):
        others = [value for value in lexicon.values_of(name)[:3] if value not in scope.excluded[name]]
        if name in scope.contrasted:
            scope.kept.pop(name, None)
            del scope.excluded[name]
        elif name not in scope.kept and all(isinstance(value, bool) for value in scope.excluded[name]):
            scope.kept[name] = others or [not scope.excluded[name][0]]
            del scope.excluded[name]
    row.take_all("value")
    return scope


def _find_flags(row: Row, lexicon: Lexicon) -> None:
    named = {name for token in row.of("dimension") for name in token.meanings}
    flags = {name: Values(lexicon.values_of(name)[:3], True) for name in named}
    for old, new in zip(list(row.left), with_flags(row.left, flags), strict=True):
        row.swap(old, new)


def _continue_lists(row: Row, lexicon: Lexicon) -> None:
    """In "stores 7 and 8" the second number is a store too, and "Monday to Friday" is five days."""
    while found := [
        (token, meant)
        for (last,), (token,) in row.find("(?=(value) [and stop versus] ([number unknown]))")
        if (meant := [each for each in lexicon.meanings(token.text, "value") if each[0] == last.meanings[0][0]])
    ]:
        row.recast(found[0][0], "value", *found[0][1])
    for (first,), (link,), (last,) in row.find("(value) (to) (value)"):
        if first.meanings[0][0] == last.meanings[0][0] == WEEKDAY:
            start, end = first.meanings[0][1].values[0], last.meanings[0][1].values[-1]
            days = tuple((day - 1) % 7 + 1 for day in range(start, end + 1 + 7 * (end < start)))
            row.recast(first, "value", (WEEKDAY, Several(days)))
            row.drop(link, last)


def _follow_ways(row: Row, lexicon: Lexicon) -> None:
    """Where there are origins and destinations, "to JFK" is no flight from it."""
    ends = {way: in_group(lexicon, group) for way, group in _WAYS.items()}
    listed = "value (?:[and stop] value)*"
    found = row.find(f"([from to]) ({listed})") + [(way, run) for run, way in row.find(f"({listed}) ending? (departs)")]
    for (way,), run in found:
        own = ends["to" if way.kind == "to" else "from"]
        for token in (token for token in run if token.kind == "value" and token in row.left):
            if own and any(name in ends["from"] | ends["to"] for name, _ in token.meanings):
                if not (meant := [each for each in token.meanings if each[0] in own]):
                    raise row.lacking("no_value", dimension=row.voice.dimensions(sorted(own)), words=token.text)
                row.recast(token, "value", *meant)
        if own or way.kind != "departs":
            row.recast(way, "filler")
    for way in row.of("from", "to"):
        if key(way.text) in listed_words("name_parts")["plain"]:
            row.recast(way, "filler")


def _meaning(row: Row, lexicon: Lexicon, token: Token, scope: Scope) -> tuple[str, Value]:
    meanings: list[tuple[str, Value]] = list(token.meanings)
    at = row.left.index(token)
    for named in beside(row.left, at, "dimension"):
        if not _is_introduced(row, named):
            meanings = [each for each in meanings if each[0] in named.meanings] or meanings
    if len({name for name, _ in meanings}) == 1:
        meanings = [each for each in meanings if str(each[1]) == token.text] or meanings
    for side in (row.left[max(at - 2, 0) : at], row.left[at + 1 : at + 3][::-1]):
        if len(side) == 2 and side[0].kind == "value" and side[1].kind in ("and", "stop", "versus"):
            meanings = [each for each in meanings if each[0] in dict(side[0].meanings)] or meanings
    if len(meanings) == 1:
        return meanings[0]
    best, second, *_ = sorted(meanings, key=lambda each: -lexicon.rows.get(each, 0))
    if lexicon.rows.get(best, 0) < RARER * lexicon.rows.get(second, 1):
        choices = [row.reworded(token, f"{name}={value}") for name, value in meanings]
        raise row.doubt("which_value", choices, words=token.text)
    names = {"dimension": row.voice.dimension(best[0]), "other": row.voice.dimension(second[0])}
    scope.notes.append(row.voice.say("ask_note.commoner", words=token.text, **names))
    return best


def _is_introduced(row: Row, dimension: Token) -> bool:
    before = row.left[: row.left.index(dimension)][-1:]
    return any(token.kind in ("by", "per", "which", "count", "top") for token in before)


def _take_exclusions(row: Row) -> list[Token]:
    tokens = [token for token in row.tokens if token in row.left or token.kind in ("filler", "metric")]
    runs = {tokens[at]: [tokens[place] for place in run] for at, run in exclusions(tokens).items()}
    for word, run in runs.items():
        # Only 除 opens what 以外 closes. Any other pair is a double negative.
        twice = word.kind == "except" and any(set(run) & set(runs[other]) for other in runs if other.kind == "excepted")
        if not run or (twice and not word.text.startswith("除")):
            raise row.unread("negation", [word])
    row.drop(*runs)
    return [token for run in runs.values() for token in run]


def _take_names(row: Row) -> None:
    """The name of a value's dimension, as in "store 7" and "杭州市", adds nothing."""
    endings = listed_words("question_words")["ending"]
    for token in row.of("value"):
        for (name, _), side in ((token.meanings[0], step) for step in (-1, 1)):
            at = row.left.index(token) + side
            while 0 <= at < len(row.left) and row.left[at].kind in ("equals", "ending"):
                at += side
            if 0 <= at < len(row.left) and (named := row.left[at]).kind == "dimension":
                suffix = named.start == token.end and named.text in endings
                # "By carrier UA" names the value, and "by carrier for UA and AA" asks for a split too.
                apart = side < 0 and (row.between(named, token) or row.find("(value) [and stop] value"))
                if suffix or (name in named.meanings and not (apart and _is_introduced(row, named))):
                    row.drop(named)
    row.take("(equals) value")
    row.take("value (ending+)")
    row.take("([by]) value")


def _read_links(row: Row, scope: Scope, ruled_out: list[Token]) -> None:
    chooses = row.of("which", "most", "least", "best", "worst", "sorted") and not row.of("dimension", "step")
    compares = (
        row.of("versus", "compare") and len(row.of("date", "before")) < 2 and not row.find("versus [date before]")
    )
    each_by_itself = bool(row.of("separately") or compares or chooses)
    for first, second in pairwise(scope.mentions):
        gap = row.left[row.left.index(first) + 1 : row.left.index(second)]
        links = [token for token in gap if token.kind in ("and", "stop", "versus", "compare")]
        (name, value), (other, _) = first.meanings[0], second.meanings[0]
        alike = (first in ruled_out) == (second in ruled_out)
        # "杭州和华北" is a union, and a scope is a cross product.
        joined = any(token.kind != "stop" for token in links) and len(links) == len(gap)
        if name != other and alike and (joined != (first in ruled_out)) and len(links) == len(gap):
            if not any(token.kind == "equals" for token in row.tokens) and not {name, other} & {HOUR, WEEKDAY}:
                raise row.unread("union", [first, second])
        if name != other:
            continue
        versus = [token for token in links if token.kind in ("versus", "compare")]
        apart = any(token.kind == "metric" for token in gap)
        if apart and len({token.meanings for token in row.of("metric")}) > 1:
            raise row.unread("scopes", [first, second])
        if (alike and (versus or each_by_itself or apart)) or (not alike and value == second.meanings[0][1]):
            if not (alike or isinstance(value, bool)) or any(len(_values(each)) > 1 for each in (first, second)):
                raise row.unread("union", [first, second])
            scope.contrasted += [name] * (name not in scope.contrasted)
            row.drop(*versus)
    if scope.contrasted:
        row.take_all("separately")
    metrics = row.of("metric")
    # In "orders in 杭州 and gmv in 华东" each metric has a scope of its own.
    for first, second in pairwise(metrics):
        inside = [token for token in row.between(first, second) if token.kind == "value"]
        if inside and len(inside) < len(scope.mentions) and first.meanings != second.meanings:
            raise row.unread("scopes", [first, second, *scope.mentions])


def _values(token: Token) -> tuple[object, ...]:
    value = token.meanings[0][1]
    return value.values if isinstance(value, Several) else (value,)

"""From the values that a text names, or rules out, to a segment."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from fupan.ask.questions import Asker
from fupan.ask.values import Values
from fupan.ask.vocabulary import Token
from fupan.onboarding.names import FLAG
from fupan.settings.fields import Segment, Value

MOST_KEPT = 500
_BETWEEN = ("value", "dimension", "equals", "and", "ending", "filler")


@dataclass
class Filters:
    scope: Segment = field(default_factory=dict)
    excluded: Segment = field(default_factory=dict)
    asides: list[str] = field(default_factory=list)
    """Such as "by city": no filter, but the user's wish."""


def read_filters(
    asker: Asker, tokens: Sequence[Token], values: Mapping[str, Values], given: Collection[str]
) -> Filters:
    """`given` holds the dimensions that an option has settled."""
    filters, row = Filters(), with_flags(tokens, values)
    runs = exclusions(row)
    if idle := [index for index, run in runs.items() if not run]:
        raise asker.question("exclusion", words=row[idle[0]].text)
    ruled_out, last = {place for run in runs.values() for place in run}, None
    if len(list(groupby(token.kind for token in row if token.kind in ("metric", "value")))) > 3:
        raise asker.question("scopes")
    named = {name for token in row if token.kind == "value" for name, _ in token.meanings}
    for index, token in enumerate(row):
        if token.kind == "dimension" and not beside(row, index, "value"):
            by = row[index - 1] if index and row[index - 1].kind == "by" else token
            filters.asides += [asker.text[by.start : token.end]] * (by is not token or named.isdisjoint(token.meanings))
        if token.kind != "value" or any(name in given for name, _ in token.meanings):
            continue
        name, value = _meaning(asker, row, index, filters.scope | filters.excluded)
        if last and (index in ruled_out) == (last[0] in ruled_out):
            between = [each for each in row[last[0] + 1 : index] if each.kind in ("and", "versus", "compare")]
            plain = all(each.kind in (*_BETWEEN, "versus") for each in row[last[0] : index])
            if plain and any(each.kind == "versus" for each in between):
                raise asker.question("segments", words=asker.text[row[last[0]].start : token.end])
            # "杭州和华北" is a union, and a segment is a cross product.
            if plain and last[1] != name and bool(between) != (index in ruled_out):
                raise asker.question("union", words=asker.text[row[last[0]].start : token.end])
        chosen = (filters.excluded if index in ruled_out else filters.scope).setdefault(name, [])
        chosen += [value] * (value not in chosen)
        last = index, name
    for name, unwanted in filters.excluded.items():
        kept = [value for value in filters.scope.get(name, values[name].found) if value not in unwanted]
        if name not in filters.scope and (not values[name].whole or len(kept) > MOST_KEPT):
            raise asker.question("too_many", dimension=name, most=MOST_KEPT)
        if not kept:
            raise asker.question("nothing_left", dimension=name)
        filters.scope[name] = kept
    return filters


def with_flags(tokens: Sequence[Token], values: Mapping[str, Values]) -> list[Token]:
    """The bare name of a yes-or-no dimension, such as "peak", means yes."""
    row = list(tokens)
    for index, token in enumerate(tokens):
        names = [name for name in token.meanings if name in values] if token.kind == "dimension" else []
        flags = [(name, yes) for name in names if (yes := _yes(name, values[name].found)) is not None]
        stated = any(each.meanings[0][0] in names for each in beside(tokens, index, "value"))
        if flags and not stated and not (index and tokens[index - 1].kind == "by"):
            row[index] = Token("value", token.start, token.end, token.text, tuple(flags))
    return row


def _yes(name: str, values: Sequence[Value]) -> Value:
    """The value that says yes, if the dimension is a flag. A 1 could also be a store's number."""
    spelt = {str(value).lower(): value for value in values if value is not None}
    pairs = [("true", "false"), ("yes", "no"), ("y", "n"), ("是", "否"), *[("1", "0")] * FLAG(name)]
    return next((spelt[yes] for yes, no in pairs if yes in spelt and set(spelt) <= {yes, no}), None)


def beside(row: Sequence[Token], index: int, kind: str) -> list[Token]:
    before = [token for token in row[:index] if token.kind not in ("equals", "ending")][-1:]
    after = [token for token in row[index + 1 :] if token.kind not in ("equals", "ending")][:1]
    return [token for token in (*before, *after) if token.kind == kind]


def _meaning(asker: Asker, row: Sequence[Token], index: int, so_far: Segment) -> tuple[str, Value]:
    token = row[index]
    meanings: list[tuple[str, Value]] = list(token.meanings)
    for named in beside(row, index, "dimension"):
        meanings = [each for each in meanings if each[0] in named.meanings] or meanings
    if len({name for name, _ in meanings}) == 1:
        meanings = [each for each in meanings if str(each[1]) == token.text] or meanings
    if index and row[index - 1].kind == "and":
        meanings = [each for each in meanings if each[0] in so_far] or meanings
    if len(meanings) > 1:
        choices = [asker.reworded(token.start, token.end, f"{name}={value}") for name, value in meanings]
        raise asker.question("value", choices, words=token.text)
    return meanings[0]


def exclusions(row: Sequence[Token]) -> dict[int, list[int]]:
    """For the place of each "except", those of the values after it, and for each "以外", those before it."""
    found: dict[int, list[int]] = {}
    for index, token in enumerate(row):
        if token.kind not in ("except", "excepted"):
            continue
        step, joined, run = 1 if token.kind == "except" else -1, True, list[int]()
        for place in range(index + step, len(row) if step > 0 else -1, step):
            each = row[place]
            # A comma goes on with the list only if a value of the same dimension follows it.
            same = each.kind == "value" and bool(run) and each.meanings[0][0] == row[run[-1]].meanings[0][0]
            if each.kind == "value" and (joined or same):
                run, joined = [*run, place], False
            elif each.kind == "and":
                joined = True
            elif each.text != "," and (each.kind not in _BETWEEN or (run and each.kind in ("value", "filler"))):
                break
        found[index] = run
    return found

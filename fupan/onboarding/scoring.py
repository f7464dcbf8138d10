"""A dictionary's score, and the suggestions that would raise it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from fupan.errors import FupanError
from fupan.onboarding import names
from fupan.onboarding.phrases import say
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import DIALECT, parse_expression
from fupan.settings.fields import Language
from fupan.yaml_values import Place

WEIGHTS = {
    "descriptions": 25,
    "units": 15,
    "synonyms": 15,
    "keys": 15,
    "references": 15,
    "conflicts": 10,
    "platform": 5,
}
BROKEN_AT_MOST, CONFLICTING_AT_MOST = 60, 80


@dataclass(frozen=True)
class Suggestion:
    place: Place
    message: str
    value: Any = None
    """What accepting it writes. Without one, it needs the user's own words."""
    word: str | None = None
    """The item that accepting it takes out of the list at `place`."""

    @property
    def id(self) -> str:
        return ".".join(map(str, (*self.place, *filter(None, [self.word]))))


def score_parts(dictionary: Dictionary, sound: Sequence[bool], verified: Collection[str]) -> dict[str, float]:
    """`sound` has the outcome of each check, and `verified` the tables whose keys hold."""
    metrics, tables = dictionary.metrics.values(), dictionary.tables
    met = {
        "descriptions": [bool(each.description.strip()) for each in metrics]
        + [bool(each.description.strip()) for each in tables.values()],
        "units": [bool(each.unit) for each in metrics],
        "synonyms": [bool(each.synonyms) for each in metrics],
        "keys": [name in verified for name in tables],
        "references": sound,
        "platform": [any(each.reference for each in metrics)],
    }
    shares = {part: sum(passed) / max(len(passed), 1) for part, passed in met.items()}
    shares["conflicts"] = 0.5 ** len(list(conflicts(dictionary)))
    return {part: round(weight * shares[part], 1) for part, weight in WEIGHTS.items()}


def total(parts: dict[str, float], *, broken: bool) -> int:
    most = BROKEN_AT_MOST if broken else CONFLICTING_AT_MOST if parts["conflicts"] < WEIGHTS["conflicts"] else 100
    return min(round(sum(parts.values())), most)


def conflicts(dictionary: Dictionary) -> Iterator[Suggestion]:
    yield from _word_conflicts(dictionary)
    yield from _dimension_conflicts(dictionary)


def gaps(dictionary: Dictionary) -> Iterator[Suggestion]:
    language = dictionary.workspace.settings.language
    for name, table in dictionary.tables.items():
        if not table.description.strip():
            yield Suggestion(("tables", name, "description"), say(language, "check.table", name=name))
    taken = {word for name in dictionary.metrics for word in dictionary.words(name)}
    for name, metric in dictionary.metrics.items():
        spoken = ("" if names.HAN.search(name) else " ").join(names.words(name))
        fresh = [word for word in dict.fromkeys([*_synonyms(spoken, language), spoken]) if word not in taken]
        taken.update(fresh)
        proposed = {
            "description": _description(dictionary, name),
            "unit": names.unit_in(name) or _unit(dictionary, name),
            "synonyms": fresh or None,
            "better": "lower" if names.BURDEN(name) else "higher" if names.GAIN(name) else None,
        }
        for setting, value in proposed.items():
            if not str(getattr(metric, setting) or "").strip() and (value or setting != "better"):
                yield Suggestion(("metrics", name, setting), say(language, f"check.{setting}", name=name), value)
    if dictionary.metrics and not any(metric.reference for metric in dictionary.metrics.values()):
        yield Suggestion(("metrics", next(iter(dictionary.metrics)), "reference"), say(language, "check.reference"))


def _word_conflicts(dictionary: Dictionary) -> Iterator[Suggestion]:
    metrics, said = dictionary.metrics, partial(say, dictionary.workspace.settings.language)
    meanings = defaultdict(list)
    for name in metrics:
        for word in sorted(dictionary.words(name)):
            meanings[word].append(name)
    for word, meant in meanings.items():
        if len(meant) == 1:
            continue
        told = said("check.or").join(said("check.meaning", name=name, sql=metrics[name].sql) for name in meant)
        conflict = partial(said, "check.conflict", word=word, meanings=told)
        if listing := [(name, each) for name in meant for each in metrics[name].synonyms if each.casefold() == word]:
            name, synonym = listing[-1]
            message = conflict(remedy=said("check.take_synonym", name=name))
            yield Suggestion(("metrics", name, "synonyms"), message, word=synonym)
        elif labelled := [name for name in meant if name.casefold() != word]:
            message = conflict(remedy=said("check.relabel", name=labelled[-1]))
            yield Suggestion(("metrics", labelled[-1], "label"), message)
        else:
            yield Suggestion(("metrics", meant[-1]), conflict(remedy=said("check.rename")))


def _dimension_conflicts(dictionary: Dictionary) -> Iterator[Suggestion]:
    language = dictionary.workspace.settings.language
    first: dict[str, tuple[str, str]] = {}
    for table, settings in dictionary.tables.items():
        for name, sql in settings.dimensions.items():
            # Tables name their columns as they like, so only rules with values in them can disagree.
            if sql and (rule := _rule(sql)) is not None:
                other, known = first.setdefault(name, (table, sql))
                if _rule(known) != rule:
                    message = say(
                        language, "check.dimension", name=name, known=known, other=other, sql=sql, table=table
                    )
                    yield Suggestion(("tables", table, "dimensions", name), message)


def _rule(sql: str) -> list[str] | None:
    with suppress(FupanError):
        nodes = list(parse_expression(sql).walk())
        if any(node.key == "literal" for node in nodes):
            return [node.name if node.key == "literal" else node.key for node in nodes]
    return None


def _unit(dictionary: Dictionary, name: str) -> str | None:
    """Of a count, or of a share of counts."""
    with suppress(FupanError):
        measure = dictionary.measure(name)
        parts = measure.parts.values()
        if any(part.kind not in ("count", "distinct") for part in parts):
            return None
        if measure.shape == "sum":
            return say(dictionary.workspace.settings.language, "check_suggested.count_unit")
        if measure.shape == "ratio" and any(part.condition for part in parts) and "100" not in measure.expression:
            return "percent"
    return None


def _description(dictionary: Dictionary, name: str) -> str | None:
    """Only of a single aggregate: anything more deserves a person's words."""
    with suppress(FupanError):
        measure, language = dictionary.measure(name), dictionary.workspace.settings.language
        part, *_ = measure.parts.values()
        tree = dictionary.parsed(measure.definition.sql)
        if (call := (tree.this if tree.key == "filter" else tree).key) in ("count", "sum", "avg", "median"):
            kind = "rows" if part.argument is None else "distinct" if part.kind == "distinct" else call
            column = part.argument and (part.argument.name if part.argument.key == "column" else part.argument.sql())
            condition = part.condition and part.condition.unnest().sql(DIALECT)
            where = say(language, "check_suggested.where", condition=condition) if condition else ""
            return say(language, f"check_suggested.{kind}", column=column, table=part.table, where=where)
    return None


def _synonyms(spoken: str, language: Language) -> list[str]:
    families = (line.split(", ") for line in say(language, "check_suggested.synonyms").splitlines())
    return [word for family in families if spoken in family for word in family if word != spoken]

"""A dictionary's score, and the suggestions that would raise it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fupan.errors import FupanError
from fupan.onboarding import names
from fupan.onboarding.phrases import wording
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import parse_expression
from fupan.workspace import Place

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
    meanings = defaultdict(list)
    for name in dictionary.metrics:
        for word in sorted(dictionary.words(name)):
            meanings[word].append(name)
    for word, meant in meanings.items():
        if len(meant) == 1:
            continue
        told = " or ".join(f"{name} ({dictionary.metrics[name].sql})" for name in meant)
        message = f'"{word}" has conflicting definitions: it could mean {told}, so commands will ask which.'
        listing = [
            (name, each) for name in meant for each in dictionary.metrics[name].synonyms if each.casefold() == word
        ]
        if listing:
            name, synonym = listing[-1]
            yield Suggestion(("metrics", name, "synonyms"), f"{message} Take it from {name}.", word=synonym)
        elif labelled := [name for name in meant if name.casefold() != word]:
            yield Suggestion(("metrics", labelled[-1], "label"), f"{message} Give {labelled[-1]} another label.")
        else:
            yield Suggestion(("metrics", meant[-1]), f"{message} Rename one.")
    first: dict[str, tuple[str, str]] = {}
    for table, settings in dictionary.tables.items():
        for name, sql in settings.dimensions.items():
            # Tables name their columns as they like, so only rules with values in them can disagree.
            if sql and (rule := _rule(sql)) is not None:
                other, known = first.setdefault(name, (table, sql))
                if _rule(known) != rule:
                    message = f'dimension "{name}" has conflicting definitions: {known} in {other}, {sql} in {table}.'
                    yield Suggestion(("tables", table, "dimensions", name), f"{message} Agree on one, or rename one.")


def gaps(dictionary: Dictionary) -> Iterator[Suggestion]:
    language = dictionary.workspace.settings.language
    for name, table in dictionary.tables.items():
        if not table.description.strip():
            message = f"table {name} has no description. Say what one row is."
            yield Suggestion(("tables", name, "description"), message)
    taken = {word for name in dictionary.metrics for word in dictionary.words(name)}
    for name, metric in dictionary.metrics.items():
        spoken = ("" if names.HAN.search(name) else " ").join(names.words(name))
        kind = _kind(dictionary, name)
        fresh = [word for word in dict.fromkeys([*_synonyms(spoken, language), spoken]) if word not in taken]
        taken.update(fresh)
        proposed = {
            "description": _description(dictionary, name),
            "unit": names.unit_in(name) or _unit(kind, language),
            "synonyms": fresh or None,
            "better": "lower" if names.BURDEN(name) else "higher" if names.GAIN(name) else None,
        }
        for setting, value in proposed.items():
            if not str(getattr(metric, setting) or "").strip() and (value or setting != "better"):
                lack = "does not say which direction is good" if setting == "better" else f"has no {setting}"
                yield Suggestion(("metrics", name, setting), f"metric {name} {lack}.", value)
    if dictionary.metrics and not any(metric.reference for metric in dictionary.metrics.values()):
        name = next(iter(dictionary.metrics))
        message = "no metric is reconciled with a reference. Give one: {source: FILE, time: COLUMN, value: COLUMN}."
        yield Suggestion(("metrics", name, "reference"), message)


def _rule(sql: str) -> list[str] | None:
    with suppress(FupanError):
        nodes = list(parse_expression(sql).walk())
        if any(node.key == "literal" for node in nodes):
            return [node.name if node.key == "literal" else node.key for node in nodes]
    return None


def _kind(dictionary: Dictionary, name: str) -> str | None:
    with suppress(FupanError):
        measure = dictionary.measure(name)
        parts = list(measure.parts.values())
        if all(part.kind in ("count", "distinct") for part in parts):
            share = (
                measure.shape == "ratio" and any(part.condition for part in parts) and "100" not in measure.expression
            )
            return "count" if measure.shape == "sum" else "share" if share else None
    return None


def _unit(kind: str | None, language: str) -> str | None:
    if kind == "count":
        return str(wording(language)["count_unit"])
    return "percent" if kind == "share" else None


def _description(dictionary: Dictionary, name: str) -> str | None:
    """Only of a single aggregate: anything more deserves a person's words."""
    with suppress(FupanError):
        measure, phrases = dictionary.measure(name), wording(dictionary.workspace.settings.language)["describe"]
        part, *_ = measure.parts.values()
        tree = parse_expression(measure.definition.sql)
        call = (tree.this if tree.key == "filter" else tree).key
        kind = "rows" if part.argument is None else "distinct" if part.kind == "distinct" else call
        if call in phrases and kind in phrases:
            column = part.argument and (part.argument.name if part.argument.key == "column" else part.argument.sql())
            where = phrases["where"].format(condition=part.condition.unnest().sql("duckdb")) if part.condition else ""
            return str(phrases[kind].format(column=column, table=part.table, where=where))
    return None


def _synonyms(spoken: str, language: str) -> list[str]:
    family: list[str] = next((each for each in wording(language)["synonyms"] if spoken in each), [])
    return [word for word in family if word != spoken]

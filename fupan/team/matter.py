"""What a question or a remark is about: the things that it names, their rows, and the time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from fupan.ask.date_words import NUMERIC_DAY
from fupan.ask.dates import When
from fupan.ask.days import add_holidays
from fupan.ask.values import find_values
from fupan.ask.vocabulary import Token, Vocabulary, fold, key, listed_words, tidy
from fupan.errors import FupanError, InputError
from fupan.evidence import Clue
from fupan.inspection.grid import to_local, to_utc
from fupan.investigation.loading import find_extent
from fupan.periods import DAY, WEEK, midnight
from fupan.settings.fields import Segment
from fupan.team.lineage import Lineage, lineage_of
from fupan.team.premises import read_ways, unknown_values
from fupan.team.specialists import Specialist
from fupan.team.window import Window, plainer, read_window, take_clocks
from fupan.warehouse.activity import impatient
from fupan.warehouse.door import open_warehouse
from fupan.wording import phrases
from fupan.workspace import Workspace

SCOPE_SECONDS, GLANCE_SECONDS = 15, 3
MOST_TABLES = 12
LONGEST_CLOSURE = 2 * WEEK

Named = tuple[int, int, Clue]
"""With its place in the text."""


@dataclass(frozen=True)
class Matter:
    clues: list[Clue] = field(default_factory=list)
    scope: Segment = field(default_factory=dict)
    window: Window | None = None
    ways: dict[str, int] = field(default_factory=dict)
    """Which way each metric is said to have gone."""
    strangers: list[str] = field(default_factory=list)
    """What reads as a value, and is none."""
    excludes: bool = False
    """It leaves some values out, which a scope cannot."""


def read_matter(
    workspace: Workspace,
    run: str,
    words: str,
    now: datetime,
    specialists: Mapping[str, Specialist],
    asked: Sequence[Clue] = (),
) -> Matter:
    """Unlike a request for a figure, it may hold any other words. A remark's values may be of what was `asked`."""
    lineage, zone, written, clues = lineage_of(workspace), workspace.settings.zone, tidy(words), []
    for check in (check for specialist in specialists.values() for check in specialist.checks):
        if check.pattern:
            clues += [Clue(kind=check.takes[0], name=m[m.lastindex or 0]) for m in check.pattern.finditer(written)]
            written = tidy(check.pattern.sub(" ", written))
    rest, named = _take_names(fold(written), lineage, specialists)
    clues, timed = list(dict.fromkeys([*(clue for _, _, clue in named), *clues])), plainer(rest)
    untimed, clocks = take_clocks(timed)
    vocabulary, today = Vocabulary(lineage.dictionary), now.astimezone(zone).date()
    tokens = vocabulary.scan(untimed := tidy(untimed), today)
    if not (window := read_window(timed, _dates(untimed, tokens), clocks, now, zone)):
        add_holidays(vocabulary, workspace, untimed, today)
        window = read_window(timed, _dates(untimed, vocabulary.scan(untimed, today)), clocks, now, zone)
    if not (window or asked) and (day := NUMERIC_DAY.search(untimed)):  # Else the answer would be about other days.
        raise InputError(phrases(workspace.settings.language)["request.numeric_day"].format(words=day[0]))

    mentions = [(start, end, clue.name) for start, end, clue in named if clue.kind == "metric"]
    ways, metrics = read_ways(rest, mentions, lineage.dictionary.metrics), [*clues, *asked]
    tables = {table.name: None for clue in metrics if clue.kind == "metric" for table in lineage.upstream(clue)}
    if not metrics and len(lineage.dictionary.tables) <= MOST_TABLES:  # Everything is surveyed, within any value named.
        tables = {name: None for name, table in lineage.dictionary.tables.items() if table.time}
    is_open = tables and any(token.kind == "unknown" for token in tokens)
    if not (is_open and _learn_values(workspace, run, vocabulary, list(tables), written)):
        return Matter(clues, {}, window, ways)
    tokens, scope = vocabulary.scan(written, today), Segment()
    for token in tokens:
        if token.kind == "value":
            name = token.meanings[0][0]  # Of that dimension, every spelling: "north" and "NORTH".
            scope.setdefault(name, []).extend(value for dimension, value in token.meanings if dimension == name)
    if scope and any(token.kind.startswith("except") and rest[token.start] != " " for token in tokens):
        return Matter(clues, {}, window, ways, excludes=True)
    return Matter(clues, scope, window, ways, list(dict.fromkeys(unknown_values(written, rest, tokens, mentions))))


def latest_window(workspace: Workspace, run: str, clues: Sequence[Clue], now: datetime) -> Window:
    """The last 24 hours, or since the last day with rows, so that on Monday a table of business days shows Friday."""
    lineage, zone, starts = lineage_of(workspace), workspace.settings.zone, [now - DAY]
    named = {each.name for clue in clues for each in (clue, *lineage.upstream(clue)) if each.kind == "table"}
    if tables := [name for name, table in lineage.dictionary.tables.items() if name in named and table.time]:
        yesterday = (local := to_local(now, zone)).date() - DAY
        with suppress(FupanError), open_warehouse(impatient(workspace, GLANCE_SECONDS), run) as warehouse:
            lasts = (find_extent(warehouse, table, local, local - LONGEST_CLOSURE).last for table in tables)
            starts += (to_utc(midnight(last.date()), zone) for last in lasts if last and last.date() < yesterday)
    return min(starts), now


def _dates(text: str, tokens: Sequence[Token]) -> list[When]:
    """The year of 3/2/2026 is no date by itself."""
    within = {at for day in NUMERIC_DAY.finditer(text) for at in range(day.start() + 1, day.end())}
    return [token.meanings[0] for token in tokens if token.kind == "date" and token.start not in within]


def _take_names(text: str, lineage: Lineage, specialists: Mapping[str, Specialist]) -> tuple[str, list[Named]]:
    """The longest name wins. Where a table and a metric share one, a word such as "table" beside it decides."""
    meanings: dict[str, list[Clue]] = defaultdict(list)
    spaced = re.sub("[_-]", " ", text)
    for word, clue in _names(lineage, specialists):
        if (word := key(word)) and word.removesuffix("s") in spaced and clue not in meanings[word]:
            meanings[word].append(clue)
    found: list[Named] = []
    kinds = {kind: "|".join(words) for kind, words in listed_words("diagnosis_words").items()}
    for word in sorted(meanings, key=len, reverse=True):
        stem = re.escape(word.removesuffix("s") if len(word) > 4 else word).replace(r"\ ", "[ _-]")
        for match in re.finditer(rf"(?<![a-z0-9_]){stem}s?(?![a-z0-9_])" if word.isascii() else stem, text):
            before, after = text[: match.start()].rstrip(" `'\"「"), text[match.end() :].lstrip(" `'\"」")
            said = [
                kind for kind, words in kinds.items() if re.search(f"(?:{words})$", before) or re.match(words, after)
            ]
            first = meanings[word][0]
            tables = lineage.upstream(first) if first.kind == "metric" else []
            meant = [each for each in [*meanings[word], *tables] if each.kind in said]
            meant = meant or [each for each in meanings[word] if each.kind == first.kind]
            found += [(*match.span(), each) for each in meant]
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    return text, sorted(found, key=lambda each: each[0])


def _names(lineage: Lineage, specialists: Mapping[str, Specialist]) -> Iterator[tuple[str, Clue]]:
    settings = lineage.dictionary.workspace.settings
    for clue in lineage.known:
        words = [clue.name]
        if clue.kind == "metric":
            words += lineage.dictionary.words(clue.name)
        elif clue.kind == "table":
            words.append(settings.tables[clue.name].source.table or "")
        elif clue.kind == "job":
            words += [*settings.jobs[clue.name].flow, *settings.jobs[clue.name].deployment]
        yield from ((word, clue) for word in words)
    for specialist in specialists.values():
        for _, source, service in specialist.feeds:
            yield from ((word, source) for word in (source.name, service))


def _learn_values(workspace: Workspace, run: str, vocabulary: Vocabulary, tables: list[str], text: str) -> bool:
    """False if a table cannot be read, which is what the team is here to find."""
    try:
        with open_warehouse(impatient(workspace, SCOPE_SECONDS), run) as warehouse:
            for table in tables:
                for name in warehouse.dictionary.reachable(table):
                    vocabulary.add_values(name, find_values(warehouse, table, name, text).found)
    except FupanError:
        return False
    return True

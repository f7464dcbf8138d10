"""What a question, a remark or an incident is about: the things that it names, their rows, and the time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from fupan.ask.values import find_values
from fupan.ask.vocabulary import Vocabulary, fold, key, listed_words, tidy
from fupan.errors import FupanError, InputError
from fupan.evidence import Clue
from fupan.incidents import Incident
from fupan.inspection.disclosure import disclosed
from fupan.inspection.rounds import parse_time
from fupan.periods import DAY, HOUR
from fupan.settings.fields import Language, Segment, Value
from fupan.store.database import connect
from fupan.store.incidents import find_incident
from fupan.store.runs import new_run
from fupan.team.lineage import Lineage
from fupan.team.specialists import Specialist, find_specialists
from fupan.team.window import LONGEST, Window, plainer, read_window, take_clocks
from fupan.voice import Voice
from fupan.warehouse.activity import impatient
from fupan.warehouse.door import open_warehouse
from fupan.wording import language_of, phrases, printable
from fupan.workspace import Workspace

LONGEST_QUESTION, SCOPE_SECONDS = 1000, 15


@dataclass(frozen=True)
class Matter:
    clues: list[Clue] = field(default_factory=list)
    scope: Segment = field(default_factory=dict)
    window: Window | None = None


@dataclass(frozen=True)
class Inquiry:
    workspace: Workspace
    run: str
    question: str
    now: datetime
    window: Window
    clues: list[Clue]
    scope: Segment
    began: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def voice(self) -> Voice:
        return Voice(self.workspace.settings, self.now.astimezone(self.workspace.settings.zone).year)

    def name(self, clue: Clue) -> str:
        """Such as "table orders"."""
        voice = self.voice
        with suppress(KeyError):
            name = voice.metric(clue.name) if clue.kind == "metric" else clue.name
            return voice.say(f"diagnosis_clue.{clue.kind}", name=name)
        return f"{clue.kind.replace('_', ' ')} {clue.name}"

    def member(self, name: str) -> str:
        return str(phrases(self.workspace.settings.language).get(f"diagnosis_member.{name}", name))


def open_inquiry(
    workspace: Workspace,
    question: str | None,
    incident: str | None,
    at: str | None,
    language: Language | None,
    run: str | None,
) -> Inquiry:
    """With no time in it, a question is about the last day."""
    question = printable(question or "").strip()
    if not (question or incident):
        raise InputError('a diagnosis needs a question, such as "why did orders drop today?", or --incident ID.')
    if len(question) > LONGEST_QUESTION:
        raise InputError(f"the question is longer than the limit of {LONGEST_QUESTION:,} characters. Shorten it.")
    if run is not None and not re.fullmatch(r"\w[\w-]{0,39}", run, re.ASCII):
        raise InputError("a run's id is at most 40 letters, digits and hyphens. Leave it out to be given one.")
    if language not in (None, "en", "zh"):
        raise InputError(f'language "{language}" is not known. Choose en or zh.')
    settings, clock = workspace.settings, datetime.now(UTC)
    spoken = language_of(question) if question else settings.language
    workspace = replace(workspace, settings=settings.speaking(language or spoken))
    workspace = impatient(workspace, settings.diagnosis.query_seconds)

    run = run or new_run(clock.astimezone(settings.zone))
    now, known = parse_time(at, settings) if at else clock, Matter()
    if incident:
        found = _find_incident(workspace, incident.strip())
        now = now if at else _last_seen(workspace, found, clock)
        known = _about_incident(workspace, found, now)
        question = question or Voice(workspace.settings, now.year).say("diagnosis.incident", id=found.id)
    asked = read_matter(workspace, run, question.replace(incident or "\0", " "), now, find_specialists(workspace))
    window = asked.window or known.window or (now - DAY, now)
    clues = list(dict.fromkeys([*asked.clues, *known.clues]))
    return Inquiry(workspace, run, question, now, window, clues, known.scope | asked.scope)


def read_matter(
    workspace: Workspace,
    run: str,
    words: str,
    now: datetime,
    specialists: Mapping[str, Specialist],
    asked: Sequence[Clue] = (),
) -> Matter:
    """Unlike a request for a figure, it may hold any other words. A remark's values may be of what was `asked`."""
    lineage, zone, clues = Lineage(workspace), workspace.settings.zone, []
    written = tidy(words)
    for check in (check for specialist in specialists.values() for check in specialist.checks):
        if check.pattern:
            clues += [Clue(kind=check.takes[0], name=m[m.lastindex or 0]) for m in check.pattern.finditer(written)]
            written = check.pattern.sub(" ", written)
    text, named = _take_names(fold(written), lineage, specialists)
    clues, timed = [*named, *clues], plainer(text)
    text, clocks = take_clocks(timed)
    vocabulary, today = Vocabulary(lineage.dictionary), now.astimezone(zone).date()
    tokens = vocabulary.scan(text := tidy(text), today)
    dates = [token.meanings[0] for token in tokens if token.kind == "date"]
    scope: Segment = {}
    kinds = {token.kind for token in tokens}
    if "unknown" in kinds and not any(kind.startswith("except") for kind in kinds):
        scope = _read_scope(workspace, run, lineage, [*clues, *asked], written, now)
    return Matter(list(dict.fromkeys(clues)), scope, read_window(timed, dates, clocks, now, zone))


def _take_names(text: str, lineage: Lineage, specialists: Mapping[str, Specialist]) -> tuple[str, list[Clue]]:
    """The longest name wins. Where a table and a metric share one, a word such as "table" beside it decides."""
    meanings: dict[str, list[Clue]] = defaultdict(list)
    for word, clue in _names(lineage, specialists):
        meanings[key(word)] += [clue] * (clue not in meanings[key(word)])
    found: list[tuple[int, list[Clue]]] = []
    kinds = {kind: "|".join(words) for kind, words in listed_words("diagnosis_words").items()}
    for word in sorted(filter(None, meanings), key=len, reverse=True):
        stem = re.escape(word.removesuffix("s") if len(word) > 4 else word).replace(r"\ ", "[ _-]")
        for match in re.finditer(rf"(?<![a-z0-9_]){stem}s?(?![a-z0-9_])" if word.isascii() else stem, text):
            before, after = text[: match.start()].rstrip(" `'\"「"), text[match.end() :].lstrip(" `'\"」")
            said = [
                kind for kind, words in kinds.items() if re.search(f"(?:{words})$", before) or re.match(words, after)
            ]
            first = meanings[word][0]
            meant = [
                each
                for each in [*meanings[word], *lineage.upstream(first) * (first.kind == "metric")]
                if each.kind in said
            ]
            found.append((match.start(), meant or [each for each in meanings[word] if each.kind == first.kind]))
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    return text, [clue for _, clues in sorted(found, key=lambda each: each[0]) for clue in clues]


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


def _read_scope(
    workspace: Workspace, run: str, lineage: Lineage, clues: list[Clue], text: str, now: datetime
) -> Segment:
    """The values that it names, of its metrics' dimensions."""
    tables = dict.fromkeys(table.name for clue in clues if clue.kind == "metric" for table in lineage.upstream(clue))
    if not tables:
        return {}
    vocabulary, scope = Vocabulary(lineage.dictionary), defaultdict[str, list[Value]](list)
    # A table that cannot be read is what the team is here to find.
    with suppress(FupanError), open_warehouse(impatient(workspace, SCOPE_SECONDS), run) as warehouse:
        for table in tables:
            for name in lineage.dictionary.reachable(table):
                vocabulary.add_values(name, find_values(warehouse, table, name, text).found)
    for token in vocabulary.scan(text, now.date()):
        if token.kind == "value":
            name = token.meanings[0][0]  # Of that dimension, every spelling: "north" and "NORTH".
            scope[name] += [value for dimension, value in token.meanings if dimension == name]
    return dict(scope)


def _find_incident(workspace: Workspace, id: str) -> Incident:
    with connect(workspace) as store, store.begin():
        found = find_incident(store, id)
    if not (seen := disclosed(workspace, workspace.caller, [found])):
        raise InputError(f'this workspace has no incident "{id}". `fupan incidents` lists those that are going on.')
    return seen[0]


def _last_seen(workspace: Workspace, incident: Incident, clock: datetime) -> datetime:
    """An old incident is diagnosed as of its own time."""
    delay = max((table.lateness for table in workspace.settings.tables.values()), default=timedelta())
    seen = max([incident.end + delay, *(told.at for told in incident.told)])
    return clock if incident.end <= clock <= seen + DAY else seen


def _about_incident(workspace: Workspace, incident: Incident, now: datetime) -> Matter:
    if now <= incident.start - HOUR:
        raise InputError(f"incident {incident.id} began after that time. Give a later --at, or none.")
    places = [place for strand in incident.strands for place in strand.places or [strand.subject]]
    clues = [Clue(kind=kind, name=name) for kind, _, name in (place.partition(":") for place in places)]
    monitors = workspace.settings.monitors
    clues = [
        Clue(kind="metric", name=monitors[clue.name].metric)
        if clue.kind == "monitor" and clue.name in monitors
        else clue
        for clue in clues
    ]
    end, known = now if incident.live else min(now, incident.end), Lineage(workspace).known
    window = max(min(incident.start, end - HOUR), end - LONGEST), end
    return Matter([clue for clue in clues if clue in known], incident.watched, window)

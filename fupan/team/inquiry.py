"""Opening a diagnosis from a question or an incident."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from fupan.errors import InputError
from fupan.evidence import Clue
from fupan.incidents import Incident
from fupan.inspection.disclosure import find_disclosed
from fupan.inspection.overview import watched_metrics
from fupan.inspection.rounds import parse_time
from fupan.periods import DAY, HOUR
from fupan.replies import require_short
from fupan.settings.fields import Language, Segment
from fupan.store.runs import new_run
from fupan.team.lineage import lineage_of
from fupan.team.matter import Matter, latest_window, read_matter
from fupan.team.specialists import find_specialists
from fupan.team.window import LONGEST, Window
from fupan.voice import Voice
from fupan.warehouse.activity import impatient
from fupan.wording import language_of, phrases, printable
from fupan.workspace import Workspace


@dataclass(frozen=True)
class Inquiry:
    workspace: Workspace
    run: str
    question: str
    now: datetime
    window: Window
    clues: list[Clue]
    scope: Segment
    said: Matter
    """The question's own words."""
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
    question = printable(question or "").strip()
    if not (question or incident):
        raise InputError('a diagnosis needs a question, such as "why did orders drop today?", or --incident ID.')
    require_short(question)
    if run is not None and not re.fullmatch(r"\w[\w-]{0,39}", run, re.ASCII):
        raise InputError("a run's id is at most 40 letters, digits and hyphens. Leave it out to be given one.")
    if language not in (None, "en", "zh"):
        raise InputError(f'language "{language}" is not known. Choose en or zh.')
    settings, clock = workspace.settings, datetime.now(UTC)
    spoken = language_of(question, settings.language)
    workspace = replace(workspace, settings=settings.speaking(language or spoken))
    workspace = impatient(workspace, settings.diagnosis.query_seconds)

    run = run or new_run(clock.astimezone(settings.zone))
    now, known = parse_time(at, settings) if at else clock, Matter()
    if incident:
        found = find_disclosed(workspace, incident.strip())
        now = now if at else _last_seen(workspace, found, clock)
        known = _about_incident(workspace, found, now)
        question = question or Voice(workspace.settings, now.year).say("diagnosis.incident", id=found.id)
    asked = read_matter(workspace, run, question.replace(incident or "\0", " "), now, find_specialists(workspace))
    clues = list(dict.fromkeys([*asked.clues, *known.clues]))
    window = asked.window or known.window or latest_window(workspace, run, clues, now)
    return Inquiry(workspace, run, question, now, window, clues, known.scope | asked.scope, asked)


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
    lineage = lineage_of(workspace)
    watched = watched_metrics(lineage.dictionary)
    clues = [
        Clue(kind="metric", name=watched[clue.name]) if clue.kind == "monitor" and clue.name in watched else clue
        for clue in clues
    ]
    end, known = now if incident.live else min(now, incident.end), set(lineage.known)
    window = max(min(incident.start, end - HOUR), end - LONGEST), end
    return Matter([clue for clue in clues if clue in known], incident.watched, window)

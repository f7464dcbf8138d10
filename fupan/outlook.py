"""How things stand at one time: what an inspection's report and the digest show, free of wording."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from fupan.brief import Occasion
from fupan.incidents import Incident, News
from fupan.jobs import JobHealth
from fupan.prose import Prose
from fupan.settings.fields import Segment


@dataclass(frozen=True)
class Risk:
    kind: Literal["job", "leaning", "occasion", "idle"]
    """`idle` means that inspections themselves have stopped."""
    notify: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    job: JobHealth | None = None
    metric: str = ""
    segment: Segment = field(default_factory=dict)
    direction: int = 0
    occasion: Occasion | None = None
    since: datetime | None = None


@dataclass(frozen=True)
class Step:
    place: str
    state: Literal["fine", "faulty", "recovered", "unwatched"]


@dataclass(frozen=True)
class Watched:
    """A monitor or a table, and how far it has been judged."""

    place: str
    through: datetime | None
    series: int = 0


@dataclass(frozen=True)
class Outlook:
    mode: Literal["live", "look", "replay", "digest"]
    run: str
    start: datetime
    at: datetime
    incidents: list[Incident]
    """Those that are going on or have just ended, with those that they absorb."""
    news: list[News]
    watched: list[Watched]
    jobs: int
    chains: dict[str, list[Step]]
    risks: list[Risk]
    summary: Prose | None = None
    """A model's, of the new incidents."""

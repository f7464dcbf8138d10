"""Which time an inspection looks at, and how far each monitor and table had been judged before."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import Connection

from fupan.claims import Frozen
from fupan.errors import InputError
from fupan.inspection.grid import STEPS, Grain, floor, to_utc
from fupan.periods import DAY, HOUR, YEARS, Period
from fupan.settings import Settings
from fupan.settings.fields import Segment
from fupan.store.database import connect
from fupan.store.marks import read_marks, set_mark
from fupan.workspace import Workspace

REVISED: dict[Grain, timedelta] = {"hour": 48 * HOUR, "day": 4 * DAY}
"""How far back late rows still change a verdict."""
CAUGHT_UP = 14 * DAY
LONGEST_REPLAY = 366
MARKS = "inspected:"


class Progress(Frozen):
    definition: str
    since: datetime
    """The end of the first bucket that was judged. What was over by then is no incident."""
    through: datetime
    series: int = 0
    leaning: list[tuple[Segment, int]] = []
    """Segments that have stayed close to the threshold, each with its direction."""


@dataclass(frozen=True)
class Round:
    mode: Literal["live", "look", "replay"]
    """Only a live round stores or sends anything. A look is at an hour before the latest that was inspected."""
    at: datetime
    opens: datetime
    """The first moment that is inspected: earlier than `at` in a replay."""
    workspace: Workspace
    progress: dict[str, Progress] = field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        return self.workspace.settings

    @property
    def hour(self) -> datetime:
        return floor(self.at, "hour", self.settings.zone)

    @property
    def run(self) -> str:
        """The same for every run of one hour."""
        hours = [self.opens - HOUR, self.hour] if self.mode == "replay" else [self.hour]
        return "-to-".join(f"{hour.astimezone(self.settings.zone):%Y%m%d-%H%z}".replace("+", "p") for hour in hours)

    def window(self, name: str, definition: str, grain: Grain, due: datetime) -> tuple[datetime, datetime]:
        """From when buckets are judged, and since when their incidents count."""
        known = self.progress.get(name)
        if known is None or known.definition != definition:
            since = floor(min(due, self.opens), grain, self.settings.zone)
            return since - STEPS[grain] - REVISED[grain], since
        return max(min(known.through, due), due - CAUGHT_UP) - REVISED[grain], known.since


def plan_round(workspace: Workspace, at: str | None, replay: str | None) -> Round:
    settings, now = workspace.settings, datetime.now(UTC).replace(microsecond=0)
    if not (settings.monitors or settings.jobs or settings.chains):
        raise InputError("fupan.yaml has nothing to inspect. Add `monitors: {NAME: {metric: METRIC}}`, or `jobs`.")
    if replay is not None:
        if at is not None:
            raise InputError("give either --at or --replay, and not both.")
        if len(period := Period.parse(replay)) > LONGEST_REPLAY:
            raise InputError(f"period {period} is longer than the limit of {LONGEST_REPLAY} days. Replay it in pieces.")
        start, end = (to_utc(moment, settings.zone) for moment in period.span)
        # A period that is under way ends with the clock. One wholly ahead of it is of simulated data.
        end = min(end, floor(now, "hour", settings.zone)) if start + HOUR <= now else end
        return Round("replay", end, start + HOUR, workspace)

    moment = now if at is None else parse_time(at, settings)
    latest, progress = read_progress(workspace)
    if latest is None or latest <= floor(moment, "hour", settings.zone):
        return Round("live", moment, moment, workspace, progress)
    # A mistyped year must not stop the inspections of the present.
    return Round("live" if at is None and latest > now + HOUR else "look", moment, moment, workspace)


def read_progress(workspace: Workspace) -> tuple[datetime | None, dict[str, Progress]]:
    """The latest hour that was inspected, and how far each monitor and table had got."""
    with connect(workspace) as store, store.begin():
        marks = read_marks(store, MARKS)
    latest = datetime.fromisoformat(marks.pop("")) if "" in marks else None
    return latest, {name: Progress.model_validate(mark) for name, mark in marks.items()}


def save_progress(store: Connection, round: Round, progress: dict[str, Progress]) -> None:
    for name, mark in {"": round.hour, **progress}.items():
        set_mark(store, MARKS + name, mark)


def parse_time(text: str, settings: Settings) -> datetime:
    day, _, clock = text.strip().replace("T", " ").partition(" ")
    try:
        period = Period.parse(day)
        clock = clock.strip() or "00:00"
        moment = datetime.fromisoformat(f"{period.first} {'0' * (clock[1:2] == ':')}{clock}")
        if len(period) > 1 or moment.year not in YEARS:
            raise ValueError
    except ValueError:
        raise InputError(
            f'time "{text}" is not understood. Write 2026-03-02T14:00, or add an offset: +08:00.'
        ) from None
    return moment.astimezone(UTC) if moment.tzinfo else to_utc(moment, settings.zone)

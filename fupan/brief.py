"""What a retrospective is about. It is confirmed once and frozen, so no later step can drift out of scope."""

from collections.abc import Collection, Iterable
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SerializationInfo, ValidationError, field_serializer

from fupan.callers import Caller
from fupan.claims import Frozen
from fupan.errors import InputError
from fupan.periods import DAY, STEP_DAYS, Grain, Period, Span, around, midnight, steps_of
from fupan.settings import Settings
from fupan.settings.calendar import Campaign
from fupan.settings.fields import Days, Language, Names, Segment, Text
from fupan.workspace import Workspace

BaselineKind = Literal["weekdays", "previous", "last-year", "given"]
Style = Literal["full", "brief", "monthly"]
Reader = Literal["rules", "model"]


class Request(Frozen):
    """What the user asked for, as written."""

    metrics: Names = []
    """Names or synonyms, or the whole request in words."""
    period: Text | None = None
    baseline: Text | None = None
    where: Names = []
    campaign: str | None = None
    language: Language | None = None
    recipe: str | None = None
    style: Style | None = None
    today: Text | None = None
    """The day that "last week" is seen from."""
    role: str | None = None
    user: str | None = None

    @classmethod
    def of(cls, **options: object) -> Self:
        try:
            return cls.model_validate({name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{problem['loc'][0]}: {problem['msg']}, as on the command line.") from None


class Understood(Request):
    """A request whose words have been read. Its metrics are names, and its period is days."""

    words: str | None = None
    read_by: Reader | None = None
    scope: Segment = {}
    """What the words select, in the data's own values. `where` speaks of other dimensions."""
    excluded: Segment = {}
    """The values that the words leave out. `scope` lists the rest."""
    constraints: list[str] = []
    remarks: list[str] = []
    """Whatever about the reading the user might not expect."""


class Occasion(Frozen):
    """Days that are not ordinary."""

    kind: Literal["holiday", "workday", "event", "no_data"]
    name: str = ""
    period: Days
    scope: Segment = {}


def touching(occasions: Iterable[Occasion], days: Collection[date]) -> list[Occasion]:
    return [occasion for occasion in occasions if any(day in occasion.period for day in days)]


class Windows(Frozen):
    period: Days
    """As it was asked for."""
    baseline: BaselineKind
    like: dict[date, tuple[date, ...]]
    """Each day under review, with the baseline days that stand for it. Days that are not loaded yet are absent."""
    earlier: tuple[Days, ...]
    """Windows as long as the period, for figures that neither add nor pool."""
    history: tuple[date, ...]
    left_out: tuple[Occasion, ...] = ()
    cutoff: time | None = None
    cut_days: tuple[date, ...] = ()
    """When the last day is loaded only up to `cutoff`, the days that are compared with it end there too."""
    step: Grain = "day"
    """What the tables are kept by. A longer step stands as one day wherever a day is meant, and goes by its first."""

    @property
    def days(self) -> tuple[date, ...]:
        return tuple(self.like)

    @property
    def baseline_days(self) -> tuple[date, ...]:
        return tuple(sorted({day for days in self.like.values() for day in days}))

    @property
    def baseline_calendar(self) -> list[date]:
        return self.calendar(self.baseline_days)

    @property
    def partial(self) -> bool:
        return self.end < self.period.span[1]

    @property
    def end(self) -> datetime:
        return self.spans(self.days)[-1][1]

    def step_at(self, day: date) -> Period:
        return around(day, self.step, weekday=self.period.first.weekday())

    def steps(self, days: Period) -> list[date]:
        return [step.first for step in steps_of(days, self.step, self.period.first.weekday())]

    def steps_before(self, day: date) -> int:
        """How far a step lies before the period. It is below zero for later ones."""
        return round((self.period.first - day).days / STEP_DAYS[self.step])

    def calendar(self, days: Iterable[date]) -> list[date]:
        """Every day of these steps."""
        return sorted(set(days) if self.step == "day" else {each for day in days for each in self.step_at(day).days})

    def spans(self, days: Iterable[date]) -> list[Span]:
        found: list[Span] = []
        for day in self.calendar(days):
            start = found.pop()[0] if found and found[-1][1] == midnight(day) else midnight(day)
            cut = self.cutoff is not None and day in self.cut_days
            found.append((start, datetime.combine(day, self.cutoff) if self.cutoff and cut else midnight(day + DAY)))
        return found


class Loading(Frozen):
    """How far a table is loaded, seen from the period. Times are local."""

    table: str
    through: datetime
    """At most the period's end."""
    first_day: date | None
    rows: dict[date, int]
    busy_days: tuple[date, ...]
    """The days that normally have rows. An empty one is a gap; any other empty day is a zero."""
    busy_hours: dict[datetime, int]
    """The period's hours that normally have rows, and how many they have."""
    hourly: bool
    """Whether rows have a time of day."""


class Brief(Frozen):
    run: str
    created_at: datetime
    version: str
    metrics: list[str]
    scope: Segment
    windows: Windows
    """Those of the first metric. `of` gives any metric's."""
    other_windows: dict[str, Windows] = {}
    """Those of the metrics whose tables are loaded differently."""
    campaign_name: str | None = None
    filtered: bool = False
    """Whether the scope is narrower than the campaign's own."""
    occasions: tuple[Occasion, ...]
    """Holidays and events in the period or its baseline."""
    loadings: dict[str, Loading]
    signals: list[str] = []
    """Other metrics that a model may ask to have weighed as evidence. Their definitions are in `settings` too."""
    words: str | None = None
    """The request, if it was made in words."""
    read_by: Reader | None = None
    """Who read the words."""
    constraints: list[str] = []
    """What the user said besides, which every prompt keeps."""
    recipe: str | None = None
    style: Style = "full"
    caller: Caller = Field(default_factory=Caller)
    settings: Settings
    """The definitions as they stood, so that a replay computes the same thing."""
    root: Path = Field(Path(), exclude=True)
    replay: bool = Field(False, exclude=True)

    @field_serializer("settings")
    def _without_references(self, settings: Settings, info: SerializationInfo) -> dict[str, Any]:
        """Their addresses and headers may hold a secret that someone typed in."""
        return settings.model_dump(mode=info.mode, exclude={"metrics": {"__all__": {"reference"}}})

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.root, self.settings, caller=self.caller)

    @property
    def campaign(self) -> Campaign | None:
        return self.settings.campaigns[self.campaign_name] if self.campaign_name else None

    def of(self, metric: str) -> "Brief":
        """The brief of the metrics that have this one's windows."""
        return next((group for group in self.groups if metric in group.metrics), self)

    @property
    def groups(self) -> list["Brief"]:
        """The metrics by their windows. A late table must not cut short the metrics that do not read it."""
        if not self.other_windows:
            return [self]
        found: list[Brief] = []
        for name in self.metrics:
            windows = self.other_windows.get(name, self.windows)
            if all(group.windows != windows for group in found):
                alike = [other for other in self.metrics if self.other_windows.get(other, self.windows) == windows]
                found.append(self.model_copy(update={"metrics": alike, "windows": windows, "other_windows": {}}))
        return found

    def occasions_in(self, days: Collection[date]) -> list[Occasion]:
        return touching(self.occasions, days)

    def aware(self, local: datetime) -> datetime:
        return local.replace(tzinfo=self.settings.zone)

"""Consecutive local hours or days."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal, Self
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from fupan.periods import DAY, HOUR, Span, midnight

Grain = Literal["hour", "day"]
STEPS: dict[Grain, timedelta] = {"hour": HOUR, "day": DAY}


def to_local(moment: datetime, zone: ZoneInfo) -> datetime:
    """The wall clock's reading. Its `fold` still tells autumn's two 01:00 hours apart."""
    return moment.astimezone(zone).replace(tzinfo=None)


def to_utc(local: datetime, zone: ZoneInfo) -> datetime:
    return local.replace(tzinfo=zone).astimezone(UTC)


def floor(moment: datetime, grain: Grain, zone: ZoneInfo) -> datetime:
    local = to_local(moment, zone)
    return to_utc(midnight(local.date()) if grain == "day" else local.replace(minute=0, second=0, microsecond=0), zone)


@dataclass(frozen=True)
class Grid:
    grain: Grain
    zone: ZoneInfo
    edges: list[datetime]
    """In UTC. Bucket `n` lasts from edge `n` to the next."""

    @classmethod
    def between(cls, start: datetime, end: datetime, grain: Grain, zone: ZoneInfo) -> Self:
        """From the bucket that holds `start` to the last one that is complete at `end`."""
        first, last = floor(start, grain, zone), floor(end, grain, zone)
        if grain == "hour":
            return cls(grain, zone, [last - HOUR * back for back in range((last - first) // HOUR, -1, -1)])
        opens, closes = to_local(first, zone).date(), to_local(last, zone).date()
        return cls(grain, zone, [to_utc(midnight(opens + DAY * n), zone) for n in range((closes - opens).days + 1)])

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def step(self) -> timedelta:
        return STEPS[self.grain]

    @cached_property
    def clock(self) -> NDArray[np.datetime64]:
        return np.array([to_local(edge, self.zone) for edge in self.edges[:-1]], "datetime64[s]")

    @cached_property
    def instants(self) -> NDArray[np.datetime64]:
        return np.array([edge.replace(tzinfo=None) for edge in self.edges[:-1]], "datetime64[s]")

    @cached_property
    def repeated(self) -> NDArray[np.bool_]:
        """The hours that the wall clock cannot tell apart."""
        return np.isin(self.clock, self.clock[1:][self.clock[1:] == self.clock[:-1]])

    @cached_property
    def blurred(self) -> NDArray[np.bool_]:
        """Those, and the hour that takes in any row whose time the wall clock skipped."""
        return np.asarray(self.repeated | (np.diff(self.clock, prepend=self.clock[:1]) > np.timedelta64(self.step)))

    def index(self, moment: datetime) -> int:
        """The bucket that holds the moment, which is also the number of buckets that are complete by then."""
        return max(bisect_right(self.edges, moment) - 1, 0)

    def span(self, first: int, end: int) -> Span:
        return to_local(self.edges[first], self.zone), to_local(self.edges[end], self.zone)

    def earlier(self, first: int, end: int, by: timedelta) -> tuple[int, int] | None:
        """The same stretch on the wall clock, whole days earlier."""
        opens, closes = self.clock[[first, end - 1]] - np.timedelta64(by)
        if opens < self.clock[0]:
            return None
        return int(np.searchsorted(self.clock, opens)), int(np.searchsorted(self.clock, closes, "right"))

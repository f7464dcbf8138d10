"""The buckets that are not ordinary."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fupan.brief import Occasion
from fupan.inspection.grid import Grid, to_local
from fupan.investigation.occasions import find_occasions
from fupan.periods import Period
from fupan.segments import may_overlap
from fupan.settings.fields import Segment
from fupan.workspace import Workspace


def occasions_between(workspace: Workspace, start: datetime, end: datetime) -> list[Occasion]:
    first, last = (to_local(moment, workspace.settings.zone).date() for moment in (start, end - end.resolution))
    return find_occasions(workspace, Period(first, last).days)


def unusual_buckets(workspace: Workspace, grid: Grid, segments: Sequence[Segment]) -> NDArray[np.bool_]:
    """Holidays, events, and days of 23 or 25 hours. A row for each segment, or one if they are all alike."""
    days = grid.clock.astype("datetime64[D]")
    found = np.array([[end - start != grid.step for start, end in pairwise(grid.edges)]], bool)
    for occasion in occasions_between(workspace, grid.edges[0], grid.edges[-1]):
        during = (days >= np.datetime64(occasion.period.first)) & (days <= np.datetime64(occasion.period.last))
        touched = [may_overlap(occasion.scope, segment) for segment in segments] if occasion.scope else [True]
        found = found | np.outer(touched, during)
    return found
